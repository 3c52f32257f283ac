package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

// quietCheck is how often a quiet check asks whether the pulls on its nodes have ended.
const quietCheck = 3 * time.Second

var errPullTimeout = errors.New("the check's pullTimeout ran out")

// pullImages fetches the check's own images, and then, beside its gangs, those of later checks. No verdict depends on how that goes.
// It returns startBy without the time that it took, and a release that lets the pull under way end first:
// whoever has the rack next may be measuring its disks.
func (a *attempt) pullImages(ctx context.Context, gangs []results.Gang, startBy time.Time, release func(context.Context) error) (time.Time, func(context.Context) error) {
	step, nodes, began := a.work.Step, sets.New[string](), time.Now()
	for _, gang := range gangs {
		nodes.Insert(gang.Nodes...)
	}
	had := func(pull plan.Pull) bool { return len(a.lacking(pull, sets.List(nodes))) == 0 }
	own := slices.DeleteFunc(step.Pulls(), had)
	later := slices.DeleteFunc(a.stored.Header.Outline.PullsAfter(step.Name, a.stored.Header.Parameters.Selects), func(pull plan.Pull) bool {
		return slices.ContainsFunc(own, func(p plan.Pull) bool { return p.Image == pull.Image }) || had(pull)
	})
	waiting, cancel := context.WithTimeoutCause(ctx, step.Clock.Pull.Duration(), errPullTimeout)
	defer cancel()
	var busy, hung sets.Set[string]
	if len(own)+len(later) > 0 && waiting.Err() == nil {
		var err error
		busy, hung, err = a.stopPulls(waiting, nodes)
		a.warn(err)
	}
	for _, pull := range own {
		a.pull(waiting, pull, sets.List(nodes.Difference(hung)))
	}
	if step.Quiet {
		a.awaitQuiet(ctx, waiting, nodes)
	}
	took := time.Since(began)
	if step.Quiet || waiting.Err() != nil || len(later) == 0 {
		return startBy.Add(took), release
	}

	pulling, cut := context.WithCancelCause(ctx)
	running, ended := context.WithCancel(pulling)
	done := make(chan struct{})
	go func() {
		defer close(done)
		free := slices.DeleteFunc(a.work.FreeToPull(running, len(nodes)), busy.Has)
		for i := 0; i < len(later) && running.Err() == nil; i++ {
			a.pull(pulling, later[i], free)
		}
	}()
	return startBy.Add(took), func(context.Context) error {
		ended()
		defer time.AfterFunc(step.Clock.Pull.Duration()-took, func() { cut(errPullTimeout) }).Stop()
		<-done
		releasing, cancel := context.WithTimeout(a.finishing, a.removalTime(ctx))
		defer cancel()
		return release(releasing)
	}
}

// lacking leaves out the runner's own image, which a pod must fetch before it can pull another.
func (a *attempt) lacking(pull plan.Pull, nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		return pull.Image == a.work.Agent.Image || a.work.Nodes[node] == nil || !a.work.Nodes[node].LacksImage(pull.Image)
	})
}

func (a *attempt) pull(ctx context.Context, pull plan.Pull, nodes []string) {
	if nodes = a.lacking(pull, nodes); len(nodes) == 0 || ctx.Err() != nil {
		return
	}
	a.say("pulling %s on %s", pull.Image, text.Some(nodes, 3))
	began := time.Now()
	if err := a.work.Pull(ctx, pull, nodes); err != nil {
		a.say("%s is left for its check to pull: %v", pull.Image, err)
	} else {
		a.say("pulled %s in %s", pull.Image, plan.SecondsOf(time.Since(began)))
	}
	removing, cancel := context.WithTimeout(a.finishing, a.removalTime(ctx))
	defer cancel()
	a.warn(a.work.RemovePull(removing, pull))
}

// stopPulls takes a pull for hung after two pullTimeouts, so that one tray does not make every check of its rack wait.
func (a *attempt) stopPulls(ctx context.Context, nodes sets.Set[string]) (busy, hung sets.Set[string], err error) {
	return workload.StopPulls(ctx, a.work.Cluster, nodes, 2*a.work.Step.Clock.Pull.Duration())
}

// awaitQuiet outwaits the pulls that outlasted their runner, or its patience. It notes the nodes that may still be at one.
func (a *attempt) awaitQuiet(ctx, waiting context.Context, nodes sets.Set[string]) {
	for told := false; ; told = true {
		busy, hung, err := a.stopPulls(ctx, nodes)
		a.disturbed, a.disturbance = busy, errors.New("an image is still being pulled there, which would slow this check")
		if err != nil {
			a.disturbed, a.disturbance = nodes, fmt.Errorf("cannot tell whether an image is being pulled: %w", err)
			return
		}
		if busy = busy.Difference(hung); len(busy) > 0 && !told {
			a.say("waiting for a pull to end on %s", text.Some(sets.List(busy), 3))
		}
		if len(busy) == 0 || !kube.Pause(waiting, quietCheck) {
			return
		}
	}
}

// keptFromMeasuring makes an error of a gang whose figures a pull could spoil.
func (a *attempt) keptFromMeasuring(gang *results.Gang) bool {
	kept := a.disturbed.HasAny(gang.Nodes...)
	if kept {
		gang.Judge(cause.Of(a.disturbance, cause.ClusterError))
	}
	return kept
}
