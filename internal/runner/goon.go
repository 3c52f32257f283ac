package runner

import (
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// goOn runs gangs again without the nodes that held them up, each time as an attempt of its own, while the step has time.
func (r *runner) goOn(ctx context.Context, run *results.Run, cluster *kube.Cluster, lane string, began time.Time) error {
	step := r.task.Step
	// Under retryOn: failed, Argo gives the whole gang its tries first.
	if !step.Clock.GoesOn || (step.RetryFailed && !isLastTry(step.Clock)) {
		return nil
	}
	for times := 0; times < plan.MostGoingOn && ctx.Err() == nil; times++ {
		remainders := slices.DeleteFunc(verdict.Remainders(run, step.Summary), func(rest verdict.Remainder) bool {
			return rest.Erred || !step.Clock.HasRoomToGoOn(plan.SecondsOf(time.Since(began)), rest.Done)
		})
		if len(remainders) == 0 {
			return nil
		}
		m := gangChooser{step: step, run: run, ledger: results.NewLedger(run.Attempts)}
		var err error
		if m.now, err = r.nodesNow(ctx, run, m.ledger, cluster); err != nil {
			return err
		}
		gangs := m.remaining(remainders)
		if len(gangs) == 0 {
			return nil
		}
		for _, gang := range gangs {
			r.say("going on with %s, without %s", text.Count(len(gang.Nodes), "node"), text.Some(gang.Without, verdict.MostNodesInLine))
		}
		attempt := r.newAttempt(run, cluster, lane)
		attempt.work.Nodes, attempt.record.Terms = m.now, step.Terms()
		record, err := attempt.perform(ctx, gangs, nil, time.Now().Add(step.Clock.Startup.Duration()))
		if err != nil {
			return err
		}
		if run.Attempts = append(run.Attempts, *record); attempt.unsaved {
			return nil
		}
	}
	return nil
}

// remaining makes a gang of each remainder on which the check can run.
func (m *gangChooser) remaining(remainders []verdict.Remainder) (gangs []results.Gang) {
	pools, _ := m.pools()
	fit, rackOf := sets.New[string](), m.run.RackOf()
	for _, p := range pools {
		fit.Insert(p.nodes...)
	}
	for _, rest := range remainders {
		nodes := slices.DeleteFunc(slices.Clone(rest.Nodes), func(node string) bool { return !fit.Has(node) })
		if gang := m.misfit(pool{rack: rest.Rack}, nodes, spanOf(nodes, rackOf)); gang.Verdict == "" {
			gang.Without = rest.Without
			gangs = append(gangs, gang)
		}
	}
	return gangs
}

// spent is how much of a burn-in's duration the runners before Argo's retry have used, since they all share it.
func (m *gangChooser) spent() (most plan.Seconds) {
	if !m.keepFailures || m.step.Clock.Duration == 0 {
		return 0
	}
	for node := range m.run.RackOf() {
		if entry, found := m.ledger.Find(m.step.Name, node); found && entry.Latest().Rounds != nil {
			most = max(most, plan.Seconds(entry.Latest().Rounds.Seconds))
		}
	}
	return most
}

// isLastTry reports whether Argo has no retry left for the step.
func isLastTry(clock plan.Clock) bool {
	retry, _ := strconv.Atoi(os.Getenv(plan.EnvRetry))
	return retry >= clock.Retries
}
