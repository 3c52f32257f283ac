package verdict

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/results"
)

// Excuses reports whether a node was already bad and out of service when a routine run began, so that nothing found of it turns the run red.
func (d *Decision) Excuses(node string) bool { return d.sidelined.Has(node) }

func (j *judge) excuse() {
	for i := range j.Findings {
		f := &j.Findings[i]
		// What such a node shows of a switch is news.
		f.Excused = len(f.Nodes) > 0 && j.sidelined.HasAll(f.Nodes...) && !slices.ContainsFunc(f.Causes, liesElsewhere)
	}
}

// judgeKnown fails a run for a bad tray among its nodes that can take work, or that the run was meant to prove.
func (j *judge) judgeKnown() {
	if j.ending == nil || j.ending.Comparison == nil {
		return
	}
	past, own, routine := j.ending.Comparison, sets.New[string](), j.run.Header.IsRoutine()
	for _, node := range j.Nodes {
		own.Insert(node.Name)
	}
	j.KnownBad = slices.Clone(past.KnownBad)
	for i := range j.KnownBad {
		tray := &j.KnownBad[i]
		seat, seated := j.seats[tray.Node]
		tray.Fails = !tray.Suspect && own.Has(tray.Node) && (!tray.Service.Out() || !routine && seated && !seat.partner)
	}
	if listed := len(j.KnownBad); past.KnownBadCount > listed {
		line := fmt.Sprintf("%d trays have open faults, of which only %d are listed; see `seatrial status`", past.KnownBadCount, listed)
		if j.KnownBad[listed-1].Suspect {
			j.Notices = append(j.Notices, line)
		} else {
			j.Problems = append(j.Problems, line)
		}
	}
}

// FailsOnKnownBad reports whether a fault that is still open keeps the run from being green.
func (d *Decision) FailsOnKnownBad() bool {
	return slices.ContainsFunc(d.KnownBad, func(k results.KnownBad) bool { return k.Fails })
}
