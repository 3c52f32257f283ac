package progress

import (
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// changeover is about what Argo takes from the end of one step to the start of the next.
const changeover = 15 * time.Second

// timeLeft is what remains of the workflow's deadline, if that is running.
func (w *Workflow) timeLeft(now time.Time) (left time.Duration, limited bool) {
	deadline := w.spec().ActiveDeadlineSeconds
	if deadline == nil || w.Status.StartedAt.IsZero() {
		return 0, false
	}
	return w.Status.StartedAt.Add(plan.Seconds(*deadline).Duration()).Sub(now), true
}

// exitTime is the longest that the exit handler can take.
func (w *Workflow) exitTime() time.Duration {
	var sum plan.Seconds
	for _, pod := range w.pods {
		if pod.role.InExitHandler() {
			sum += pod.task.Deadline + plan.ControllerDelay
		}
	}
	return sum.Duration()
}

func (w *Workflow) bound(stage Stage, now time.Time) time.Duration {
	left, limited := w.timeLeft(now)
	if !limited {
		return 0
	}
	if stage.closing() {
		left = min(0, left)
	}
	return max(0, left+w.exitTime())
}

// pace holds how long each step takes, where that is known.
type pace map[string]time.Duration

// paceOf takes the median of the attempts that passed, in this run and in earlier ones. A burn-in takes its duration.
func paceOf(s Snapshot, clocks map[string]plan.Clock) pace {
	times := map[string][]time.Duration{}
	for _, attempt := range slices.Concat(s.Earlier, s.Run.Attempts) {
		passed := slices.ContainsFunc(attempt.Gangs, func(gang results.Gang) bool { return gang.Verdict == results.Passed })
		if passed && !attempt.Finished.IsZero() {
			times[attempt.Step] = append(times[attempt.Step], attempt.Finished.Sub(attempt.Started))
		}
	}
	known := pace{}
	for step, took := range times {
		slices.Sort(took)
		known[step] = took[len(took)/2]
	}
	for step, clock := range clocks {
		if clock.Duration > 0 {
			known[step] = clock.Duration.Duration()
		}
	}
	return known
}

// estimate is 0 if a step that remains has never been timed, or has run so long that its pace says nothing.
func (known pace) estimate(p Progress) time.Duration {
	credible := true
	left := func(steps ...Step) (sum time.Duration) {
		for _, step := range steps {
			usual, timed := known[step.Name]
			if step.State != Done {
				credible = credible && timed && step.Took <= 2*usual+time.Minute
				sum += max(0, usual-step.Took) + changeover
			}
		}
		return sum
	}
	total := left(p.Teardown.Steps...) + 2*changeover // capture and the verdict
	if !p.Stage.closing() {
		var once, racks time.Duration
		for _, step := range p.Once.Steps {
			once = max(once, left(step))
		}
		for _, rack := range p.Racks {
			racks = max(racks, left(rack.Steps...))
		}
		total += left(p.Setup.Steps...) + max(once, racks+left(p.Fleet.Steps...))
	}
	if !credible {
		return 0
	}
	return total
}

// times says which figure is an estimate, and which a bound.
func (p Progress) times() string {
	elapsed := clock(p.Elapsed)
	switch {
	case p.Bound == 0:
		return elapsed
	case p.Estimate == 0 || p.Estimate >= p.Bound:
		return fmt.Sprintf("%s, at most %s left", elapsed, inMinutes(p.Bound))
	}
	return fmt.Sprintf("%s, about %s left, at most %s", elapsed, inMinutes(p.Estimate), inMinutes(p.Bound))
}

func clock(d time.Duration) string { return plan.SecondsOf(d.Truncate(time.Second)).String() }

// inMinutes rounds up.
func inMinutes(d time.Duration) string { return clock((d + time.Minute - 1).Truncate(time.Minute)) }
