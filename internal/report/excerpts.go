package report

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// A report shows the ends of a few logs for each failure, so that it stays small enough to open.
const (
	mostFailuresWithLogs = 100
	mostLogsOfFailure    = 4
	excerptBytes         = 8 << 10
)

// Excerpt is the printable end of a log.
type Excerpt struct {
	Title, Text string
	// Kernel marks the kernel lines of a node, as against what a tool printed.
	Kernel bool
	rank   logRank
}

// Excerpts keeps, of the logs that it is offered, the few that best show each failure and error.
type Excerpts struct {
	report   *Report
	failures map[results.AttemptID][]int
	kept     map[int][]Excerpt
}

// NewExcerpts starts with none.
func NewExcerpts(r *Report) *Excerpts {
	e := &Excerpts{report: r, failures: map[results.AttemptID][]int{}, kept: map[int][]Excerpt{}}
	// A fault that many gangs met must not crowd out the others.
	var failures, errors, repeats []int
	distinct := maps.Collect(r.Distinct())
	for i, f := range r.Findings {
		switch _, first := distinct[i]; {
		case f.Verdict == results.Failed:
			failures = append(failures, i)
		case !first:
			repeats = append(repeats, i)
		case f.Verdict == results.Error:
			errors = append(errors, i)
		}
	}
	wanted := slices.Concat(failures, errors, repeats)
	for _, i := range wanted[:min(len(wanted), mostFailuresWithLogs)] {
		id := attemptID(r.Findings[i])
		e.failures[id] = append(e.failures[id], i)
	}
	return e
}

func attemptID(f verdict.Finding) results.AttemptID {
	return results.AttemptID{Step: f.Step, Lane: f.Lane, Number: f.Attempt}
}

// Offer keeps the end of a log if it is among the best so far.
func (e *Excerpts) Offer(log store.Log) {
	node, kernel := log.Node(), isWitnessLog(log)
	if kernel {
		if log.Text = bundle.LinesOf(log, witness.KernelLine); log.Text == nil {
			return
		}
	}
	for _, at := range e.failures[log.AttemptID] {
		rank := rankOfLog(&e.report.Findings[at], node)
		if rank == unrelated {
			continue
		}
		if kernel && rank == ofBlamedNode {
			rank = ofBlamedKernel
		}
		kept := e.kept[at]
		kept = append(kept, Excerpt{Title: oneLine(log.Title()), Text: endOf(log.Text), Kernel: kernel, rank: rank})
		slices.SortStableFunc(kept, func(a, b Excerpt) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Title, b.Title)) })
		e.kept[at] = kept[:min(len(kept), mostLogsOfFailure)]
	}
}

func isWitnessLog(log store.Log) bool { return strings.HasSuffix(log.Source, witness.LogSuffix) }

// logRank says how well a log shows a failure, the best first.
type logRank int

const (
	ofBlamedKernel logRank = iota
	ofBlamedNode
	ofLauncher
	ofWholeAttempt
	ofOtherMember
	unrelated
)

func rankOfLog(f *verdict.Finding, node string) logRank {
	switch {
	case slices.Contains(f.Culprits, node), slices.Contains(f.Suspects, node), node != "" && f.Causes.About(node) != nil:
		return ofBlamedNode
	case len(f.Nodes) > 0 && f.Members()[0] == node:
		return ofLauncher
	case node == "", len(f.Nodes) == 0:
		return ofWholeAttempt
	case slices.Contains(f.Members(), node):
		return ofOtherMember
	}
	return unrelated
}

// Of returns the excerpts for an index into the report's Findings.
func (e *Excerpts) Of(finding int) []Excerpt { return e.kept[finding] }

func endOf(content []byte) string {
	if len(content) <= excerptBytes {
		return text.Printable(string(content))
	}
	content = content[len(content)-excerptBytes:]
	if _, lines, found := bytes.Cut(content, []byte("\n")); found && len(lines) > 0 {
		content = lines
	}
	return "[seatrial] this is the end of the log; `seatrial report --logs` prints all that is stored\n" + text.Printable(string(content))
}
