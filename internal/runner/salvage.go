package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

// sourcesOfUnknownGang sizes a collector for a rack.
const sourcesOfUnknownGang = 18

// sweep saves the failures and logs of workloads whose runner is gone, and removes them even if it cannot.
func (r *runner) sweep(ctx context.Context, run *results.Run, cluster *kube.Cluster, selector string) error {
	standing, err := workload.FindStanding(ctx, cluster, selector)
	problems := []error{err}
	byAttempt := map[results.AttemptID][]workload.Standing{}
	for _, s := range standing {
		byAttempt[s.Attempt] = append(byAttempt[s.Attempt], s)
	}
	// Logs on dead nodes are slow to give up on, and must leave time for the removal.
	salvaging := ctx
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		salvaging, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	for id, workloads := range byAttempt {
		r.say("saving and removing what attempt %d of %s left behind", id.Number, id.Step)
		collector := r.newCollector(&run.Header, id, ".salvaged", len(workloads)*sourcesOfUnknownGang)
		outcomes, err := workload.Salvage(salvaging, workloads, collector)
		problems = append(problems, err)
		if attempt := restoreFailures(run, id, outcomes); attempt != nil {
			problems = append(problems, r.store.PutAttempt(ctx, &run.Header, *attempt))
		}
		problems = append(problems, r.keepLogs(ctx, &run.Header, id, "salvage by "+r.pod, collector, nil))
	}
	return errors.Join(append(problems, workload.RemoveAll(ctx, standing))...)
}

// restoreFailures puts into a dead runner's attempt the failures that it did not live to store, so that they get no second chance.
// It returns the attempt if that changed. A pass is not restored, since nobody saw all its rounds.
func restoreFailures(run *results.Run, id results.AttemptID, outcomes []results.Gang) (changed *results.Attempt) {
	at := slices.IndexFunc(run.Attempts, func(a results.Attempt) bool { return a.AttemptID == id })
	if at < 0 {
		return nil
	}
	attempt := &run.Attempts[at]
	for _, outcome := range outcomes {
		stub := slices.IndexFunc(attempt.Gangs, func(g results.Gang) bool {
			return slices.Equal(g.Nodes, outcome.Nodes) && g.Causes.Has(cause.RunnerLost)
		})
		if stub >= 0 && outcome.Verdict == results.Failed {
			outcome.Rack, outcome.Rounds, outcome.Without = attempt.Gangs[stub].Rack, attempt.Gangs[stub].Rounds, attempt.Gangs[stub].Without
			attempt.Gangs[stub], changed = outcome, attempt
		}
	}
	return changed
}
