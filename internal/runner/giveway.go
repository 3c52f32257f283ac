package runner

import (
	"context"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/results"
)

// giveWay leaves a gang out if its error only means that the GPUs were wanted for other work.
func (a *attempt) giveWay(ctx context.Context, gang *results.Gang) {
	idleOnly := a.stored.Header.Outline.Target.IdleOnly
	switch {
	case gang.Verdict != results.Error:
	case gang.Causes.Has(cause.DueBack), idleOnly && gang.Causes.Has(cause.NodeBusy, cause.NotAdmitted):
		gang.Verdict = results.LeftOut
	case idleOnly && gang.Causes.Has(cause.PodNotStarted):
		// The scheduler has the same words for GPUs that are taken and for GPUs that are gone.
		waiting := gang.Suspects
		if len(waiting) == 0 {
			waiting = gang.Nodes
		}
		nodes, err := live.Get(ctx, a.work.Cluster, waiting)
		if err == nil {
			err = live.MarkBusy(ctx, a.work.Cluster, nodes, a.work.Cluster.Namespace)
		}
		a.warn(err)
		if busy := displacement(nodes, a.work.Step.PluginGPUs()); err == nil && busy != nil {
			gang.Settle(results.LeftOut, gang.Causes.With(busy...)...)
		}
	}
}

// displacement says which of some nodes other work holds. It is empty if any of them is unfit, which would explain as much.
func displacement(nodes []fleet.Node, gpus int) (busy cause.List) {
	for _, node := range nodes {
		if !node.Ready || node.GPUTrouble(gpus) != nil {
			return nil
		}
		busy = append(busy, node.Unavailable(true)...)
	}
	return busy
}
