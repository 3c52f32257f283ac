package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/runner/quarantine"
)

// settling is how long the other gangs of an attempt get to show the same fault as one that has failed.
const settling = time.Minute

func (r *runner) keeper(header *results.Header, cluster *kube.Cluster) quarantine.Keeper {
	return quarantine.Keeper{Cluster: cluster, Owner: r.home.Namespace, Run: r.run, Pod: r.pod, Outline: &header.Outline}
}

// quarantineEarly taints the unfit nodes that a run so far is certain enough of, and lets go of those that this runner
// tainted and the run has since cleared. What it cannot do, the verdict step tries again and reports.
func (r *runner) quarantineEarly(ctx context.Context, run *results.Run, cluster *kube.Cluster, least verdict.Certainty) {
	if !run.Header.Outline.Results.Quarantine || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.task.Margin.Duration()/2)
	defer cancel()
	if r.tainted == nil {
		r.tainted, r.passedOver = sets.New[string](), sets.New[string]()
	}
	keeper, wanted, cleared := r.keeper(&run.Header, cluster), map[string]verdict.Unfit{}, r.tainted.Clone()
	for _, node := range verdict.Decide(run).Unfit() {
		cleared.Delete(node.Name)
		switch {
		case node.Certainty < least, r.tainted.Has(node.Name), r.passedOver.Has(node.Name):
		case node.UID == "" && r.task.Step != nil: // discovery has seen to it
		case keeper.Holds(ctx, node.Name):
			r.passedOver.Insert(node.Name)
		default:
			wanted[node.Name] = node
		}
	}
	if len(wanted) > 0 {
		// What was found before a Retry is in the tray's record by now, and another run may have answered it.
		ended, err := r.store.Ending(ctx, r.run.UID)
		r.warn(err)
		maps.DeleteFunc(wanted, func(name string, _ verdict.Unfit) bool {
			return ended != nil && !endedSince(run, name, results.Failed, ended.Finished)
		})
	}
	if len(wanted)+len(cleared) == 0 {
		return
	}
	done := keeper.Reconcile(ctx, func(node *fleet.Node, holders sets.Set[string]) cause.List {
		if cleared.Has(node.Name) {
			holders.Delete(r.run.UID)
		}
		unfit, found := wanted[node.Name]
		if !found || (unfit.UID != "" && unfit.Identity != node.Identity) {
			return nil
		}
		holders.Insert(r.run.UID)
		return unfit.Causes
	})
	r.tainted.Insert(done.Held...)
	if done.Failures == nil {
		r.tainted = r.tainted.Difference(cleared)
		r.passedOver = r.passedOver.Union(sets.KeySet(wanted).Difference(r.tainted))
	}
	for _, line := range report.QuarantineLines(&done) {
		r.say("quarantine: %s", line)
	}
	// The report may be days away.
	for _, line := range report.QuarantineTrouble(&done) {
		r.warn(r.emit(r.finishing, "QuarantineIncomplete", line))
	}
}

// quarantineAfter is for an attempt whose gangs have all ended.
func (a *attempt) quarantineAfter(ctx context.Context) {
	a.quarantineEarly(ctx, a.runWith(a.record), a.work.Cluster, verdict.OncePeersEnd)
}

func (a *attempt) runWith(record results.Attempt) *results.Run {
	run := *a.stored
	run.Attempts = append(slices.Clip(run.Attempts), record)
	return &run
}

// sentry quarantines while an attempt's other gangs go on, which in a burn-in they do for days.
type sentry struct {
	mu     sync.Mutex
	record results.Attempt
	// roundPassed says that a gang which is still running has passed a round.
	roundPassed bool
	failed      chan struct{}
}

// startSentry returns a function that waits for what the sentry is in the middle of.
func (a *attempt) startSentry(ctx context.Context) (stop func()) {
	if !a.stored.Header.Outline.Results.Quarantine {
		return func() {}
	}
	s := &sentry{record: a.record, failed: make(chan struct{}, 1)}
	s.record.Gangs, a.sentry = slices.Clone(a.record.Gangs), s
	review := func(settled bool) {
		s.mu.Lock()
		record, least := s.record, verdict.AtOnce
		record.Gangs = slices.Clone(record.Gangs)
		if settled && s.roundPassed {
			least = verdict.OncePeersPass
		} else if settled {
			least = verdict.OncePeersEnd
		}
		s.mu.Unlock()
		a.quarantineEarly(ctx, a.runWith(record), a.work.Cluster, least)
	}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		// It goes on ticking, since a later pass can convict a node too, and a taint that failed is tried again.
		ticks := time.NewTicker(settling)
		defer ticks.Stop()
		for review(false); ; {
			select {
			case <-s.failed:
				ticks.Reset(settling)
				review(false)
			case <-ticks.C:
				review(true)
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}

// sawRound and sawEnd do nothing without a sentry.
func (s *sentry) sawRound() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roundPassed = true
}

func (s *sentry) sawEnd(i int, gang results.Gang) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record.Gangs[i] = gang; gang.Verdict == results.Failed {
		select {
		case s.failed <- struct{}{}:
		default:
		}
	}
}
