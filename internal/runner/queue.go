package runner

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// queue holds an attempt's gangs to maxConcurrent.
type queue struct {
	clock  plan.Clock
	slots  chan struct{} // nil without a limit
	closes time.Time
	// last is closed once the gang that joined last has stopped waiting.
	last chan struct{}
}

// place is a gang's place in a queue. It has its turn only after the gang before it.
type place struct {
	*queue
	before, served chan struct{}
}

func (q *queue) join() place {
	p := place{q, q.last, make(chan struct{})}
	q.last = p.served
	return p
}

func newQueue(step *plan.Step) *queue {
	q := &queue{clock: step.Clock, closes: time.Now().Add(step.Clock.Queue.Duration())}
	if step.MaxConcurrent > 0 {
		q.slots = make(chan struct{}, step.MaxConcurrent)
	}
	return q
}

// run gives a gang its turn, with a startupTimeout that the wait has not eaten. One that gets no turn is an error.
func (q place) run(ctx context.Context, gang *results.Gang, startBy time.Time, turn func(startBy time.Time)) {
	if q.slots == nil {
		turn(startBy)
		return
	}
	began := time.Now()
	waiting, cancel := context.WithDeadlineCause(ctx, q.closes,
		cause.New(cause.OutOfTime, "its turn under maxConcurrent did not come within its queueTimeout of %s", q.clock.Queue))
	defer cancel()
	if q.before != nil {
		<-q.before // which gives up at the same time
	}
	select {
	case q.slots <- struct{}{}:
		defer func() { <-q.slots }()
	case <-waiting.Done():
	}
	close(q.served)
	if waiting.Err() != nil {
		gang.Judge(cause.Of(context.Cause(waiting), cause.ClusterError))
		return
	}
	turn(startBy.Add(time.Since(began)))
}
