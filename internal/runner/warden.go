package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// longestLook is how long the API server may be away before the warden starts its clocks again.
const longestLook = time.Minute

// warden watches for the two states of a runner pod that no pod deadline ends: on a dead node, and on none.
// It times what it has seen itself, so that neither another clock nor an outage can hurry it.
type warden struct {
	*runner
	clock plan.WardenClock
	// down says since when each node with a runner has not been Ready.
	down map[string]time.Time
	// unplaced says since when each runner has had no working node, with no other runner at work.
	unplaced map[string]time.Time
}

// watch lasts until the verdict step removes it, or else until the Workflow has ended.
func (r *runner) watch(ctx context.Context) ending {
	w := &warden{runner: r, clock: plan.WardenClockOf(r.task.Margin), unplaced: map[string]time.Time{}}
	for kube.Pause(ctx, w.clock.Interval.Duration()) {
		looking, cancel := context.WithTimeout(ctx, longestLook)
		running, err := r.home.RunningWorkflows(looking, "metadata.name="+r.run.Name)
		ended := err == nil && !running[r.run.UID]
		if ended {
			err = r.removeWarden(looking)
		} else if err == nil {
			err = w.look(looking)
		}
		cancel()
		if r.warn(err); err != nil {
			clear(w.down)
			clear(w.unplaced)
		} else if ended {
			return passed("the run has ended")
		}
	}
	// Not a success, so that the Job replaces it.
	return couldNotTest(context.Cause(ctx))
}

// runnerPod is the little that the warden keeps of a pod that has not ended.
type runnerPod struct {
	name, node, argoNode string
	uid                  types.UID
	onExit, ready        bool
	// unschedulable holds the scheduler's words.
	unschedulable string
}

func (w *warden) runners(ctx context.Context) (pods []runnerPod, err error) {
	options := metav1.ListOptions{LabelSelector: labelWorkflow + "=" + w.run.Name, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err = kube.Each(ctx, options, 50, w.home.CoreV1().Pods(w.home.Namespace).List, func(pod *corev1.Pod) error {
		seen := runnerPod{name: pod.Name, node: pod.Spec.NodeName, argoNode: pod.Annotations[annotationNodeID], uid: pod.UID, onExit: pod.Labels[labelOnExit] == "true"}
		for _, condition := range pod.Status.Conditions {
			seen.ready = seen.ready || (condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue)
			if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
				seen.unschedulable = text.Line(condition.Message, 500)
			}
		}
		pods = append(pods, seen)
		return nil
	})
	return pods, err
}

func (w *warden) look(ctx context.Context) error {
	pods, err := w.runners(ctx)
	if err == nil {
		err = w.readNodes(ctx, pods)
	}
	if err != nil {
		return err
	}
	// The reason why each runner of the main DAG has no working node.
	waiting, atWork := map[string]string{}, false
	for _, pod := range pods {
		since, down := w.down[pod.node]
		if down && time.Since(since) >= w.clock.DeadNode.Duration() {
			if err := w.release(ctx, pod); err != nil {
				return fmt.Errorf("removing the runner %s from a dead node: %w", pod.name, err)
			}
		}
		switch {
		case pod.onExit: // a stop does not end it
		case down:
			waiting[pod.name] = "its node " + pod.node + " is not Ready"
		case pod.node != "":
			atWork = true
		case pod.unschedulable != "":
			waiting[pod.name] = pod.unschedulable
		}
	}
	if atWork {
		// Its end may make room for the others, and a stop would cut it short.
		clear(w.unplaced)
		return nil
	}
	return w.stopIfStuck(ctx, waiting)
}

// readNodes brings down up to date. It believes nothing while the warden's own node, which plainly works, looks dead too.
func (w *warden) readNodes(ctx context.Context, pods []runnerPod) error {
	names := sets.New[string]()
	for _, pod := range pods {
		// The pods of a node that has gone silent are marked as not Ready.
		if pod.node != "" && !pod.ready {
			names.Insert(pod.node)
		}
	}
	own := os.Getenv(plan.EnvNode)
	if len(names) > 0 && own != "" {
		names.Insert(own)
	}
	nodes, err := live.Get(ctx, w.home, sets.List(names))
	if err != nil {
		return err
	}
	byName, down := fleet.ByName(nodes), map[string]time.Time{}
	for name := range names {
		switch node := byName[name]; {
		case node == nil:
			down[name] = time.Time{} // it will not be back
		case !node.Ready:
			down[name] = cmp.Or(w.down[name], time.Now())
		}
	}
	if _, unbelievable := down[own]; unbelievable {
		clear(down)
	}
	w.down = down
	return nil
}

// release lets Argo go on as it does after any deleted pod. The deletion also voids the pod's token,
// so a runner that was only cut off cannot come back and overwrite what its successor has stored.
func (w *warden) release(ctx context.Context, pod runnerPod) error {
	loss := fmt.Sprintf("the runner %s was lost with its node %s", pod.name, pod.node)
	w.say("%s", loss)
	header, err := w.header(ctx)
	if err == nil {
		err = w.store.PutLoss(ctx, header.ID, string(pod.uid), loss)
	}
	w.warn(err)
	w.warn(w.forgoOutputs(ctx, pod.argoNode))
	return kube.Delete(ctx, func(ctx context.Context) error {
		return w.home.CoreV1().Pods(w.home.Namespace).Delete(ctx, pod.name,
			metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.uid}})
	})
}

// stopIfStuck stops the run, since Argo would only make a deleted Pending pod again, under the same name.
func (w *warden) stopIfStuck(ctx context.Context, waiting map[string]string) error {
	for name, why := range waiting {
		since, known := w.unplaced[name]
		if !known {
			w.unplaced[name] = time.Now()
			w.say("the runner %s is waiting for a node: %s", name, why)
		} else if time.Since(since) >= w.clock.Unscheduled.Duration() {
			return w.stopWorkflow(ctx, fmt.Sprintf("the runner %s could not be scheduled for %s: %s", name, w.clock.Unscheduled, why))
		}
	}
	return nil
}
