package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Text leads with the verdict and what is wrong, and ends with what to run next.
func (r *Report) Text() string {
	var out strings.Builder
	out.WriteString(r.Title() + "\n")
	for _, section := range r.Sections() {
		fmt.Fprintf(&out, "\n%s\n  %s\n", section.Heading, strings.Join(section.Lines, "\n  "))
	}
	for _, command := range r.Commands {
		fmt.Fprintf(&out, "\nTo %s:\n  %s\n", command.Purpose, command.Line)
	}
	return text.Printable(out.String())
}

// Title is the verdict, the run and its coverage.
func (r *Report) Title() string {
	title := fmt.Sprintf("%s: run %s of recipe %s", strings.ToUpper(string(r.Verdict)), r.Run, r.Recipe)
	if r.Partial {
		title += " (partial)"
	}
	if r.Coverage.Targeted > 0 {
		title += fmt.Sprintf(", covering %d of %s", r.Coverage.Tested, text.Count(r.Coverage.Targeted, "node"))
	}
	return title
}

// Headline is the verdict with its first cause, for Argo's UI.
func (r *Report) Headline() string {
	causes := slices.Concat(r.lines(results.Failed), r.outlierLines(true), r.lines(results.Error), r.Problems, r.lines(results.NotEvaluated))
	switch len(causes) {
	case 0:
		return r.Title()
	case 1:
		return fmt.Sprintf("%s: %s", r.Verdict, causes[0])
	}
	return fmt.Sprintf("%s (%d findings): %s", r.Verdict, len(causes), causes[0])
}

// NodeText is one node's results and logs. The logs include the pod states and events of what did not pass there.
func (r *Report) NodeText(name string, logs []store.Log) (string, bool) {
	at := slices.IndexFunc(r.Nodes, func(n verdict.Node) bool { return n.Name == name })
	if at < 0 {
		return "", false
	}
	node := r.Nodes[at]
	var out strings.Builder
	line := func(indent, content string) { out.WriteString(indent + text.Line(content, longestLine) + "\n") }
	line("", fmt.Sprintf("%s: node %s in run %s of recipe %s", strings.ToUpper(string(node.Verdict)), name, r.Run, r.Recipe))
	out.WriteString("\n")
	troubled := map[results.AttemptID]bool{}
	for _, f := range r.Findings {
		if !slices.Contains(f.Nodes, name) {
			continue
		}
		troubled[attemptID(f)] = f.Red()
		line("  ", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Subject(), f.Verdict, f.Explanation()), ": "))
		for _, reading := range append(readings(f), f.Notes...) {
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

// readings writes a finding's metrics and facts as "name value".
func readings(f verdict.Finding) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(f.Metrics)) {
		list = append(list, name+" "+number(f.Metrics[name]))
	}
	return append(list, text.Pairs(f.Facts)...)
}

// number keeps a size in bytes from being written with an exponent.
func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// LogText prints a stored log under its title.
func LogText(log store.Log) string {
	return fmt.Sprintf("\n==> %s <==\n%s\n", text.Line(log.Title(), longestLine), strings.TrimSuffix(text.Printable(string(log.Text)), "\n"))
}
