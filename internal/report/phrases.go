package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/history"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

// Subject says which step and where, as in "nccl-all-reduce, rack r7 (18 nodes)".
func (f Finding) Subject() string {
	subject := f.Step
	if f.Role == plan.RoleSetup || f.Role == plan.RoleTeardown {
		subject = string(f.Role) + " " + subject
	}
	if place := place(f.Gang, f.explained); place != "" {
		subject += ", " + place
	}
	return subject
}

// Place names a gang's rack and nodes.
func Place(gang results.Gang) string { return place(gang, len(gang.Culprits) > 0) }

// place only counts the nodes of a gang whose failure is explained, since most of them are innocent.
func place(gang results.Gang, explained bool) string {
	nodes := strings.Join(gang.Nodes, ", ")
	switch many := len(gang.Nodes) > mostNodesInLine; {
	case many && !explained && gang.Verdict != "" && gang.Verdict.Red():
		nodes = words.Some(gang.Nodes, mostNodesInLine/2)
	case many, explained && len(gang.Nodes) > 1:
		nodes = words.Count(len(gang.Nodes), "node")
	}
	if gang.Rack == "" {
		return nodes
	}
	return fmt.Sprintf("rack %s (%s)", gang.Rack, nodes)
}

// Explanation is the reason, with what isolation and earlier attempts add to it.
func (f Finding) Explanation() string {
	text := f.Reason
	if f.Isolation != "" {
		text += "; " + f.Isolation
	}
	if f.Earlier != "" {
		text += " (earlier: " + f.Earlier + ")"
	}
	return strings.TrimSpace(text)
}

// Describe puts an outlier into a sentence.
func (r *Report) Describe(o results.Outlier) string {
	reference := "the median of its " + string(o.Against)
	if o.Against == results.Baseline {
		reference = "baseline " + r.Baseline
	}
	return fmt.Sprintf("%s, %s: %s is %g, %.1f%% below %s (%g; tolerance %g%%)", o.Check, history.Name(o.Subject, o.GangNodes),
		o.Metric, history.Round(o.Value), o.Shortfall(), reference, history.Round(o.Expected), r.Tolerance)
}

// readings writes a finding's metrics and facts as "name value".
func (f Finding) readings() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(f.Metrics)) {
		list = append(list, name+" "+number(f.Metrics[name]))
	}
	return append(list, pairs(f.Facts)...)
}

// number keeps a size in bytes from being written with an exponent.
func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
