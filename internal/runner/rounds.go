package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// progressEvery bounds how often a gang of short rounds stores how far it has come.
const progressEvery = time.Minute

// runRounds runs a gang until its repeat or its duration is reached, or a round does not pass. The gang comes with
// the rounds of earlier attempts, and keep stores it as it stands, for the attempt after this one.
func (a *attempt) runRounds(ctx context.Context, gang *results.Gang, startBy time.Time, keep func(results.Gang)) {
	if a.keptFromMeasuring(gang) {
		return
	}
	step, clock := a.work.Step, a.work.Step.Clock
	format, _ := formats.Describe(step.Parser)
	began, kept, retries := time.Time{}, time.Time{}, 0
	for number := 1; ; number++ {
		round, notes := a.round(gang.Nodes, number, startBy, step.Expect)
		round.LastTry = isLastTry(clock) || (clock.Duration > 0 && retries == clock.Retries)
		outcome := a.work.RunGang(ctx, round)
		outcome.Rack, outcome.Without, outcome.Notes = gang.Rack, gang.Without, append(outcome.Notes, notes...)
		outcome.Limits = slices.Concat(round.Expect, format.OwnLimits(step.Workload.Command))
		a.dropKnownTrays(&outcome)
		if clock.Repeat == 1 && clock.Duration == 0 {
			*gang = outcome
			return
		}
		// The wait for an image or for the scheduler, before the first round or after an interruption, is no load.
		seconds := outcome.LoadSeconds
		if !began.IsZero() {
			seconds = int(time.Since(began).Round(time.Second).Seconds())
		}
		*gang, began = gang.After(outcome, seconds, step.Summary), time.Now()

		switch rounds := gang.Rounds; {
		case gang.Verdict == results.Passed && rounds.Passed >= clock.Repeat && plan.Seconds(rounds.Seconds) >= clock.Duration:
			return
		case gang.Verdict == results.Passed:
			if clock.Duration > 0 && time.Since(kept) >= progressEvery {
				keep(*gang)
				kept = time.Now()
			}
		case !a.goesOnAfter(ctx, gang, retries):
			gang.Reason = whichRound(clock, rounds) + gang.Reason
			return
		default:
			a.say("%s; trying that round again", describeGang(gang))
			retries, began = retries+1, time.Time{}
		}
		removing, cancel := context.WithTimeout(ctx, clock.Headroom.Margin.Duration()/2)
		a.warn(a.work.RemoveGang(removing, round))
		cancel()
		startBy = time.Now().Add(clock.Startup.Duration())
	}
}

// goesOnAfter retries a burn-in's interrupted round in place. Argo's retry would come only when the lane's other gangs have ended, days later.
func (a *attempt) goesOnAfter(ctx context.Context, gang *results.Gang, retries int) bool {
	clock := a.work.Step.Clock
	if clock.Duration == 0 || gang.Verdict != results.Error || gang.Unstarted != nil || ctx.Err() != nil {
		return false
	}
	gang.Rounds.Interrupted++
	gang.Rounds.GaveUp = retries == clock.Retries || gang.Causes.Has(cause.NodeBusy) || (gang.Hopeless && gang.Rounds.Passed == 0)
	return !gang.Rounds.GaveUp
}

func whichRound(clock plan.Clock, rounds *results.Rounds) string {
	if clock.Duration > 0 {
		return fmt.Sprintf("round %d, after %s of %s: ", rounds.Passed+1, plan.Seconds(rounds.Seconds), clock.Duration)
	}
	return fmt.Sprintf("round %d of %d: ", rounds.Passed+1, clock.Repeat)
}

// resume gives a gang the rounds that its nodes passed together in an earlier attempt of a burn-in, and a remainder those
// of the gang that it was part of. After a failure, the whole gang starts again.
func (a *attempt) resume(gang results.Gang) results.Gang {
	if a.work.Step.Clock.Duration == 0 && gang.Without == nil {
		return gang
	}
	for _, attempt := range slices.Backward(a.stored.Attempts) {
		for _, earlier := range attempt.Gangs {
			among := func(node string) bool { return slices.Contains(earlier.Nodes, node) }
			// One that passed is run again only if that was overruled, as by its rack's vote.
			judged := earlier.Verdict == results.Failed || earlier.Verdict == results.Passed
			switch {
			case attempt.Step != a.record.Step || (len(gang.Nodes) > 0 && !slices.ContainsFunc(gang.Nodes, among)):
			case judged && gang.Without != nil && earlier.Rounds != nil:
				// Its speeds were the culprit's.
				gang.Rounds = &results.Rounds{Passed: earlier.Rounds.Passed, Seconds: earlier.Rounds.Seconds, Interrupted: earlier.Rounds.Interrupted}
				gang.LoadSeconds = earlier.LoadSeconds
				gang.Witnessed = slices.DeleteFunc(slices.Clone(earlier.Witnessed), func(seen witness.Observed) bool { return slices.Contains(gang.Without, seen.Node) })
				return gang
			case judged:
				return gang
			case earlier.Rounds != nil && sets.New(earlier.Nodes...).HasAll(gang.Nodes...):
				rounds := *earlier.Rounds
				rounds.GaveUp = false
				gang.Rounds, gang.LoadSeconds, gang.Witnessed, gang.Notes = &rounds, earlier.LoadSeconds, earlier.Witnessed, earlier.Notes
				gang.KeepWorst(earlier, a.work.Step.Summary)
				return gang
			}
		}
	}
	return gang
}

// dropKnownTrays stores each tray once in a run, and not once for each check.
func (a *attempt) dropKnownTrays(gang *results.Gang) {
	for i, seen := range gang.Witnessed {
		if known := a.trays[seen.Node]; known.Updated(seen.Tray).Equal(known) {
			gang.Witnessed[i].Tray = witness.Tray{}
		}
	}
	gang.Witnessed = slices.DeleteFunc(gang.Witnessed, func(seen witness.Observed) bool {
		return seen.Tray.IsZero() && len(seen.Series)+len(seen.Unread) == 0
	})
}
