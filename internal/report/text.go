package report

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Text leads with the verdict, what is wrong and what to do. What passed comes last.
func (r *Report) Text() string {
	blocks := []string{r.Opening()}
	for _, section := range r.Sections() {
		blocks = append(blocks, block(section.Heading, section.Lines))
	}
	return text.Printable(strings.Join(blocks, "\n"))
}

// Opening is the title and the leads.
func (r *Report) Opening() string {
	blocks := []string{r.Title() + "\n"}
	leads, more := r.Leads()
	for _, lead := range leads {
		blocks = append(blocks, lead.Text())
	}
	if more != nil {
		blocks = append(blocks, oneLine("Also: "+text.Some(more, verdict.MostNodesInLine))+"\n")
	}
	return strings.Join(blocks, "\n")
}

func block(heading string, lines []string) string {
	var out strings.Builder
	out.WriteString(heading + "\n")
	for _, line := range lines {
		if line != "" {
			out.WriteString(indent + line)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func oneLine(content string) string { return text.Line(content, longestLine) }

// Title is the verdict, the run and its tally.
func (r *Report) Title() string {
	return strings.Join(present(strings.ToUpper(string(r.Verdict))+"  "+r.Run, r.Tally()), ": ")
}

// Tally counts what is bad and what was tested, as in "1 bad tray; 143 of 144 trays tested".
func (r *Report) Tally() string {
	noun, bad, suspects, switches := r.Noun(), 0, 0, sets.New[string]()
	for _, node := range r.BadNodes {
		switch {
		case r.Excuses(node.Node):
		case node.Suspect:
			suspects++
		default:
			bad++
		}
	}
	for _, f := range r.where(atSwitch) {
		switches.Insert(f.Rack)
	}
	var faults []string
	count := func(n int, what string) {
		if n > 0 {
			faults = append(faults, text.Count(n, what))
		}
	}
	knownBad, knownSuspects := r.countKnown()
	count(bad, "bad "+noun)
	count(suspects, "suspect "+noun)
	count(knownBad, "known bad "+noun)
	count(knownSuspects, "known suspect "+noun)
	count(len(switches), "switch fault")
	tally := present(strings.Join(faults, ", "))
	if r.Coverage.Targeted > 0 {
		tally = append(tally, fmt.Sprintf("%d of %s tested", r.Coverage.Tested, text.Count(r.Coverage.Targeted, noun)))
	}
	if r.Partial {
		tally = append(tally, "a partial run")
	}
	return strings.Join(tally, "; ")
}

// Headline is the verdict with its first cause, for Argo's UI.
func (r *Report) Headline() string { return r.headline(string(r.Verdict)) }

func (r *Report) headline(label string) string {
	var failures, errors []string
	leads, more := r.Leads()
	for _, lead := range leads {
		switch {
		case lead.Tolerated:
		case lead.Verdict == results.NodeError:
			errors = append(errors, lead.Brief())
		default:
			failures = append(failures, lead.Brief())
		}
	}
	causes := slices.Concat(failures, r.outlierLines(true), errors, more, r.Problems, r.lines(is(results.NotEvaluated)))
	switch {
	case len(causes) == 0, r.Green():
		return r.Title()
	case len(causes) == 1:
		return fmt.Sprintf("%s: %s", label, causes[0])
	}
	return fmt.Sprintf("%s (%d findings): %s", label, len(causes), causes[0])
}

// NodeText is one node's place, parts, results and logs. The logs include the pod states and events of what did not pass there.
func (r *Report) NodeText(name string, logs []store.Log) (string, bool) {
	node, found := r.node(name)
	if !found {
		return "", false
	}
	var out strings.Builder
	line := func(indent, content string) { out.WriteString(indent + oneLine(content) + "\n") }
	line("", fmt.Sprintf("%s: %s %s in run %s of recipe %s", strings.ToUpper(string(node.Verdict)), r.Noun(), name, r.Run, r.Recipe))
	lead := Lead{Name: oneLine(name), Place: place(node)}
	if at := slices.IndexFunc(r.BadNodes, func(bad verdict.BadNode) bool { return bad.Node == name }); at >= 0 {
		lead = r.leadOf(r.BadNodes[at])
	} else if at := slices.IndexFunc(r.KnownBad, func(k results.KnownBad) bool { return k.Node == name }); at >= 0 {
		lead = r.LeadOfKnown(r.KnownBad[at])
	}
	out.WriteString("\n" + lead.Text())
	if parts := TrayLines(node.Tray); len(parts) > 0 {
		out.WriteString("\n" + block("Place and parts", parts))
	}
	out.WriteString("\nResults\n")
	troubled := map[results.AttemptID]bool{}
	for _, f := range r.Findings {
		if !slices.Contains(f.Nodes, name) {
			continue
		}
		troubled[attemptID(f)] = f.Verdict.Red()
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
	list := present(roundsPhrase(f))
	for _, name := range ownFirst(maps.Keys(f.Metrics)) {
		list = append(list, name+" "+number(f.Metrics[name]))
	}
	return append(list, text.Pairs(f.Facts)...)
}

// ownFirst sorts the names of metrics as their parser lists them, a check's own before the witness's.
func ownFirst(names iter.Seq[string]) []string {
	place := func(name string) int {
		if _, at := formats.Metric(name); name != evidence.MetricGPUs {
			return at
		}
		return math.MaxInt // each parser has it in another place
	}
	return slices.SortedFunc(names, func(a, b string) int {
		return cmp.Or(placeInWitness(a)-placeInWitness(b), cmp.Compare(place(a), place(b)), cmp.Compare(a, b))
	})
}

// placeInWitness is -1 for a check's own metric.
func placeInWitness(metric string) int {
	return slices.IndexFunc(witness.Metrics, func(m evidence.Metric) bool { return m.Name == metric })
}

// number keeps a size in bytes from being written with an exponent.
func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// LogText prints a stored log under its title.
func LogText(log store.Log) string {
	return fmt.Sprintf("\n==> %s <==\n%s\n", oneLine(log.Title()), strings.TrimSuffix(text.Printable(string(log.Text)), "\n"))
}
