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
	type checkIn struct{ check, place string }
	var order []checkIn
	passed, red := map[checkIn]int{}, map[checkIn][]string{}
	for _, f := range r.Findings {
		check, _ := r.run.Header.Outline.Check(f.Step)
		at := checkIn{f.Step, "rack " + f.Rack}
		if check.Scope == plan.ScopeFleet {
			at.place = "the fleet"
		}
		switch {
		case f.Role != plan.RoleCheck:
		case f.Red():
			red[at] = append(red[at], f.Nodes...)
		case f.Verdict == results.Passed && !f.Alone():
			order, passed[at] = append(order, at), passed[at]+len(f.Nodes)
		}
	}
	var checks text.Groups[string]
	for _, at := range text.Distinct(order) {
		if without := red[at]; without != nil {
			checks.Add(fmt.Sprintf("%s was proven at %d of %s, without %s", at.place, passed[at],
				text.Count(passed[at]+len(without), r.Noun()), text.Some(without, verdict.MostNodesInLine)), at.check)
		}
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
