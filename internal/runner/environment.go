package runner

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// storePatience is how long a teardown step waits for stored results before it goes ahead without them.
const storePatience = 30 * time.Second

// setup records that there is something to tear down before it makes anything.
func (r *runner) setup(ctx context.Context) ending {
	header, err := r.header(ctx)
	if err != nil {
		return endingOf(err)
	}
	if header.Refused {
		return final(header.Halted)
	}
	if environment := header.Environment; environment.Generation == 0 || environment.Gone() {
		// Retry does not repeat the steps that passed, so only the first can begin again from nothing.
		if environment.Gone() && header.Outline.Setup[0] != r.task.Step.Name {
			return environmentGone(header)
		}
		header.Environment = results.Environment{Generation: environment.Generation + 1}
		if err := r.store.PutHeader(ctx, header); err != nil {
			return couldNotTest(err)
		}
	}
	run, err := r.store.LoadLane(ctx, header, "")
	if err != nil {
		return couldNotTest(err)
	}
	if r.hasPassed(run) {
		return passed("passed in an earlier attempt")
	}
	return r.runOnce(ctx, plan.RoleSetup, r.newAttempt(run, r.home, ""))
}

// hasPassed reports whether the step has passed for the environment as it now is.
func (r *runner) hasPassed(run *results.Run) bool {
	entry, found := results.NewLedger(run.Attempts).Find(r.task.Step.Name, results.NoNode)
	generation := run.Header.Environment.Generation
	return found && entry.Verdict == results.Passed && generation > 0 && entry.Attempt.Generation == generation
}

func (r *runner) runOnce(ctx context.Context, role plan.Role, a *attempt) ending {
	startBy := time.Now().Add(r.task.Step.Clock.Startup.Duration())
	a.clearLeftovers(ctx, startBy)
	record, err := a.perform(ctx, []results.Gang{{}}, nil, startBy)
	if record == nil || (err != nil && !a.despiteStore) {
		return couldNotTest(err)
	}
	r.warn(err)
	a.stored.Attempts = append(a.stored.Attempts, *record)
	return standing(a.stored, role, r.task.Step.Summary)
}

// teardown retries inside its pod, because Argo retries nothing after a deadline or a stop.
func (r *runner) teardown(ctx context.Context) ending {
	if keepsEnvironment() {
		return passed("skipped: keep-environment is set")
	}
	run, owed := r.teardownState(ctx)
	if !owed {
		return passed("nothing to tear down: setup never started")
	}
	if r.hasPassed(run) {
		return passed("passed in an earlier attempt")
	}
	clock := r.task.Step.Clock
	for tries := 1; ; tries++ {
		a := r.newAttempt(run, r.home, "")
		a.despiteStore, a.work.OutwaitsRefusal = true, true
		end := r.runOnce(ctx, plan.RoleTeardown, a)
		if end.code == plan.ExitPassed {
			return end
		}
		if tries >= clock.Attempts() || !kube.Pause(ctx, clock.Backoff.Duration()) {
			end.message = "something may have leaked: " + end.message
			return end
		}
	}
}

// teardownState assumes that teardown is owed when it cannot tell: a leak costs more than a needless teardown.
func (r *runner) teardownState(ctx context.Context) (run *results.Run, owed bool) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	header, err := r.header(ctx)
	switch {
	case neverOpened(err):
		return nil, false
	case err != nil:
		r.warn(err)
		return &results.Run{Header: results.Header{ID: r.run}}, true
	case !header.OwesTeardown():
		return nil, false
	case !header.Environment.TeardownBegan:
		header.Environment.TeardownBegan = true
		r.warn(r.store.PutHeader(ctx, header))
	}
	run, err = r.store.LoadLane(ctx, header, "")
	r.warn(err)
	return run, true
}
