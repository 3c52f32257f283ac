package plan

import "slices"

// Stages is the shape of a run. The workflow and its time budget are both built from it.
type Stages struct {
	// Start says that something precedes discovery, so the run must be opened by a step of its own.
	Start bool
	Once  []Step
	// Gates names the once checks that discovery waits for, because a later check needs them.
	Gates    []string
	Discover bool
	Rack     []Step // node and rack checks
	Fleet    []Step // fleet checks, and exclusive once checks
}

// Stages sorts the checks into stages, keeping their order.
func (p Plan) Stages() Stages {
	var stages Stages
	for _, check := range p.Checks {
		switch {
		case check.Scope == ScopeOnce && !check.Exclusive:
			stages.Once = append(stages.Once, check)
		case check.Scope.InRack():
			stages.Rack = append(stages.Rack, check)
		default:
			stages.Fleet = append(stages.Fleet, check)
		}
	}
	later := slices.Concat(stages.Rack, stages.Fleet)
	for _, once := range stages.Once {
		if slices.ContainsFunc(later, func(check Step) bool { return slices.Contains(check.Needs, once.Name) }) {
			stages.Gates = append(stages.Gates, once.Name)
		}
	}
	stages.Start = len(p.Setup)+len(stages.Once) > 0
	stages.Discover = len(later) > 0
	return stages
}

// Frame holds the clocks of the steps that a recipe does not name.
type Frame struct {
	Opening Clock // start and discover
	Closing Clock // capture and verdict, which Argo cannot retry
}
