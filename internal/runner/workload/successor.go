package workload

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
)

// successorWithin is how long a scheduler gets to give a node to the pod for which it has cleared it.
const successorWithin = 10 * time.Second

// displaced holds for a pod that was removed, or that its kubelet turned away.
func (s podState) displaced() bool {
	return s.disruption == podDeleted || s.evicted || (s.rejected && !s.mounted)
}

// findSuccessor takes the displaced pods for preempted if other work then holds GPUs on one of the gang's nodes.
// Not every scheduler marks the pods that it preempts, and two schedulers can give out the same GPUs.
func (s *watchedGang) findSuccessor(ctx context.Context) {
	pods := s.seen.pods
	explained := s.seen.queue.evictedFor != "" || s.seen.interruption != nil ||
		slices.ContainsFunc(pods, func(p podState) bool { return p.preempted || s.seen.down[p.node] })
	if !s.IdleOnly || len(s.nodes) == 0 || explained || !slices.ContainsFunc(pods, podState.displaced) {
		return
	}
	nodes, taken := make([]fleet.Node, len(s.nodes)), -1
	for i, name := range s.nodes {
		nodes[i].Name = name
	}
	// Without a successor, or a look at the pods, the gang stays an error.
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Second, successorWithin, true, func(ctx context.Context) (bool, error) {
		err := live.MarkBusy(ctx, s.Cluster, nodes, s.Cluster.Namespace)
		taken = slices.IndexFunc(nodes, func(node fleet.Node) bool { return node.Occupant != "" })
		return taken >= 0, err
	})
	for i := range pods {
		if taken >= 0 && pods[i].displaced() {
			pods[i].preempted = true
			pods[i].disruption += ", and " + nodes[taken].Name + " is busy with pod " + nodes[taken].Occupant
		}
	}
}
