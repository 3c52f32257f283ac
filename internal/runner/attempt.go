package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

// attempt is one try of a step. It owns all that it needs, so that Retry needs no other step.
type attempt struct {
	*runner
	stored *results.Run
	record results.Attempt
	work   *workload.Attempt
	sentry *sentry
	// cards holds fleet.Node.Card by name.
	cards map[string]string
	// trays is what the run knew of each tray before this attempt.
	trays map[string]witness.Tray
	// disturbed holds the nodes on which a quiet check may not run, and disturbance says why.
	disturbed   sets.Set[string]
	disturbance error
	// despiteStore goes on even if nothing can be stored, as a teardown must.
	despiteStore bool
	// unsaved says that a failure or its log could not be stored. Its workload is then left for the next runner to salvage.
	unsaved bool
}

func (r *runner) newAttempt(stored *results.Run, cluster *kube.Cluster, lane string) *attempt {
	step := r.task.Step
	id := results.AttemptID{Step: step.Name, Lane: lane, Number: 1}
	for _, earlier := range stored.Attempts {
		if earlier.Step == id.Step && earlier.Lane == id.Lane {
			id.Number = max(id.Number, earlier.Number+1)
		}
	}
	work := &workload.Attempt{
		Cluster: cluster, Run: r.run, StandsIn: stored.Header.TearsDown.Name, ID: id, Step: step, Agent: *r.task.Agent, RackOf: stored.RackOf(),
		Owners: r.owners(cluster), IncludeCordoned: stored.Header.IncludesCordoned(), IdleOnly: stored.Header.Outline.Target.IdleOnly, Say: r.say,
	}
	if stored.Survey != nil {
		work.NIC = stored.Survey.NICs[step.Name]
	}
	cards := map[string]string{}
	for _, rack := range stored.Racks() {
		maps.Copy(cards, rack.Cards)
	}
	return &attempt{runner: r, stored: stored, work: work, cards: cards, trays: stored.Trays(), record: results.Attempt{
		AttemptID: id, Pod: r.pod, Generation: stored.Header.Environment.Generation,
		Started: time.Now().UTC(), Unrecorded: id.Number == 1 && isArgoRetry(), SameInRack: step.Demands.SameInRack,
	}}
}

// perform runs the gangs side by side, stores what they showed, and only then removes them.
func (a *attempt) perform(ctx context.Context, toRun, settled []results.Gang, startBy time.Time) (*results.Attempt, error) {
	a.record.Gangs = slices.Concat(toRun, settled)
	gangs, pods := a.record.Gangs[:len(toRun)], 0
	for i := range gangs {
		gangs[i] = unfinished(a.resume(gangs[i]))
		pods += max(1, len(gangs[i].Nodes))
	}
	if err := a.save(a.finishing); err != nil && !a.despiteStore {
		return nil, err
	}
	a.say("%s, attempt %d: startupTimeout %s, timeout %s", a.record.Step, a.record.Number, a.work.Step.Clock.Startup, a.work.Step.Clock.Timeout)
	a.work.Logs = a.newCollector(&a.stored.Header, a.record.AttemptID, "", pods)
	defer a.quarantineAfter(ctx)
	if len(gangs) == 0 {
		return &a.record, a.conclude()
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release, err := a.prepare(ctx, gangs, startBy, stop)
	defer func() {
		ctx, cancel := context.WithTimeout(a.finishing, a.removalTime(ctx))
		defer cancel()
		if !a.unsaved {
			a.warn(a.work.Remove(ctx))
		}
		a.warn(release(ctx))
	}()
	if err == nil {
		startBy, release = a.pullImages(ctx, gangs, startBy, release)
		err = context.Cause(ctx)
	}
	if err != nil {
		for i := range gangs {
			gangs[i].Judge(cause.Of(err, cause.ClusterError))
			a.giveWay(ctx, &gangs[i])
		}
		return &a.record, a.conclude()
	}
	stopSentry := a.startSentry(ctx)
	a.runGangs(ctx, gangs, startBy)
	err = a.conclude()
	stopSentry()
	if a.quarantineAfter(ctx); err != nil || a.unsaved {
		return &a.record, err
	}
	a.isolateFailures(ctx, gangs, pods)
	return &a.record, nil
}

// unfinished is what stands for a gang while it runs.
func unfinished(gang results.Gang) results.Gang {
	gang.Judge(cause.New(cause.RunnerLost, "the runner ended before it could store a result"))
	return gang
}

// runGangs stores each failure at once, so that a runner which dies before it has stored the rest gives no fault a second chance.
func (a *attempt) runGangs(ctx context.Context, gangs []results.Gang, startBy time.Time) {
	var running sync.WaitGroup
	var recording sync.Mutex
	turns, outcomes := newQueue(a.work.Step), slices.Clone(gangs)
	for i := range outcomes {
		store := func(gang results.Gang) {
			recording.Lock()
			defer recording.Unlock()
			gangs[i] = gang
			a.warn(a.store.PutGang(a.finishing, &a.stored.Header, a.record, i))
		}
		place := turns.join()
		running.Go(func() {
			gang := &outcomes[i]
			place.run(ctx, gang, startBy, func(startBy time.Time) {
				a.runRounds(ctx, gang, startBy, func(sofar results.Gang) {
					a.sentry.sawRound()
					store(unfinished(sofar))
				})
			})
			a.giveWay(ctx, gang)
			a.sentry.sawEnd(i, *gang)
			if gang.Verdict == results.Failed || gang.GaveUp() {
				store(*gang)
			}
		})
	}
	running.Wait()
	copy(gangs, outcomes)
}

// removalTime is short for a runner that has been interrupted, and may be killed soon.
func (a *attempt) removalTime(ctx context.Context) time.Duration {
	if ctx.Err() != nil {
		return afterSignal / 3
	}
	return a.work.Step.Clock.Headroom.Margin.Duration() * 3 / 4
}

// clearLeftovers comes before the choice of gangs, since a dead runner's workload may have failed.
func (a *attempt) clearLeftovers(ctx context.Context, startBy time.Time) {
	starting, cancel := context.WithDeadline(ctx, startBy)
	defer cancel()
	a.warn(a.sweep(starting, a.stored, a.work.Cluster, a.leftovers()))
}

// prepare takes the Leases. release is due even after an error.
func (a *attempt) prepare(ctx context.Context, gangs []results.Gang, startBy time.Time, lost func(error)) (release func(context.Context) error, err error) {
	starting, cancel := context.WithDeadline(ctx, startBy)
	defer cancel()
	holder := lease.Holder{
		Cluster: a.work.Cluster, Identity: fmt.Sprintf("%s/%s/%d", a.run.UID, a.pod, a.record.Number),
		Labels:  labels.Set{plan.LabelRecipe: a.run.Recipe, plan.LabelRun: a.run.Name, plan.LabelRunUID: a.run.UID},
		Waiting: func(subject, run string) { a.say("waiting for %s, which run %s holds", subject, run) },
	}
	if a.stored.Survey != nil {
		holder.Nodes = a.stored.Survey.Targeted
	}
	hold, err := holder.Acquire(starting, a.leaseSubjects(gangs), lost)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case starting.Err() != nil && err != nil:
		err = fmt.Errorf("not started within its startupTimeout of %s: %w", a.work.Step.Clock.Startup, err)
	case err == nil:
		err = a.work.Watch(ctx)
	}
	return hold.Release, err
}

// leftovers selects the run's workloads that cannot have a living runner while this one holds its mutex.
func (a *attempt) leftovers() string {
	selector := plan.LabelRunUID + "=" + a.run.UID + ","
	switch scope := a.work.Step.Scope; {
	case a.despiteStore:
		return strings.TrimSuffix(selector, ",")
	case scope == plan.ScopeOnce && !a.work.Step.Exclusive:
		return selector + workload.LabelCheck + "=" + a.record.Step
	case scope == plan.ScopeFleet, a.work.Step.Exclusive:
		return selector + workload.LabelScope + "!=" + string(plan.ScopeOnce)
	}
	return selector + workload.LabelLane + "=" + text.Hash(a.record.Lane)
}

func (a *attempt) leaseSubjects(gangs []results.Gang) []string {
	used, subjects := map[string]bool{}, map[string]bool{}
	for _, gang := range gangs {
		for _, node := range gang.Nodes {
			used[node] = true
		}
	}
	for _, rack := range a.stored.Racks() {
		for _, node := range rack.Nodes {
			if used[node.Name] || a.work.Step.Exclusive {
				subjects[lease.Subject(rack.Clique, node.Name)] = true
			}
		}
	}
	return slices.Collect(maps.Keys(subjects))
}

// conclude stores the logs first: a pass without its log is not one.
func (a *attempt) conclude() error {
	err := a.keepLogs(a.finishing, &a.stored.Header, a.record.AttemptID, "runner", a.work.Logs, a.passingSources())
	for i := range a.record.Gangs {
		gang := &a.record.Gangs[i]
		if err != nil && gang.Verdict == results.Passed && !a.despiteStore {
			gang.Judge(cause.New(cause.LogLost, "it passed, but its log was lost: %v", err))
		}
		a.say("%s", describeGang(gang))
	}
	a.warn(err)
	a.record.Finished = time.Now().UTC()
	saveErr := a.save(a.finishing)
	failed := slices.ContainsFunc(a.record.Gangs, func(g results.Gang) bool { return g.Verdict == results.Failed })
	a.unsaved = failed && !a.despiteStore && cmp.Or(err, saveErr) != nil
	return saveErr
}

func (a *attempt) passingSources() map[string]bool {
	passing := map[string]bool{}
	// A rack's vote can overrule a pass.
	ledger := results.NewLedger(append(slices.Clip(a.stored.Attempts), a.record))
	for _, gang := range a.record.Gangs {
		for _, source := range gang.Nodes {
			passing[source] = ledger.Verdict(a.record.Step, source) == results.Passed
		}
		if len(gang.Nodes) == 0 {
			passing[a.record.Step] = gang.Verdict == results.Passed
		}
	}
	return passing
}

func (a *attempt) save(ctx context.Context) error {
	return a.store.PutAttempt(ctx, &a.stored.Header, a.record)
}
