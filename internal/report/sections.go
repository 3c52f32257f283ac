package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

const (
	mostLinesInSection = 200
	mostNodesInLine    = 6
	longestLine        = 1200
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
)

// Sections lists what the report has to say, the worst first.
func (r *Report) Sections() []Section {
	outliers := HeadingOutliers + " (warnings)"
	if r.OutliersFail {
		outliers = HeadingOutliers + " (failures)"
	}
	sections := slices.DeleteFunc([]Section{
		{HeadingBadNodes, r.badNodeLines()},
		{HeadingFailed, r.lines(results.Failed)},
		{HeadingErrors, r.lines(results.Error)},
		{HeadingProblems, slices.Clone(r.Problems)},
		{outliers, r.outlierLines()},
		{"Flaky", r.flakyLines()},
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
			lines[at] = words.Line(line, longestLine)
		}
		sections[i].Lines = lines
	}
	return sections
}

func (r *Report) lines(verdict results.Verdict) []string {
	var lines []string
	for _, finding := range r.Findings {
		if finding.Verdict == verdict {
			lines = append(lines, finding.Subject()+": "+finding.Explanation())
		}
	}
	return lines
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
			reasons = words.Line(reasons, longestLine/2) + " [" + strings.Join(facts, ", ") + "]"
		}
		lines = append(lines, line+": "+reasons)
	}
	return lines
}

func (r *Report) outlierLines() []string {
	var lines []string
	for _, outlier := range r.Outliers {
		lines = append(lines, r.Describe(outlier))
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

func (r *Report) flakyLines() []string {
	var lines []string
	for _, finding := range r.Findings {
		if finding.Flaky {
			lines = append(lines, fmt.Sprintf("%s: flaky, passed after: %s", finding.Subject(), finding.Earlier))
		}
	}
	return lines
}

func (r *Report) leftOutLines() []string {
	var byReason words.Groups[string]
	for _, node := range r.LeftOut {
		byReason.Add(node.Reason, node.Node)
	}
	var lines []string
	for reason, nodes := range byReason.All() {
		lines = append(lines, words.Some(nodes, 3*mostNodesInLine)+": "+reason)
	}
	return lines
}

// passedLines gives one line for each step and rack.
func (r *Report) passedLines() []string {
	var lines []string
	passed := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Verdict != results.Passed })
	for _, alike := range stretches(passed, func(a, b Finding) bool { return a.Step == b.Step && a.Rack == b.Rack }) {
		lines = append(lines, passedLine(alike))
	}
	return lines
}

// passedLine gives the range of each metric, and each note once.
func passedLine(findings []Finding) string {
	merged := Finding{Role: findings[0].Role, Step: findings[0].Step, Gang: results.Gang{Rack: findings[0].Rack}}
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
