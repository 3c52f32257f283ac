package runner

import (
	"context"
	"os"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

func (r *runner) check(ctx context.Context) ending {
	end := r.checkNodes(ctx)
	// Argo's Retry skips a failed step if anything after it has succeeded.
	// A Retry of fleet checks alone reopens the racks, which have passed, and shows them as Running until those checks end.
	if end.code == plan.ExitPassed && isRed(os.Getenv(plan.EnvRackStatus)) {
		return final("red only because a rack is, so that Retry can rerun it; " + end.message)
	}
	return end
}

func (r *runner) checkNodes(ctx context.Context) ending {
	step, lane := r.task.Step, os.Getenv(plan.EnvLane)
	header, err := r.header(ctx)
	switch {
	case err != nil:
		return endingOf(err)
	case header.Refused:
		return final(header.Halted)
	case whySkipped(header, step.Summary) != "": // Argo skips these itself, unless a Retry has changed the parameters
		return green(plan.OutcomeSkipped, whySkipped(header, step.Summary))
	case header.Environment.Gone():
		return environmentGone(header)
	}
	cluster, err := r.target(header)
	if err != nil {
		return couldNotTest(err)
	}
	began := time.Now()
	startBy := began.Add(step.Clock.Startup.Duration())
	run, err := r.resultsFor(ctx, header, lane)
	if err != nil {
		return endingOf(err)
	}
	attempt := r.newAttempt(run, cluster, lane)
	attempt.clearLeftovers(ctx, startBy)
	r.quarantineEarly(ctx, run, cluster, verdict.OncePeersEnd)
	ledger := results.NewLedger(run.Attempts)
	now, err := r.nodesNow(ctx, run, ledger, cluster)
	if err != nil {
		return couldNotTest(err)
	}
	attempt.work.Nodes, attempt.record.Terms = now, step.Terms()

	if !header.FinishBy.IsZero() && step.GPUsPerNode > 0 {
		// Early enough for the workloads to be gone by then.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, header.FinishBy.Add(-step.Clock.Headroom.Margin.Duration()), errFinishBy)
		defer cancel()
	}
	unasked, err := r.rerunsUnasked(ctx, run, lane)
	if err != nil {
		return couldNotTest(err)
	}
	m := gangChooser{step: step, run: run, ledger: ledger, now: now, keepFailures: unasked && !step.RetryFailed}
	if toRun, settled := m.gangs(); len(toRun)+len(settled) > 0 {
		record, err := attempt.perform(ctx, toRun, settled, startBy)
		if err != nil {
			return couldNotTest(err)
		}
		if run.Attempts = append(run.Attempts, *record); !attempt.unsaved {
			if err := r.goOn(ctx, run, cluster, lane, began.Add(-m.spent().Duration())); err != nil {
				return couldNotTest(err)
			}
		}
	}
	return standing(run, plan.RoleCheck, step.Summary)
}

// whySkipped is empty for a check that runs.
func whySkipped(header *results.Header, check plan.Summary) string {
	if !header.Parameters.Selects(check.Name) {
		return "not selected by the parameter checks"
	}
	return check.Skip
}

// errFinishBy leaves the nodes of an unfinished check out: they count against coverage, like those that were busy.
var errFinishBy = cause.New(cause.DueBack, "the GPUs were due back at schedule.finishBy")

// resultsFor reads the stored results that bear on the check.
func (r *runner) resultsFor(ctx context.Context, header *results.Header, lane string) (run *results.Run, err error) {
	scope := r.task.Step.Scope
	if scope == plan.ScopeFleet || r.task.Step.Exclusive {
		run, err = r.store.LoadRun(ctx, header)
	} else {
		run, err = r.store.LoadLane(ctx, header, lane)
	}
	if err == nil && scope != plan.ScopeOnce && (run.Survey == nil || len(run.Lanes) == 0) {
		return nil, errNoHeader
	}
	return run, err
}

// rerunsUnasked tells Argo's own retry from a Retry by hand, which starts the Workflow's clock again.
// The pod's number does not suffice: a controller that is behind makes a deleted pod again, under the same number.
func (r *runner) rerunsUnasked(ctx context.Context, run *results.Run, lane string) (bool, error) {
	var last time.Time
	for _, attempt := range run.Attempts {
		if attempt.Step == r.task.Step.Name && attempt.Lane == lane && attempt.Started.After(last) {
			last = attempt.Started
		}
	}
	if isArgoRetry() || last.IsZero() {
		return isArgoRetry(), nil
	}
	workflow, err := r.workflow(ctx)
	return err == nil && last.After(workflow.Status.StartedAt), err
}

func isArgoRetry() bool {
	retry := os.Getenv(plan.EnvRetry)
	return retry != "" && retry != "0"
}

func environmentGone(header *results.Header) ending {
	return final("teardown has removed what setup made, so Retry cannot go on; start a new run: " + header.SubmitCommand(header.Parameters))
}
