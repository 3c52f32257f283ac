package workload

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
)

// passingTaint matches the keys that Kubernetes, and the agents that prepare a new node, take off by themselves.
var passingTaint = regexp.MustCompile(`(?i)^node\.kubernetes\.io/|not-?ready|readiness|uninitialized|unregistered|startup|skyhook`)

// findTaints reports whether a taint, or the node selector of a Kueue flavor, keeps a pod off its node.
// It asks the pod for its tolerations, since admission may have added some.
func (s *watchedGang) findTaints(ctx context.Context) bool {
	at := slices.IndexFunc(s.seen.pods, func(p podState) bool { return p.unschedulable })
	if at < 0 || s.OutwaitsRefusal || s.seen.sealed() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, nodeCheck)
	defer cancel()
	// After an error, startupTimeout still ends the wait.
	nodes, _ := live.Get(ctx, s.Cluster, s.seen.nodesWithout(func(podState) bool { return true }))
	for _, node := range nodes {
		if found := s.repellent(&node, s.seen.pods[at]); found.lasting {
			s.seen.tainted, s.seen.blocked = append(s.seen.tainted, node.Name), cmp.Or(s.seen.blocked, found)
		}
	}
	return s.seen.tainted != nil
}

func (s *watchedGang) repellent(node *fleet.Node, pod podState) obstacle {
	for _, taint := range node.Taints {
		tolerated := slices.ContainsFunc(pod.tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(&taint) })
		if !tolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule && !passingTaint.MatchString(taint.Key) {
			return obstacle{words: "the taint " + taint.ToString() + " is not tolerated", code: cause.NodeTainted, lasting: true}
		}
	}
	if selector := labels.SelectorFromValidatedSet(pod.nodeSelector); s.queued && !selector.Matches(labels.Set(node.Labels)) {
		words := "Kueue admitted it to a flavor for nodes with " + selector.String() + "; all the nodes of a gang must share a flavor"
		return obstacle{words: words, code: cause.QueueUnusable, lasting: true}
	}
	return obstacle{}
}

// nodesWithout lists the gang's nodes that have no such pod.
func (s *observation) nodesWithout(wanted func(podState) bool) []string {
	having := sets.New[string]()
	for _, pod := range s.pods {
		if wanted(pod) {
			having.Insert(pod.node)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.nodes), having.Has)
}

func (s *observation) nodesWith(wanted func(podState) bool) []string {
	return slices.DeleteFunc(slices.Clone(s.nodes), sets.New(s.nodesWithout(wanted)...).Has)
}

// holdups lists the nodes for which the gang waited in vain. The others may not have started either:
// they may still be pulling the image, or wait for the whole of their ComputeDomain.
func (s *observation) holdups() []string {
	blocked := s.nodesWith(func(p podState) bool { return p.waiting.lasting && !p.started })
	late := s.nodesWithout(func(p podState) bool { return p.started })
	unplaced := s.nodesWithout(func(podState) bool { return true })
	switch {
	case s.tainted != nil:
		return s.tainted
	// A wrong image name shows on some nodes a moment before the others.
	case s.blocked.lasting && len(blocked) > 0 && 2*len(blocked) < len(s.nodes):
		return blocked
	case len(late) == len(s.nodes) && len(unplaced) > 0:
		return unplaced
	}
	return late
}

// unstarted lists the nodes without which the others could have run. They keep the run red, so they get the step's
// retries first, unless waiting cannot help them, or they are a few that the scheduler has found no place on.
func (s *observation) unstarted() (nodes []string) {
	if s.heldByQueue() != nil {
		return nil
	}
	if s.lateStart || s.blocked.lasting {
		nodes = s.holdups()
	} else {
		nodes = s.nodesWith(func(p podState) bool { return p.rejected })
	}
	fewUnplaced := 2*len(nodes) <= len(s.nodes) && !slices.ContainsFunc(s.pods, func(p podState) bool { return slices.Contains(nodes, p.node) })
	if due := s.lastTry || s.blocked.lasting || fewUnplaced; !due || len(nodes) == 0 || len(s.nodes)-len(nodes) < max(1, s.step.MinNodes) {
		return nil
	}
	return nodes
}
