package compile

import (
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
)

// Stages is the shape of a run. The workflow and its time budget are both built from it.
type Stages struct {
	// Start says that something precedes discovery, so the run must be opened by a step of its own.
	Start bool
	Once  []plan.Step
	// Gates names the once checks that discovery waits for, because a later check needs them.
	Gates    []string
	Discover bool
	Rack     []plan.Step // node and rack checks
	Fleet    []plan.Step // fleet checks, and exclusive once checks
}

// StagesOf sorts a plan's checks into stages, keeping their order.
func StagesOf(p plan.Plan) Stages {
	var stages Stages
	for _, check := range p.Checks {
		switch {
		case check.Scope == plan.ScopeOnce && !check.Exclusive:
			stages.Once = append(stages.Once, check)
		case check.Scope.InRack():
			stages.Rack = append(stages.Rack, check)
		default:
			stages.Fleet = append(stages.Fleet, check)
		}
	}
	later := slices.Concat(stages.Rack, stages.Fleet)
	for _, once := range stages.Once {
		if slices.ContainsFunc(later, func(check plan.Step) bool { return slices.Contains(check.Needs, once.Name) }) {
			stages.Gates = append(stages.Gates, once.Name)
		}
	}
	stages.Start = len(p.Setup)+len(stages.Once) > 0
	stages.Discover = len(later) > 0
	return stages
}

// Frame holds the clocks of the steps that a recipe does not name.
type Frame struct {
	Opening plan.Clock // start and discover
	Closing plan.Clock // capture and verdict, which Argo cannot retry
}

func newFrame(headroom plan.Headroom) Frame {
	return Frame{
		Opening: plan.Clock{Timeout: 2 * 60, Repeat: 1, Retries: 2, Backoff: 10, Headroom: headroom},
		Closing: plan.Clock{Timeout: 5 * 60, Repeat: 1, Headroom: headroom},
	}
}
