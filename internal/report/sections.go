package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	mostLinesInSection = 200
	longestLine        = 1200
	indent             = "  "
)

// Section is a heading of the report and its lines, each of them printable and bounded.
type Section struct {
	Heading string
	Lines   []string
}

// The headings that some formats show in a way of their own.
const (
	HeadingBadNodes = "Bad nodes"
	HeadingFailed   = "Failed"
	HeadingErrors   = "Could not test"
	HeadingProblems = "Problems"
	HeadingOutliers = "Outliers"
	HeadingRemedies = "What to do"
)

// Sections lists what the report has to say, the worst first.
func (r *Report) Sections() []Section {
	sections := slices.DeleteFunc([]Section{
		{HeadingBadNodes, r.badNodeLines()},
		{HeadingFailed, r.lines(results.Failed)},
		{HeadingErrors, r.lines(results.Error)},
		{HeadingProblems, slices.Clone(r.Problems)},
		{HeadingOutliers + " (failures)", r.outlierLines(true)},
		{HeadingRemedies, r.remedyLines()},
		{HeadingOutliers + " (warnings)", r.outlierLines(false)},
		{"Failed, then passed", r.flakyLines(true)},
		{"Flaky", r.flakyLines(false)},
		{"Not evaluated", r.lines(results.NotEvaluated)},
		{"Untested for too long", r.overdueLines()},
		{"Left out", r.leftOutLines()},
		{"Skipped", r.lines(results.Skipped)},
		{"Notices", slices.Clone(r.Notices)},
		{"Passed", r.passedLines()},
	}, func(s Section) bool { return len(s.Lines) == 0 })
	for i := range sections {
		lines := sections[i].Lines
		if more := len(lines) - mostLinesInSection; more > 0 {
			lines = append(lines[:mostLinesInSection], fmt.Sprintf("and %d more", more))
		}
		for at, line := range lines {
			lines[at] = text.Line(line, longestLine)
			if strings.HasPrefix(line, indent) {
				lines[at] = indent + lines[at]
			}
		}
		sections[i].Lines = lines
	}
	return sections
}

// lines says once what many gangs have in common: a failure that they share, or an error in the same words.
func (r *Report) lines(wanted results.Verdict) []string {
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f verdict.Finding) bool { return f.Verdict != wanted })
	var lines []string
	for _, alike := range text.Stretches(findings, func(a, b verdict.Finding) bool {
		return a.Step == b.Step && ((a.Common && b.Common) || (wanted == results.Error && a.Explanation() == b.Explanation()))
	}) {
		merged, explanation := alike[0], alike[0].Explanation()
		merged.Nodes = slices.Clone(merged.Nodes)
		for _, f := range alike[1:] {
			merged.Nodes = append(merged.Nodes, f.Nodes...)
			if f.Rack != merged.Rack {
				merged.Rack = ""
			}
			if f.Explanation() != alike[0].Explanation() {
				explanation = fmt.Sprintf("as on %s: %s", verdict.Place(alike[0].Gang), alike[0].Explanation())
			}
		}
		lines = append(lines, merged.Subject()+": "+explanation)
	}
	return lines
}

// remedyLines covers what is red and is no bad node's doing. What was only not reached needs no remedy of its own.
func (r *Report) remedyLines() []string {
	var causes cause.List
	bad := sets.New[string]()
	for _, node := range r.BadNodes {
		bad.Insert(node.Node)
	}
	for _, f := range r.Findings {
		ofBadNode := bad.HasAny(f.Nodes...)
		if f.Verdict == results.Error || (len(f.Causes.Faults()) > 0 && !ofBadNode) {
			causes = append(causes, f.Causes...)
		}
	}
	var lines []string
	for _, code := range causes.Codes() {
		if row := code.Row(); row.Action != cause.Retest && row.Remedy != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", code, row.Remedy))
		}
	}
	return lines
}

// Orders says what to do about a bad node, and to which part.
func Orders(node verdict.BadNode) []string {
	var parts text.Groups[cause.Code]
	for _, c := range node.Causes {
		// A part with only a kind adds nothing to the code.
		if name := c.Part.String(); name != string(c.Part.Kind) {
			parts.Add(c.Code, name)
		} else {
			parts.Add(c.Code, "")
		}
	}
	var orders []string
	for code, names := range parts.All() {
		names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
		about := strings.Join(append([]string{string(code)}, names...), ", ")
		orders = append(orders, fmt.Sprintf("Do: %s (%s)", cmp.Or(code.Row().Remedy, "investigate"), about))
	}
	return orders
}

func (r *Report) badNodeLines() []string {
	var lines []string
	for _, node := range r.BadNodes {
		line := node.Node
		if node.Rack != "" {
			line += " (rack " + node.Rack + ")"
		}
		if node.Suspect {
			line += ", a suspect only"
		}
		reasons := strings.Join(node.Reasons, "; ")
		if facts := node.FactList(); len(facts) > 0 {
			// Long reasons must not push the serials off the line.
			reasons = text.Line(reasons, longestLine/2) + " [" + strings.Join(facts, ", ") + "]"
		}
		lines = append(lines, line+": "+reasons)
		for _, order := range Orders(node) {
			lines = append(lines, indent+order)
		}
	}
	return lines
}

func (r *Report) outlierLines(failing bool) []string {
	var lines []string
	for _, outlier := range r.Outliers {
		if outlier.Fails == failing {
			lines = append(lines, r.Describe(outlier))
		}
	}
	return lines
}

func (r *Report) overdueLines() []string {
	var lines []string
	for _, node := range r.Overdue {
		what := "last tested"
		if node.Never {
			what = "never tested, first seen"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s", node.Node, what, node.Since.Format(time.RFC3339)))
	}
	return lines
}

// flakyLines tells a pass after a failure from one after an error.
func (r *Report) flakyLines(afterFailure bool) []string {
	var lines []string
	for _, f := range r.Findings {
		switch {
		case !f.Flaky || afterFailure != (len(f.Answered) > 0):
		case afterFailure:
			lines = append(lines, fmt.Sprintf("%s: failed, then passed: %s", f.Subject(), f.Earlier))
		default:
			lines = append(lines, fmt.Sprintf("%s: flaky, passed after: %s", f.Subject(), f.Earlier))
		}
	}
	return lines
}

func (r *Report) leftOutLines() []string {
	var byReason text.Groups[string]
	for _, node := range r.LeftOut {
		byReason.Add(node.Reason, node.Node)
	}
	var lines []string
	for reason, nodes := range byReason.All() {
		lines = append(lines, text.Some(nodes, 3*verdict.MostNodesInLine)+": "+reason)
	}
	return lines
}

// passedLines gives one line for each step and rack.
func (r *Report) passedLines() []string {
	var lines []string
	passed := slices.DeleteFunc(slices.Clone(r.Findings), func(f verdict.Finding) bool { return f.Verdict != results.Passed })
	for _, alike := range text.Stretches(passed, func(a, b verdict.Finding) bool { return a.Step == b.Step && a.Rack == b.Rack }) {
		lines = append(lines, passedLine(alike))
	}
	return lines
}

// passedLine gives the range of each metric, and each note once.
func passedLine(findings []verdict.Finding) string {
	merged := verdict.Finding{Role: findings[0].Role, Step: findings[0].Step, Gang: results.Gang{Rack: findings[0].Rack}}
	values, notes := map[string][]float64{}, sets.New[string]()
	for _, f := range findings {
		merged.Nodes = append(merged.Nodes, f.Nodes...)
		notes.Insert(f.Notes...)
		for name, value := range f.Metrics {
			values[name] = append(values[name], value)
		}
	}
	var details []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		least, most := slices.Min(values[name]), slices.Max(values[name])
		detail := name + " " + number(least)
		if most != least {
			detail += " to " + number(most)
		}
		details = append(details, detail)
	}
	details = append(details, sets.List(notes)...)
	if len(details) == 0 {
		return merged.Subject()
	}
	return merged.Subject() + ": " + strings.Join(details, ", ")
}
