package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/evidence/probe"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	interval = 5 * time.Second
	// parallelLooks is above the number of gpu-readiness's probes, so that none of them queues.
	parallelLooks = 8
	// longestGap is how long an item may go unseen and still count as steady.
	longestGap = 30 * time.Second

	exhausted = "not evaluated: budget exhausted"
)

// state is what one look found.
type state struct {
	healthy bool
	detail  string
	// unserved says that the cluster lacks the item's kind.
	unserved bool
}

func healthy(format string, args ...any) state {
	return state{healthy: true, detail: fmt.Sprintf(format, args...)}
}
func unhealthy(format string, args ...any) state { return state{detail: fmt.Sprintf(format, args...)} }

// item is one thing that a check looks at. An error from look means that it could not be read.
type item struct {
	name string
	look func(context.Context) (state, error)
	// warns makes an unhealthy item a warning.
	warns bool
	// timeout, if set, is how long the item is waited for.
	timeout time.Duration
}

// watched is an item and its history.
type watched struct {
	item
	state
	err error
	// round is the last one in which it was seen, or 0.
	round         int
	since, seenAt time.Time
	// lapse is why it was last unhealthy.
	lapse string
	// stillUnserved holds from the second look in a row, since a new CRD takes a moment to be served.
	stillUnserved bool
}

// poller looks at every item in each round. Only one whole round can pass, so that
// "no pod is Pending" from before a Deployment existed never adds up with the Deployment's later health.
type poller struct {
	// once ends it after the first round.
	once bool
	// needsKinds ends it if the cluster lacks an item's kind.
	needsKinds bool
	steadyFor  time.Duration
	progress   io.Writer
}

// run returns one result for each item, in order. The context ends with the budget.
func (p poller) run(ctx context.Context, items []item) []result {
	all := make([]*watched, len(items))
	for i := range items {
		all[i] = &watched{item: items[i]}
	}
	start := time.Now()
	for round := 1; ; round++ {
		p.lookAtAll(ctx, all, round)
		waiting := slices.ContainsFunc(all, func(w *watched) bool { return !p.steady(w) })
		hopeless := slices.ContainsFunc(all, func(w *watched) bool {
			return w.err != nil || p.needsKinds && w.stillUnserved || !w.healthy && w.timeout > 0 && time.Since(start) >= w.timeout
		})
		if p.once || !waiting || hopeless || !kube.Pause(ctx, interval) {
			return p.conclude(all, round, ctx.Err() != nil)
		}
	}
}

// lookAtAll says what has changed as soon as it is seen, since another item's look may take minutes.
func (p poller) lookAtAll(ctx context.Context, all []*watched, round int) {
	var looks errgroup.Group
	var printing sync.Mutex
	looks.SetLimit(parallelLooks)
	for _, w := range all {
		looks.Go(func() error {
			if ctx.Err() != nil || !w.observe(ctx, round) || p.once {
				return nil
			}
			word := "waiting:"
			if w.healthy {
				word = "healthy:"
			}
			printing.Lock()
			defer printing.Unlock()
			fmt.Fprintln(p.progress, word, sentence(w.name, w.detail))
			return nil
		})
	}
	_ = looks.Wait() // each item keeps its own error
}

// observe reports whether the item's state changed.
func (w *watched) observe(ctx context.Context, round int) bool {
	found, err := w.look(ctx)
	if err != nil {
		if !cutShort(ctx, err) {
			w.err = err
		}
		return false
	}
	now := time.Now()
	if !found.healthy {
		w.lapse = found.detail
	}
	if !w.healthy || now.Sub(w.seenAt) > longestGap {
		w.since = now
	}
	w.stillUnserved = w.unserved && found.unserved
	changed := found != w.state
	w.state, w.round, w.seenAt = found, round, now
	return changed
}

// cutShort reports whether a call ended only because the budget did.
func cutShort(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, context.Canceled)
}

func (p poller) steady(w *watched) bool { return w.healthy && w.seenAt.Sub(w.since) >= p.steadyFor }

func (p poller) conclude(all []*watched, round int, outOfTime bool) []result {
	results := make([]result, len(all))
	for i, w := range all {
		results[i] = p.judge(w, outOfTime)
	}
	if passes(results) {
		for i, w := range all {
			if w.round < round {
				results[i] = result{probe.ItemUnreached, w.name, exhausted + " before it could be read again"}
			}
		}
	}
	return results
}

func (p poller) judge(w *watched, outOfTime bool) result {
	progress := fmt.Sprintf("steady for %s of %s", plan.Seconds(w.seenAt.Sub(w.since).Seconds()), plan.SecondsOf(p.steadyFor))
	switch {
	case w.err != nil:
		return result{probe.ItemError, w.name, w.err.Error()}
	case w.round == 0:
		return result{probe.ItemUnreached, w.name, exhausted}
	case p.steady(w):
		return result{probe.ItemPassed, w.name, w.detail}
	case !w.healthy && w.warns:
		return result{probe.ItemWarning, w.name, w.detail}
	case !w.healthy:
		return result{probe.ItemFailed, w.name, w.detail}
	case !outOfTime:
		return result{probe.ItemUnreached, w.name, "not evaluated: another item ended the check; " + progress}
	case w.lapse != "":
		return result{probe.ItemFailed, w.name, progress + " when the budget ran out; before that, " + w.lapse}
	}
	return result{probe.ItemUnreached, w.name, exhausted + "; " + progress}
}
