package runner

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

const burnIn = "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: soak, scope: node, command: [load], parser: nccl, startupTimeout: 2h, timeout: 90m, duration: 48h}]"

// hourly makes each round take an hour, and end as change says. It returns how many rounds each node has begun.
func hourly(s *stage, change func(node string, round int, result *agent.Result)) func(node string) int {
	var mu sync.Mutex
	rounds := map[string]int{}
	s.act = func(_ job, node string) *agent.Result {
		mu.Lock()
		rounds[node]++
		round := rounds[node]
		mu.Unlock()
		time.Sleep(time.Hour)
		result := &agent.Result{Seconds: 3600, Evidence: &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": 900, "algBandwidthGBps": 450}}}
		result.Witness = &witness.Record{Account: witness.Account{Metrics: map[string]float64{"nicErrors": 1}}}
		result.Witness.Series = witness.Series{{Seconds: 1800, Gauges: witness.Gauges{Margin: new(20)}, Errors: 1}}
		change(node, round, result)
		return result
	}
	return func(node string) int {
		mu.Lock()
		defer mu.Unlock()
		return rounds[node]
	}
}

func evict(node string, result *agent.Result) {
	*result = agent.Result{Own: &agent.Fault{Cause: agent.Stopped, Node: node, Detail: "its pod was told to stop"}}
}

// within asserts that a run kept to the budget that was computed for it.
func (s *stage) within(run func()) {
	began := time.Now()
	run()
	assert.Less(s.t, time.Since(began), s.plan.Deadline.Duration())
	for _, attempt := range s.stored().Attempts {
		assert.Less(s.t, attempt.Finished.Sub(attempt.Started), s.plan.Checks[0].Clock.Deadline().Duration())
	}
}

func TestABurnInLastsItsDurationAndItsWorstRoundCounts(t *testing.T) {
	staged(t, burnIn, func(s *stage) {
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			if node == "n2" && round == 20 {
				result.Evidence.Metrics = map[string]float64{"busBandwidthGBps": 700, "algBandwidthGBps": 350}
			}
		})
		s.within(func() {
			r := s.submit()
			s.is(r, results.RunFailed, "busBandwidthGBps is 700")
			assert.Equal(t, "n2", r.BadNodes[0].Node)
		})

		assert.Equal(t, 48, begun("n1"))
		gang := s.stored().Attempts[0].Gangs[1]
		assert.Equal(t, map[string]float64{"busBandwidthGBps": 700, "algBandwidthGBps": 350, "nicErrors": 48}, gang.Metrics)
		assert.Equal(t, 48*3600, gang.LoadSeconds)
		assert.Len(t, gang.Rounds.Trend, 48)
		assert.InDelta(t, 700, gang.Rounds.Trend[19].Metrics["busBandwidthGBps"], 0)
		series := gang.Witnessed[0].Series
		assert.InDelta(t, 47.5*3600, series[len(series)-1].Seconds, 300)
		assert.Equal(t, 48, series[len(series)-1].Errors)
	})
}

func TestAnInterruptionCostsOneRound(t *testing.T) {
	staged(t, burnIn, func(s *stage) {
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			if node == "n1" && round == 3 {
				evict(node, result)
			}
			if node == "n2" && round == 40 {
				evict(node, result)
				s.kill()
			}
		})
		s.within(func() { s.is(s.submit(), results.RunPassed) })

		assert.Equal(t, "n1 error, n2 error; n1 passed, n2 passed", s.tried("soak"))
		assert.InDelta(t, 50, begun("n1"), 1)
		assert.Equal(t, 49, begun("n2"))
		assert.GreaterOrEqual(t, s.stored().Attempts[1].Gangs[0].Rounds.Seconds, 48*3600)
	})
}

func TestABurnInThatKeepsBeingInterruptedWaitsForRetry(t *testing.T) {
	staged(t, burnIn, func(s *stage) {
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			if node == "n1" && (round == 11 || round == 12) {
				evict(node, result)
			}
		})
		s.within(func() { s.is(s.submit(), results.RunError, "round 11, after 10h") })
		require.Equal(t, 12, begun("n1"))

		s.is(s.retry(), results.RunPassed)
		assert.Equal(t, [2]int{50, 48}, [2]int{begun("n1"), begun("n2")})
	})
}

func TestABurnInStartsAgainAfterAFailure(t *testing.T) {
	staged(t, burnIn, func(s *stage) {
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			if node == "n1" && round == 30 {
				result.Own = &agent.Fault{Cause: agent.Crashed, Node: node, Detail: "it broke"}
			}
		})
		s.is(s.submit(), results.RunFailed, "it broke")
		s.is(s.retry(), results.RunPassed)
		assert.Equal(t, 30+48, begun("n1"))
	})
}

func TestTheWorstRepeatCounts(t *testing.T) {
	staged(t, "\ntarget: {nodes: [n1]}\nchecks: [{name: soak, scope: node, command: [load], parser: nccl, startupTimeout: 2h, repeat: 3}]", func(s *stage) {
		hourly(s, func(_ string, round int, result *agent.Result) {
			result.Evidence.Metrics["busBandwidthGBps"] = []float64{0, 890, 880, 900}[round]
		})
		assert.InDelta(t, 880, s.submit().Findings[0].Metrics["busBandwidthGBps"], 0)
	})
}

func TestANodeThatComesBackDoesNotStartABurnInAgain(t *testing.T) {
	const spec = `
target: {nodes: [n1, n2], minCoverage: 50%}
checks:
  - {name: first, scope: node, command: [load], startupTimeout: 2h, timeout: 90m}
  - {name: soak, scope: node, command: [load], parser: nccl, startupTimeout: 2h, timeout: 90m, duration: 48h}`
	staged(t, spec, func(s *stage) {
		cordon := func(on bool) { s.changeNode("n2", func(n *corev1.Node) { n.Spec.Unschedulable = on }) }
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			switch {
			case node == "n1" && round == 1:
				cordon(true)
			case node == "n1" && round == 40:
				cordon(false)
				evict(node, result)
				s.kill()
			}
		})
		s.is(s.submit(), results.RunPassed)
		assert.Equal(t, [2]int{1 + 49, 1}, [2]int{begun("n1"), begun("n2")})
	})
}
