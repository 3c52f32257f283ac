package runner

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
)

func (s *stage) taint(node string) {
	s.changeNode(node, func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "repair", Effect: corev1.TaintEffectNoSchedule}}
	})
	s.holding(node, unschedulable)
}

func faulty(bad ...string) func(job, string) *agent.Result {
	return func(_ job, node string) *agent.Result { return witnessing(node, slices.Contains(bad, node)) }
}

func measured(result *agent.Result) *agent.Result {
	result.Evidence = &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": 900}}
	return result
}

func (s *stage) exported(r *report.Report, format string) string {
	logs, err := s.store.Logs(s.t.Context(), s.run.UID)
	require.NoError(s.t, err)
	document := export.Document{Report: r, Excerpts: report.NewExcerpts(r)}
	for _, log := range logs {
		document.Excerpts.Offer(log)
	}
	var out strings.Builder
	require.NoError(s.t, export.Write(&out, format, document))
	return out.String()
}

func TestRetryGoesOnWithoutACulpritThatIsTaintedForItsRepair(t *testing.T) {
	onSixTrays(t, "retries: 1", func(s *stage) {
		s.act = faulty("c", "e")
		s.submit()
		s.act = pass
		s.taint("c")
		r := s.retry()

		assert.Equal(t, "c failed", standings(r))
		assert.Equal(t, "abcdef failed; abdf passed; abcdef error; abdef passed", s.tried("load"))
		s.is(r, results.RunFailed, "failed, then passed")
	})
}

func TestAnUnexplainedFailureIsNotExcusedByATrayThatCannotStart(t *testing.T) {
	onSixTrays(t, "retries: 1", func(s *stage) {
		s.act = crashing("b")
		s.submit()
		s.act = pass
		s.taint("c")
		s.is(s.retry(), results.RunFailed, "failed, then passed: on b")
	})
}

func TestACulpritExcusesNoOtherTraysOwnEvidence(t *testing.T) {
	onSixTrays(t, "retries: 1", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			result := witnessing(node, node == "c")
			if node == "e" && j.step == "load" && j.attempt == 1 {
				result.Witness.Causes = cause.List{cause.New(cause.UnknownXid, "Xid 999")}
			}
			return result
		}
		assert.Equal(t, "c failed, e inconclusive", standings(s.submit()))
	})
}

func TestASlowStartIsRetriedWholeBeforeTraysAreDropped(t *testing.T) {
	for name, c := range map[string]struct {
		late string
		hold func(*corev1.Pod)
	}{"one tray is still pulling": {"c", func(*corev1.Pod) {}}, "most trays have no room": {"abcd", unschedulable}} {
		t.Run(name, func(t *testing.T) {
			onSixTrays(t, "retries: 1", func(s *stage) {
				first := func(j job) bool { return j.step == "load" && j.attempt == 1 }
				s.hold = func(pod *corev1.Pod) bool {
					j := job{pod: pod.Spec}
					held := j.env("SEATRIAL_CHECK") == "load" && j.env("SEATRIAL_ATTEMPT") == "1" && strings.Contains(c.late, pod.Spec.NodeName)
					if held {
						c.hold(pod)
					}
					return held
				}
				s.act = func(j job, node string) *agent.Result {
					if first(j) {
						return nil
					}
					return pass(j, node)
				}
				s.is(s.submit(), results.RunPassed)
				assert.Equal(t, "abcdef error; abcdef passed", s.tried("load"))
			})
		})
	}
}

func TestAGangThatRetriesFailuresGoesOnThoughNoPodStarted(t *testing.T) {
	onSixTrays(t, "retries: 1, retryOn: [error, failed]", func(s *stage) {
		s.taint("c")
		s.hold = func(pod *corev1.Pod) bool {
			if pod.Spec.NodeName == "c" {
				unschedulable(pod)
			}
			return strings.Contains(job{pod: pod.Spec}.env(agent.EnvSpec), `"c"`)
		}
		assert.Equal(t, "c error", standings(s.submit()))
	})
}

func TestARemaindersVoteNeitherClearsItsCulpritNorCountsIt(t *testing.T) {
	onSixTrays(t, "parser: nccl", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			result := measured(&agent.Result{})
			switch {
			case j.attempt == 2 && node != "a":
			case node == "c":
				result.Evidence.Answers = []evidence.Answer{{Hash: "wrong"}}
			default:
				result.Evidence.Answers = []evidence.Answer{{Hash: "right"}}
			}
			return result
		}
		r := s.submit()
		s.is(r, results.RunFailed)
		assert.Equal(t, "c failed", standings(r))
	})
	onSixTrays(t, "parser: nvidia-smi, sameInRack: [driverVersion]", func(s *stage) {
		s.act = func(_ job, node string) *agent.Result {
			result := measured(witnessing(node, node == "a"))
			result.Evidence.Facts = map[string]string{"driverVersion": map[bool]string{true: "570", false: "580"}[node == "a"]}
			return result
		}
		assert.Equal(t, "a failed", standings(s.submit()))
	})
}

const twelveRounds = "parser: nccl, startupTimeout: 11m, timeout: 1m, duration: 2h, retries: 1"

// burning makes each round of load take ten minutes, and counts those of a.
func (s *stage) burning(change func(j job, node string, round int32, result *agent.Result)) *atomic.Int32 {
	var rounds atomic.Int32
	s.act = func(j job, node string) *agent.Result {
		if j.step == "load" && node == j.nodes[0] {
			if node == "a" {
				rounds.Add(1)
			}
			time.Sleep(10 * time.Minute)
		}
		result := measured(witnessing(node, false))
		if result.Seconds = 600; j.step == "load" {
			change(j, node, rounds.Load(), result)
		}
		return result
	}
	return &rounds
}

func TestARemaindersBurnInStaysWithinTheSharedDuration(t *testing.T) {
	t.Run("its runner is killed", func(t *testing.T) {
		onSixTrays(t, twelveRounds, func(s *stage) {
			rounds := s.burning(func(_ job, node string, round int32, _ *agent.Result) {
				if node == "a" && round == 11 {
					s.kill()
				}
			})
			s.taint("c")
			s.within(func() { assert.Equal(t, "c error", standings(s.submit())) })
			assert.EqualValues(t, 13, rounds.Load())
		})
	})
	t.Run("the vote finds the culprit at the end", func(t *testing.T) {
		onSixTrays(t, twelveRounds, func(s *stage) {
			rounds := s.burning(func(_ job, node string, _ int32, result *agent.Result) {
				result.Evidence.Answers = []evidence.Answer{{Hash: map[bool]string{true: "wrong", false: "right"}[node == "c"]}}
			})
			s.within(func() { assert.Equal(t, "c failed", standings(s.submit())) })
			assert.EqualValues(t, 13, rounds.Load())
		})
	})
	t.Run("another gang has used the time", func(t *testing.T) {
		onSixTrays(t, twelveRounds+", nodesPerJob: 3", func(s *stage) {
			rounds := s.burning(func(_ job, node string, round int32, result *agent.Result) {
				if node == "e" {
					*result = *witnessing(node, true)
				} else if node == "a" && round == 11 {
					s.kill()
				}
			})
			s.within(func() { assert.Equal(t, "d inconclusive, e failed, f inconclusive", standings(s.submit())) })
			assert.EqualValues(t, 13, rounds.Load())
		})
	})
}

func TestVictimsThatAwaitAResetAreNotBlamedForGoingOn(t *testing.T) {
	for _, waiting := range []string{"b", "abdef"} {
		onSixTrays(t, "isolate: true", func(s *stage) {
			s.act = func(j job, node string) *agent.Result {
				result := witnessing(node, node == "c")
				if slices.Contains(j.nodes, "c") && node != "c" {
					result.Witness.Effects = cause.List{cause.New(cause.TrafficLost, "Xid 145")}
				} else if node != "c" && strings.Contains(waiting, node) {
					result.Witness.Causes = cause.List{cause.New(cause.GPUNeedsReset, "a reset is due")}
				}
				return result
			}
			r := s.submit()
			s.is(r, results.RunFailed, "1 bad tray;", "have not been reset since")
			assert.Equal(t, "abcdef failed; abdef failed", s.tried("load"))
		})
	}
}

func TestARemainderThatFindsASwitchClearsTheFirstCulprit(t *testing.T) {
	onSixTrays(t, "isolate: true", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			result := witnessing(node, false)
			if node == j.nodes[0] {
				result.Witness.Causes = cause.List{cause.New(cause.NVLinkFarEnd, "Xid 149").At(cause.Part{Kind: cause.NVLink, ID: "0/5"})}
			}
			return result
		}
		r := s.submit()
		s.is(r, results.RunFailed, "1 switch fault")
		assert.Empty(t, r.BadNodes)
		assert.Equal(t, "abcdef failed; bcdef failed", s.tried("load"))
	})
}

func TestTheReportsOfAGangThatWentOn(t *testing.T) {
	onSixTrays(t, "parser: nccl", func(s *stage) {
		s.changeNode("f", func(n *corev1.Node) { n.Spec.Unschedulable = true })
		s.act = func(_ job, node string) *agent.Result { return measured(witnessing(node, node == "c" || node == "d")) }
		r := s.submit()

		s.is(r, results.RunFailed, "rack r was proven at 3 of 6 trays, without c, d, f", "load, rack r (c, d): ")
		junit := s.exported(r, export.JUnit)
		assert.Regexp(t, `name="load on rack r"[^>]*>\s*<failure`, junit, "the case that tools track from night to night")
		assert.Contains(t, junit, `name="load on rack r, without c, d"`)
		assert.Contains(t, junit, "load, attempt 1, on a", "the launcher's log has the tool's output")
	})
}
