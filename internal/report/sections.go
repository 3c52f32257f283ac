package report

import (
	"fmt"
	"slices"
	"time"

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
	Kind    SectionKind
}

// SectionKind lets a format place a section.
type SectionKind int

// The kinds of section.
const (
	// Detail can wait.
	Detail SectionKind = iota
	// Urgent belongs beside the leads.
	Urgent
	// FailedGangs lists the gangs that failed with a bad node.
	FailedGangs
	// NextCommand is one of the report's Commands.
	NextCommand
	// PassedSteps is the report's Passes as text.
	PassedSteps
)

// Sections lists what the report has to say after its leads, the worst first.
func (r *Report) Sections() []Section {
	bad := r.badNames()
	withBadNode := func(f verdict.Finding) bool {
		return f.Verdict == results.Failed && !f.Alone() && bad.HasAny(f.Nodes...) && !atSwitch(f)
	}
	return slices.Concat(bounded(
		Section{"Failed", r.lines(withBadNode), FailedGangs},
		Section{"Problems", slices.Clone(r.Problems), Urgent},
		Section{"Not tested in this partial run", r.UnaskedLines(), Urgent},
		Section{"Quarantine", QuarantineLines(r.Quarantine), Urgent},
		Section{"Proven in part", r.partlyProvenLines(), Urgent},
		Section{"Outliers (failures)", r.outlierLines(true), Urgent},
		Section{"Outliers (warnings)", r.outlierLines(false), Urgent},
		Section{"Failed, then passed", r.flakyLines(true), Detail},
		Section{"Flaky", r.flakyLines(false), Detail},
		Section{"Not evaluated", r.lines(is(results.NotEvaluated)), Detail},
		Section{"Untested for too long", r.overdueLines(), Detail},
		Section{"Left out", r.leftOutLines(), Detail},
		Section{"Skipped", r.lines(is(results.Skipped)), Detail},
		Section{"Notices", slices.Clone(r.Notices), Detail},
	), r.commandSections(), r.passedSections())
}

func bounded(sections ...Section) []Section {
	sections = slices.DeleteFunc(sections, func(s Section) bool { return len(s.Lines) == 0 })
	for i := range sections {
		lines := sections[i].Lines
		if more := len(lines) - mostLinesInSection; more > 0 {
			lines = append(lines[:mostLinesInSection], fmt.Sprintf("and %d more", more))
		}
		for at, line := range lines {
			lines[at] = oneLine(line)
		}
		sections[i].Lines = lines
	}
	return sections
}

// commandSections are never cut, since half a command may test something else.
func (r *Report) commandSections() []Section {
	var sections []Section
	for _, command := range r.Commands {
		sections = append(sections, Section{"To " + command.Purpose + ":", []string{command.Line}, NextCommand})
	}
	return sections
}

func is(wanted results.Verdict) func(verdict.Finding) bool {
	return func(f verdict.Finding) bool { return f.Verdict == wanted }
}

func (r *Report) where(wanted func(verdict.Finding) bool) []verdict.Finding {
	var findings []verdict.Finding
	for _, f := range r.Findings {
		if wanted(f) {
			findings = append(findings, f)
		}
	}
	return findings
}

// merged makes one finding of what many gangs have in common: a failure that they share, their rack's switch,
// an error in the same words, or a check that they need.
func merged(all []verdict.Finding) []verdict.Finding {
	var findings []verdict.Finding
	for _, alike := range text.Stretches(all, func(a, b verdict.Finding) bool {
		sameWords := (a.Verdict == results.Error || a.Causes.Has(cause.NotReached)) && a.Explanation() == b.Explanation()
		return a.Step == b.Step && ((a.Common && b.Common) || sameWords || (a.Rack == b.Rack && atSwitch(a) && atSwitch(b)))
	}) {
		findings = append(findings, asOne(alike))
	}
	return findings
}

// asOne has the nodes of all the findings, and the evidence of the first.
func asOne(alike []verdict.Finding) verdict.Finding {
	first, one := alike[0], alike[0]
	one.Nodes, one.Victims = slices.Clone(first.Nodes), slices.Clone(first.Victims)
	for _, f := range alike[1:] {
		one.Nodes, one.Victims = append(one.Nodes, f.Nodes...), append(one.Victims, f.Victims...)
		if f.Rack != one.Rack {
			one.Rack = ""
		}
		if f.Explanation() != first.Explanation() {
			one.Reason = fmt.Sprintf("as on %s: %s", verdict.Place(first.Gang), first.Reason)
		}
	}
	return one
}

func (r *Report) lines(wanted func(verdict.Finding) bool) []string {
	var lines []string
	for _, f := range merged(r.where(wanted)) {
		lines = append(lines, f.Subject()+": "+f.Explanation())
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
		case f.Earlier == "" && f.Rounds != nil:
			lines = append(lines, fmt.Sprintf("%s: flaky, passed after %s", f.Subject(), text.Count(f.Rounds.Interrupted, "interrupted round")))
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
