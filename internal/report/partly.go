package report

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// partlyProvenLines tells of the racks, and the fleet, that passed a check together only without some of their nodes.
func (r *Report) partlyProvenLines() []string {
	// The rack is empty for a fleet check.
	type checkIn struct{ check, rack string }
	var passed text.Groups[checkIn]
	red := sets.New[checkIn]()
	for _, f := range r.Findings {
		at := checkIn{f.Step, f.Rack}
		if check, _ := r.run.Header.Outline.Check(f.Step); check.Scope == plan.ScopeFleet {
			at.rack = ""
		}
		switch {
		case f.Role != plan.RoleCheck:
		case f.Verdict.Red():
			red.Insert(at)
		case f.Verdict == results.Passed && !f.Alone():
			for _, node := range f.Nodes {
				passed.Add(at, node)
			}
		}
	}
	var checks text.Groups[string]
	for at, nodes := range passed.All() {
		if !red.Has(at) {
			continue
		}
		// Those that no check took, as for a cordon, are as much a part of the rack.
		proven, place := sets.New(nodes...), "the fleet"
		var without []string
		for _, node := range r.Nodes {
			if (at.rack == "" || node.Rack == at.rack) && !proven.Has(node.Name) {
				without = append(without, node.Name)
			}
		}
		if at.rack != "" {
			place = "rack " + at.rack
		}
		checks.Add(fmt.Sprintf("%s was proven at %d of %s, without %s", place, len(nodes),
			text.Count(len(nodes)+len(without), r.Noun()), text.Some(without, verdict.MostNodesInLine)), at.check)
	}
	var lines []string
	for sentence, names := range checks.All() {
		lines = append(lines, text.Some(names, 8)+": "+sentence)
	}
	if lines != nil && r.Verdict != results.RunUnfinished && r.advisor().retryHelps() {
		lines = append(lines, "After the repair, Retry runs these checks with every "+r.Noun()+".")
	}
	return lines
}

// passedSince reports whether a check has passed on all of some nodes.
func (r *Report) passedSince(check string, nodes []string) bool {
	rest := sets.New(nodes...)
	for _, f := range r.Findings {
		if f.Step == check && f.Verdict == results.Passed {
			rest.Delete(f.Nodes...)
		}
	}
	return len(rest) == 0
}
