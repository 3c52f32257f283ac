package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const longestMessage = 2000

// testCase is a finding as the formats of test tools see it.
type testCase struct {
	suite, name string
	verdict     results.Verdict
	// status is set where the report has a word of its own for the verdict.
	status          string
	message, detail string
	seconds         float64
	flaky           bool
}

var ofRuns = map[results.RunVerdict]results.Verdict{results.RunPassed: results.Passed, results.RunFailed: results.Failed}

// casesOf starts with a case for the run as a whole, so that a run which is red for any reason is red in every tool.
func casesOf(d Document) []testCase {
	whole := testCase{suite: "run", name: "verdict", verdict: cmp.Or(ofRuns[d.Verdict], results.Error), status: string(d.Verdict)}
	if !d.Green() {
		whole.message, whole.detail = text.Line(d.Headline(), longestMessage), d.Text()
	}
	cases := []testCase{whole}
	if d.Partial {
		cases = append(cases, testCase{suite: "run", name: "whole recipe", verdict: results.Skipped, message: text.Line("not tested in this partial run: "+strings.Join(d.UnaskedLines(), "; "), longestMessage)})
	}
	leads, _ := d.Leads()
	ofNode := map[string]report.Lead{}
	for _, lead := range leads {
		if lead.Bad {
			ofNode[lead.Name] = lead
		}
	}
	for i, f := range d.Findings {
		var detail strings.Builder
		var briefs []string
		for _, node := range f.Nodes {
			lead := ofNode[node]
			lead.Signs = slices.DeleteFunc(slices.Clone(lead.Signs), func(s report.Sign) bool { return s.Check != f.Step })
			if f.Verdict == results.Failed && len(lead.Signs) > 0 {
				briefs = append(briefs, lead.Brief())
				detail.WriteString(lead.Text() + "\n")
			}
		}
		if briefs != nil {
			detail.WriteString(text.Line(f.Explanation(), longestMessage) + "\n\n")
		}
		message := cmp.Or(strings.Join(briefs, "; "), f.Explanation())
		for _, excerpt := range d.Excerpts.Of(i) {
			detail.WriteString(logText(excerpt))
		}
		suite := f.Step
		if f.Role != plan.RoleCheck {
			suite = string(f.Role)
		}
		if f.Excused && f.Verdict.Red() {
			f.Verdict = results.Skipped
		}
		cases = append(cases, testCase{suite, caseName(f), f.Verdict, "", text.Line(message, longestMessage), detail.String(), f.Seconds, f.Flaky})
	}
	for _, tray := range d.KnownBad {
		outcome, lead := results.Skipped, d.LeadOfKnown(tray)
		if tray.Fails {
			outcome = results.Failed
		}
		cases = append(cases, testCase{suite: "known bad", name: tray.Node, verdict: outcome, message: text.Line(lead.Brief(), longestMessage), detail: lead.Text()})
	}
	for _, outlier := range d.Outliers {
		outcome := results.Skipped // the nearest that these formats have to a warning
		if outlier.Fails && !d.Excuses(outlier.Node) {
			outcome = results.Failed
		}
		name := fmt.Sprintf("%s %s, %s, against its %s", outlier.Check, outlier.Metric, history.Name(outlier.Subject, outlier.GangNodes), outlier.Against)
		cases = append(cases, testCase{suite: "outliers", name: name, verdict: outcome, message: d.Describe(outlier)})
	}
	for _, node := range d.LeftOut {
		cases = append(cases, testCase{suite: "left out", name: node.Node, verdict: results.LeftOut, message: text.Line(node.Reason, longestMessage)})
	}
	numberNamesakes(cases)
	return cases
}

func logText(excerpt report.Excerpt) string {
	return "==> " + excerpt.Title + " <==\n" + excerpt.Text()
}

func (c testCase) rawStatus() string { return cmp.Or(c.status, string(c.verdict)) }

// numberNamesakes matters because tools track a case by its name, and merge those that share one.
func numberNamesakes(cases []testCase) {
	type fullName struct{ suite, name string }
	count := map[fullName]int{}
	for i, c := range cases {
		name := fullName{c.suite, c.name}
		count[name]++
		if count[name] > 1 {
			cases[i].name += fmt.Sprintf(" (%d)", count[name])
		}
	}
}

// caseName stays the same whatever the verdict. A remainder's pass must not take the name of the gang that failed.
func caseName(f verdict.Finding) string {
	name := f.Step + " across racks"
	switch nodes := f.Members(); {
	case len(nodes) == 0:
		name = f.Step
	case len(nodes) == 1:
		name = f.Step + " on " + nodes[0]
	case f.Rack != "":
		name = f.Step + " on rack " + f.Rack
	}
	if f.Without != nil {
		name += ", without " + text.Some(f.Without, verdict.MostNodesInLine)
	}
	return name
}
