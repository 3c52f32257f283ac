package doctor

import (
	"context"
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// occupants warns of the pods that a check would wait for in vain, such as Slinky's slurmd, which holds a node's GPUs even when it is idle.
// A run needs no right to list them, so a doctor without it says nothing.
func (p *Patient) occupants(ctx context.Context) []Diagnosis {
	if p.Recipe == nil {
		return nil
	}
	target := p.Recipe.Outline.Target
	if target.MindsOccupants() || target.KubeconfigSecret != "" || !slices.ContainsFunc(p.steps(), holdsGPUs) {
		return nil
	}
	nodes := p.copiesOfTargeted()
	if live.MarkBusy(ctx, p.Cluster, nodes, p.Cluster.Namespace) != nil {
		return nil
	}
	var busy []string
	for _, node := range nodes {
		if node.Occupant != "" {
			busy = append(busy, node.Name+" ("+node.Occupant+")")
		}
	}
	if busy == nil {
		return nil
	}
	return []Diagnosis{warning("busy nodes", "other pods hold GPUs on "+text.Some(busy, 3)+", so checks will wait for them",
		"end those pods, or set target.idleOnly to leave their nodes out; under Slinky, scale the NodeSet down")}
}

func holdsGPUs(step plan.Step) bool { return step.Scope != plan.ScopeOnce && step.GPUsPerNode > 0 }

// copiesOfTargeted is for MarkBusy to write on.
func (p *Patient) copiesOfTargeted() (nodes []fleet.Node) {
	for _, node := range p.targeted() {
		nodes = append(nodes, *node)
	}
	return nodes
}
