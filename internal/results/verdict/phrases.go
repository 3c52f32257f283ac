package verdict

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/text"
)

// MostNodesInLine is how many nodes are named before they are only counted.
const MostNodesInLine = 6

// Subject says which step and where, as in "nccl-all-reduce, rack r7 (18 nodes)".
func (f Finding) Subject() string {
	subject := f.Step
	if f.Role == plan.RoleSetup || f.Role == plan.RoleTeardown {
		subject = string(f.Role) + " " + subject
	}
	if place := place(f.Gang, f.Explained); place != "" {
		subject += ", " + place
	}
	return subject
}

// Place names a gang's rack and nodes.
func Place(gang results.Gang) string { return place(gang, len(gang.Culprits) > 0) }

// place only counts the nodes of a gang whose failure is explained, since most of them are innocent.
// Once those have gone on, it names the rest.
func place(gang results.Gang, explained bool) string {
	nodes, named := strings.Join(gang.Nodes, ", "), sets.New(gang.Causes.Nodes()...).Insert(gang.Culprits...)
	switch many := len(gang.Nodes) > MostNodesInLine; {
	case many && !explained && gang.Verdict != "" && gang.Verdict.Red():
		nodes = text.Some(gang.Nodes, MostNodesInLine/2)
	case many, explained && len(gang.Nodes) > 1 && !named.HasAll(gang.Nodes...):
		nodes = text.Count(len(gang.Nodes), "node")
	}
	if gang.Rack == "" {
		return nodes
	}
	return fmt.Sprintf("rack %s (%s)", gang.Rack, nodes)
}

// Explanation is the reason, with what isolation and other attempts add to it.
func (f Finding) Explanation() string {
	text := f.Reason
	if f.Isolation != "" {
		text += "; " + f.Isolation
	}
	switch {
	case f.Flaky && len(f.Answered) > 0:
		text += " (failed, then passed: " + f.Earlier + ")"
	case f.Earlier != "":
		text += " (earlier: " + f.Earlier + ")"
	}
	if f.Since != "" {
		text += " (not tested since: " + f.Since + ")"
	}
	return strings.TrimSpace(text)
}

// Describe puts an outlier into a sentence.
func (d *Decision) Describe(o results.Outlier) string {
	return fmt.Sprintf("%s, %s: %s %s", o.Check, history.Name(o.Subject, o.GangNodes), o.Metric, d.shortfall(o))
}

func (d *Decision) shortfall(o results.Outlier) string {
	reference := "the median of its " + string(o.Against)
	if o.Against == results.Baseline {
		reference = "baseline " + d.Baseline
	}
	return fmt.Sprintf("is %g, %s %s (%g; tolerance %g%%)", history.Round(o.Value), o.Distance(1), reference, history.Round(o.Expected), history.Round(100*o.Tolerance(d.Tolerance/100)))
}
