package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	// recovery is how long a node gets to be Ready again, with its devices. After an outage of the API server, all are briefly marked as not.
	recovery = 90 * time.Second
	// pluginRestart is how long a node may offer no GPUs at all while its kubelet or device plugin restarts.
	pluginRestart = 20 * time.Second
)

// steady reads nodes until none may yet recover, or for as long as its patience lasts.
func steady(ctx context.Context, patience time.Duration, mayRecover func(fleet.Node) bool, read func() ([]fleet.Node, error)) (nodes []fleet.Node, err error) {
	limit := time.Now().Add(patience)
	// The pauses grow, since all racks wait at once when it is the API server that was away.
	pauses := wait.Backoff{Duration: 3 * time.Second, Factor: 1.5, Steps: 4}
	for {
		nodes, err = read()
		if !slices.ContainsFunc(nodes, mayRecover) || time.Until(limit) <= 0 || !kube.Pause(ctx, min(pauses.Step(), time.Until(limit))) {
			return nodes, err
		}
	}
}

// pluginIsDown holds for a node that has offered GPUs, and for now offers none.
func pluginIsDown(node fleet.Node, needed int) bool {
	return node.Advertises(fleet.GPUResource) && node.Ready && !node.Cordoned && node.GPUTrouble(needed).Has(cause.GPUsNotOffered)
}

// nodesNow reads the check's nodes as they are now.
func (r *runner) nodesNow(ctx context.Context, run *results.Run, ledger *results.Ledger, cluster *kube.Cluster) (map[string]*fleet.Node, error) {
	step := r.task.Step
	if step.Scope == plan.ScopeOnce {
		return nil, nil
	}
	var names []string
	for _, rack := range run.Racks() {
		names = append(names, rack.NodeNames()...)
	}
	// A node that an earlier check has waited for in vain does not hold up every later one.
	mayRecover := func(node fleet.Node) bool {
		down := node.Unready().Has(cause.NodeRecentlyUnready) || pluginIsDown(node, step.PluginGPUs()) || run.Survey.NICs[step.Name].Lacking(&node) != nil
		return down && slices.Contains(names, node.Name) && !slices.ContainsFunc(run.Header.Outline.Checks, func(check plan.Summary) bool {
			entry, found := ledger.Find(check.Name, node.Name)
			return found && entry.Causes.Has(cause.NodeRecentlyUnready, cause.GPUsNotOffered, cause.NICMissing)
		})
	}
	nodes, err := steady(ctx, min(recovery, step.Clock.Startup.Duration()/4), mayRecover, func() ([]fleet.Node, error) {
		if step.Scope == plan.ScopeFleet {
			return live.List(ctx, cluster, nil)
		}
		return live.Get(ctx, cluster, names)
	})
	if err == nil && run.Header.Outline.Target.MindsOccupants() {
		err = live.MarkBusy(ctx, cluster, nodes, cluster.Namespace)
	}
	if step.Scope == plan.ScopeFleet {
		r.hostnames = uniqueHostnames(nodes)
	}
	return fleet.ByName(nodes), err
}

// uniqueHostnames leaves out a label that would select another node too.
func uniqueHostnames(nodes []fleet.Node) map[string]string {
	hostnames, bearers := map[string]string{}, map[string]int{}
	for _, node := range nodes {
		hostnames[node.Name] = node.Labels[corev1.LabelHostname]
		bearers[hostnames[node.Name]]++
	}
	maps.DeleteFunc(hostnames, func(_, host string) bool { return bearers[host] > 1 })
	return hostnames
}

// brokenNodes finds the run's nodes that are at fault by its end, whether or not a check saw it.
// What an earlier capture found stands until a Retry has passed a check on the node.
func brokenNodes(run *results.Run, now map[string]*fleet.Node) []fleet.Exclusion {
	var broken []fleet.Exclusion
	if run.Capture != nil && run.Ending != nil {
		broken = slices.DeleteFunc(slices.Clone(run.Capture.Failed), func(node fleet.Exclusion) bool {
			return endedSince(run, node.Node, results.Passed, run.Ending.Finished)
		})
	}
	needed := run.Header.Outline.GPUsPerNode()
	examine := func(node *fleet.Node, rack string) {
		causes := node.Unready()
		if node.Ready && (!node.Cordoned || run.Header.IncludesCordoned()) {
			causes = node.GPUTrouble(needed)
		}
		if len(causes.Faults()) > 0 && !slices.ContainsFunc(broken, func(known fleet.Exclusion) bool { return known.Node == node.Name }) {
			broken = append(broken, fleet.Exclude(node.Name, rack, causes))
		}
	}
	for _, rack := range run.Racks() {
		for _, node := range rack.Nodes {
			if fleet.ChangeSince(node, now[node.Name]) == nil {
				examine(now[node.Name], rack.Name)
			}
		}
	}
	for _, left := range run.Survey.LeftOut {
		node := now[left.Node]
		// One that has just come back may not have its device plugin yet.
		if node != nil && !left.Causes.Has(cause.OtherGPU, cause.GPUsNotAsAsked) && (!node.Ready || node.Count(fleet.GPUResource) > 0) {
			examine(node, left.Rack)
		}
	}
	return broken
}

// endedSince reports whether an attempt that began after some time gave a node's gang a verdict.
func endedSince(run *results.Run, node string, verdict results.Verdict, since time.Time) bool {
	return slices.ContainsFunc(run.Attempts, func(a results.Attempt) bool {
		return a.Started.After(since) && slices.ContainsFunc(a.Gangs, func(g results.Gang) bool {
			return g.Verdict == verdict && slices.Contains(g.Nodes, node)
		})
	})
}
