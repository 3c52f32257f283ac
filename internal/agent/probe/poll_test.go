package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/probe"
)

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// poll runs items within a budget, and returns each one's line and the time taken.
func poll(t *testing.T, steadyFor, budget time.Duration, items ...item) ([]string, time.Duration) {
	start := time.Now()
	ctx, cancel := withBudget(t.Context(), budget)
	defer cancel()
	return lines(poller{steadyFor: steadyFor, progress: io.Discard}.run(ctx, items)), time.Since(start)
}

func lines(results []result) []string {
	var all []string
	for _, f := range results {
		all = append(all, string(f.status)+" "+sentence(f.name, f.detail))
	}
	return all
}

// downBetween is an item that is unhealthy for a span of the test's time.
func downBetween(name string, from, to time.Duration) item {
	start := time.Now()
	return item{name: name, look: func(context.Context) (state, error) {
		if now := time.Since(start); now >= from && now < to {
			return unhealthy("down"), nil
		}
		return healthy("up"), nil
	}}
}

func hang(ctx context.Context) (state, error) {
	<-ctx.Done()
	return state{}, ctx.Err()
}

func TestReadinessProbesRunConcurrently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items := readinessItems(nil, settings{probes: []string{param.ProbeOperator, param.ProbeDRA, param.ProbeTuning, param.ProbeRDMA}})
		require.Len(t, items, 5)
		// No look returns until all have begun, so in series the first would use up the budget.
		var begun atomic.Int32
		everyone := make(chan struct{})
		var want []string
		for i := range items {
			want = append(want, "passed "+items[i].name+": up")
			items[i].look = func(ctx context.Context) (state, error) {
				if int(begun.Add(1)) == len(items) {
					close(everyone)
				}
				select {
				case <-everyone:
					return healthy("up"), nil
				case <-ctx.Done():
					return state{}, ctx.Err()
				}
			}
		}
		got, took := poll(t, time.Minute, 90*time.Second, items...)
		assert.Equal(t, want, got)
		assert.Equal(t, time.Minute, took)
	})
}

func TestSteadiness(t *testing.T) {
	inBubble(t, "a lapse restarts the clock", func(t *testing.T) {
		got, took := poll(t, time.Minute, time.Hour, downBetween("a", 55*time.Second, time.Minute))
		assert.Equal(t, []string{"passed a: up"}, got)
		assert.Equal(t, 2*time.Minute, took)
	})
	inBubble(t, "a steady item is watched while others are not", func(t *testing.T) {
		_, took := poll(t, time.Minute, time.Hour, downBetween("a", 70*time.Second, 80*time.Second), downBetween("b", 0, 30*time.Second))
		assert.Equal(t, 140*time.Second, took)
	})
	inBubble(t, "time unseen does not count", func(t *testing.T) {
		looks := 0
		_, took := poll(t, time.Minute, time.Hour, item{name: "a", look: func(context.Context) (state, error) {
			if looks++; looks == 2 {
				time.Sleep(55 * time.Second)
			}
			return healthy("up"), nil
		}})
		assert.Equal(t, 2*time.Minute, took)
	})
	inBubble(t, "the budget ends first", func(t *testing.T) {
		got, took := poll(t, time.Minute, 42*time.Second, downBetween("a", 0, 0), downBetween("b", 10*time.Second, 20*time.Second), downBetween("c", 0, time.Hour))
		assert.Equal(t, []string{
			"unreached a: not evaluated: budget exhausted; steady for 40s of 1m",
			"failed b: steady for 20s of 1m when the budget ran out; before that, down",
			"failed c: down",
		}, got)
		assert.Equal(t, 42*time.Second, took)
	})
}

func TestPolling(t *testing.T) {
	inBubble(t, "all must be healthy in one round", func(t *testing.T) {
		got, took := poll(t, 0, time.Hour, downBetween("a", 0, 20*time.Second), downBetween("b", 10*time.Second, 30*time.Second))
		assert.Equal(t, []string{"passed a: up", "passed b: up"}, got)
		assert.Equal(t, 30*time.Second, took)
	})
	inBubble(t, "the budget ends halfway through a round", func(t *testing.T) {
		items := []item{downBetween("good", 0, 0), downBetween("bad", 0, time.Hour)}
		want := []string{"passed good: up", "failed bad: down"}
		var begun atomic.Int32
		for i := range 3 * parallelLooks {
			want = append(want, fmt.Sprintf("unreached %d: not evaluated: budget exhausted", i))
			items = append(items, item{name: fmt.Sprint(i), look: func(ctx context.Context) (state, error) {
				begun.Add(1)
				return hang(ctx)
			}})
		}
		got, _ := poll(t, 0, time.Minute, items...)
		assert.Equal(t, want, got)
		assert.EqualValues(t, parallelLooks, begun.Load(), "no work starts after the budget")
	})
	inBubble(t, "an earlier round does not fill in for a cut one", func(t *testing.T) {
		start := time.Now()
		got, _ := poll(t, 0, time.Minute, downBetween("a", 0, time.Second), item{name: "b", look: func(ctx context.Context) (state, error) {
			if time.Since(start) > 0 {
				return hang(ctx)
			}
			return healthy("up"), nil
		}})
		assert.Equal(t, []string{"passed a: up", "unreached b: not evaluated: budget exhausted before it could be read again"}, got)
	})
	inBubble(t, "what is missing is said before the round ends", func(t *testing.T) {
		var progress bytes.Buffer
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go poller{progress: &progress}.run(ctx, []item{{name: "slow", look: hang}, downBetween("a", 0, time.Hour)})
		synctest.Wait()
		assert.Equal(t, "waiting: a: down\n", progress.String())
	})
	inBubble(t, "a kind that is served at the second look", func(t *testing.T) {
		looks := 0
		got := poller{needsKinds: true, progress: io.Discard}.run(t.Context(), []item{{name: "a", look: func(context.Context) (state, error) {
			looks++
			return state{unserved: looks == 1, healthy: looks == 4, detail: "seen"}, nil
		}}})
		assert.Equal(t, []string{"passed a: seen"}, lines(got))
	})
	inBubble(t, "an item's own timeout", func(t *testing.T) {
		impatient := downBetween("a", 0, time.Hour)
		impatient.timeout = time.Minute
		got, took := poll(t, 0, time.Hour, impatient)
		assert.Equal(t, []string{"failed a: down"}, got)
		assert.Equal(t, time.Minute, took)
	})
	inBubble(t, "a refusal is an error, even of a warning", func(t *testing.T) {
		got, took := poll(t, 0, time.Hour, item{name: "a", warns: true, look: func(context.Context) (state, error) { return healthy("up"), errors.New("forbidden") }})
		assert.Equal(t, []string{"error a: forbidden"}, got)
		assert.Zero(t, took)
	})
}

func TestAnOutageUntilTheBudgetEndsIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		answered bool
		refusals int
		want     string
	}{
		"refused":              {true, 1000, "error a: no answer from the API server: connection refused"},
		"refused, then silent": {true, 1, "error a: no answer from the API server: connection refused"},
		"silent all along":     {false, 0, "error a: no answer from the API server within the budget"},
		"only cut short":       {true, 0, "unreached a: not evaluated: budget exhausted"},
	} {
		inBubble(t, name, func(t *testing.T) {
			server := &cluster{}
			server.answered.Store(c.answered)
			got, _ := poll(t, 0, 10*time.Second, item{name: "a", look: func(ctx context.Context) (state, error) {
				return ask(ctx, server, func(ctx context.Context) (state, error) {
					if c.refusals--; c.refusals >= 0 {
						return state{}, syscall.ECONNREFUSED
					}
					return hang(ctx)
				})
			}})
			assert.Equal(t, []string{c.want}, got)
		})
	}
}

func TestTheParserAgreesWithTheExitCode(t *testing.T) {
	for problem, results := range map[string][]result{
		"":                 {{probe.ItemPassed, "a", "up\nSEATRIAL_ITEM failed b"}, {probe.ItemWarning, "b", "old"}},
		"nothing to check": nil,
		"a: down":          {{probe.ItemFailed, "a", "down"}},
		exhausted:          {{probe.ItemUnreached, string(bytes.Repeat([]byte("n"), 300)), exhausted}},
		"a: forbidden":     {{probe.ItemError, "a", "forbidden"}},
	} {
		var log bytes.Buffer
		code := printResults(&log, results)
		parser, err := formats.New("probe", evidence.Want{})
		require.NoError(t, err)
		shown, err := evidence.Read(parser, &log)
		require.NoError(t, err)
		assert.Len(t, shown.Causes, code)
		assert.Equal(t, problem == "", code == 0)
		assert.Contains(t, fmt.Sprint(shown.Causes), problem)
	}
}

func TestBudgetEndsBeforeTheTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{"480": 470 * time.Second, "60": 54 * time.Second, "10": 7 * time.Second, "2": time.Second, "": 0, "0": 0, "5m": 0} {
		budget, err := budgetOf(text)
		assert.Equal(t, want, budget, text)
		assert.Equal(t, want == 0, err != nil, text)
	}
}
