package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/store"
	"github.com/seatrial/seatrial/internal/words"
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
	rank        int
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
	room := mostFailuresWithLogs
	for _, verdict := range []results.Verdict{results.Failed, results.Error} {
		for i, f := range r.Findings {
			if f.Verdict == verdict && room > 0 {
				room--
				e.failures[f.attemptID()] = append(e.failures[f.attemptID()], i)
			}
		}
	}
	return e
}

func (f Finding) attemptID() results.AttemptID {
	return results.AttemptID{Step: f.Step, Lane: f.Lane, Number: f.Attempt}
}

// Offer keeps the end of a log if it is among the best so far.
func (e *Excerpts) Offer(log store.Log) {
	node := log.Node()
	for _, at := range e.failures[log.AttemptID] {
		f := &e.report.Findings[at]
		rank := 0
		switch {
		case slices.Contains(f.Culprits, node), slices.Contains(f.Suspects, node):
		case len(f.Nodes) > 0 && f.Nodes[0] == node: // where a gang's launcher writes
			rank = 1
		case node == "", len(f.Nodes) == 0:
			rank = 2
		case slices.Contains(f.Nodes, node):
			rank = 3
		default:
			continue
		}
		kept := e.kept[at]
		kept = append(kept, Excerpt{Title: words.Line(log.Title(), longestLine), Text: endOf(log.Text), rank: rank})
		slices.SortStableFunc(kept, func(a, b Excerpt) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.Title, b.Title)) })
		e.kept[at] = kept[:min(len(kept), mostLogsOfFailure)]
	}
}

// Of returns the excerpts for an index into the report's Findings.
func (e *Excerpts) Of(finding int) []Excerpt { return e.kept[finding] }

func endOf(text []byte) string {
	if len(text) <= excerptBytes {
		return words.Printable(string(text))
	}
	text = text[len(text)-excerptBytes:]
	if _, lines, found := bytes.Cut(text, []byte("\n")); found && len(lines) > 0 {
		text = lines
	}
	return "[seatrial] this is the end of the log; `seatrial report --logs` prints all that is stored\n" + words.Printable(string(text))
}

// LogText prints a stored log under its title.
func LogText(log store.Log) string {
	return fmt.Sprintf("\n==> %s <==\n%s\n", words.Line(log.Title(), longestLine), strings.TrimSuffix(words.Printable(string(log.Text)), "\n"))
}

// NodeText is one node's results and logs. The logs include the pod states and events of what did not pass there.
func (r *Report) NodeText(name string, logs []store.Log) (string, bool) {
	at := slices.IndexFunc(r.Nodes, func(n Node) bool { return n.Name == name })
	if at < 0 {
		return "", false
	}
	node := r.Nodes[at]
	var out strings.Builder
	line := func(indent, text string) { out.WriteString(indent + words.Line(text, longestLine) + "\n") }
	line("", fmt.Sprintf("%s: node %s in run %s of recipe %s", strings.ToUpper(string(node.Verdict)), name, r.Run, r.Recipe))
	out.WriteString("\n")
	troubled := map[results.AttemptID]bool{}
	for _, f := range r.Findings {
		if !slices.Contains(f.Nodes, name) {
			continue
		}
		troubled[f.attemptID()] = isRed(f)
		line("  ", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Subject(), f.Verdict, f.Explanation()), ": "))
		for _, reading := range append(f.readings(), f.Notes...) {
			line("    ", reading)
		}
	}
	for _, outlier := range r.Outliers {
		if outlier.Node == name || (outlier.Node == "" && outlier.Rack == node.Rack) {
			line("  ", "outlier: "+r.Describe(outlier))
		}
	}
	for _, left := range r.LeftOut {
		if left.Node == name {
			line("  ", "left out: "+left.Reason)
		}
	}
	for _, log := range logs {
		if log.Node() == name || (log.Node() == "" && troubled[log.AttemptID]) {
			out.WriteString(LogText(log))
		}
	}
	return out.String(), true
}
