package runner

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

// onSixTrays stages a rack of a to f, with a check load and one that needs it.
func onSixTrays(t *testing.T, settings string, test func(*stage)) {
	t.Helper()
	staged(t, "\ntarget: {nodes: [a, b, c, d, e, f]}\nchecks:\n  - {name: load, scope: rack, command: [load], "+settings+"}\n"+
		"  - {name: after, scope: rack, needs: [load], command: [load]}", func(s *stage) {
		for _, name := range "abcdef" {
			s.addNode(string(name), "r")
		}
		test(s)
	})
}

// standings spells out the nodes that did not pass.
func standings(r *report.Report) string {
	var words []string
	for _, node := range r.Nodes {
		if node.Verdict != results.NodePassed {
			words = append(words, node.Name+" "+string(node.Verdict))
		}
	}
	return strings.Join(words, ", ")
}

// crashing ends every pod of a gang with the crash of its first bad node.
func crashing(bad ...string) func(job, string) *agent.Result {
	return func(j job, node string) *agent.Result {
		at := slices.IndexFunc(j.nodes, func(name string) bool { return slices.Contains(bad, name) })
		if at < 0 {
			return &agent.Result{}
		}
		result := failIf(node == j.nodes[at], node)
		result.First = failIf(true, j.nodes[at]).Own
		return result
	}
}

func unschedulable(pod *corev1.Pod) {
	pod.Spec.NodeName = ""
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no node fits"}}
}

// holding keeps one node's pod from starting, and its gang waiting for it.
func (s *stage) holding(stuck string, hold func(*corev1.Pod)) {
	s.hold = func(pod *corev1.Pod) bool {
		held := pod.Spec.NodeName == stuck
		if held {
			hold(pod)
		}
		return held
	}
	act := s.act
	s.act = func(j job, node string) *agent.Result {
		if s.hold != nil && slices.Contains(j.nodes, stuck) {
			return nil
		}
		return act(j, node)
	}
}

func TestARackGoesOnWithoutItsCulprits(t *testing.T) {
	for _, bad := range [][]string{{"c"}, {"c", "d"}} {
		onSixTrays(t, "isolate: true", func(s *stage) {
			s.act = crashing(bad...)
			rest := strings.Join(slices.DeleteFunc(strings.Split("abcdef", ""), func(n string) bool { return slices.Contains(bad, n) }), "")
			var r *report.Report
			s.within(func() { r = s.submit() })

			s.is(r, results.RunFailed, fmt.Sprintf("load, after: rack r was proven at %d of 6 nodes, without %s", len(rest), strings.Join(bad, ", ")), "Retry runs these checks")
			assert.Equal(t, strings.Join(bad, " failed, ")+" failed", standings(r))
			assert.Equal(t, "abcdef failed; "+rest+" passed", s.tried("load"))
			assert.Contains(t, s.tried("after"), rest+" passed")
			assert.NotContains(t, r.Text(), "then passed", "the others have not failed")

			s.is(s.retry(), results.RunFailed, "was proven at")
			s.act = pass
			r = s.retry()
			s.is(r, results.RunPassed, "failed, then passed")
			assert.NotContains(t, r.Text(), "was proven at")
			assert.True(t, strings.HasSuffix(s.tried("load"), "; abcdef passed") && strings.HasSuffix(s.tried("after"), "; abcdef passed"))
		})
	}
}

func TestACulpritsCrashIsToldOnceAndASlowOneIsRetestedInItsRack(t *testing.T) {
	onSixTrays(t, "isolate: true, parser: nccl", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			result := crashing("a")(j, node)
			if result.First != nil {
				result.First.Detail = fmt.Sprint("it broke among ", j.nodes)
				return result
			}
			speed := map[bool]float64{true: 90, false: 900}[slices.Contains(j.nodes, "c")]
			result.Evidence = &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": speed}}
			return result
		}
		r := s.submit()

		assert.Len(t, r.BadNodes[0].Causes, 1, r.Text())
		leads, _ := r.Leads()
		assert.Contains(t, leads[1].Text(), "busBandwidthGBps is 90")
		assert.Contains(t, leads[1].Then[0], "-p racks=r", r.Text())
	})
}

func TestOneFaultThatHidesAnotherCostsTwoTrays(t *testing.T) {
	onSixTrays(t, "isolate: true", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			if slices.Contains(j.nodes, "e") {
				return witnessing(node, node == "e")
			}
			return crashing("b")(j, node)
		}
		r := s.submit()

		assert.Equal(t, "b failed, e failed", standings(r))
		assert.Equal(t, "abcdef failed; abcdf failed; acdf passed", s.tried("load"))
		assert.Equal(t, [][]cause.Code{{cause.Crashed}, {cause.GPUMemoryErrors}}, [][]cause.Code{r.BadNodes[0].Causes.Codes(), r.BadNodes[1].Causes.Codes()})
	})
}

func TestAGangGoesOnOnlyIfThatProvesSomething(t *testing.T) {
	for settings, want := range map[string]string{
		"isolate: false":                          "abcdef failed",
		"isolate: true, minNodes: 6":              "abcdef failed",
		"isolate: true, retryOn: [error, failed]": "abcdef failed; abcdef failed; abdef passed",
	} {
		onSixTrays(t, settings, func(s *stage) {
			s.act = crashing("c")
			s.is(s.submit(), results.RunFailed)
			assert.Equal(t, want, s.tried("load"), settings)
		})
	}
}

func TestAGangThatLosesTrayAfterTrayStops(t *testing.T) {
	onSixTrays(t, "minNodes: 1", func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return witnessing(node, node == j.nodes[0]) }
		s.submit()
		assert.Equal(t, "abcdef failed; bcdef failed; cdef failed; def failed", s.tried("load"))
	})
}

func TestArgosRetryGoesOnWithoutTheCulprit(t *testing.T) {
	for name, disturb := range map[string]func(*stage, *agent.Result){
		"an eviction":     func(_ *stage, result *agent.Result) { evict("a", result) },
		"a killed runner": func(s *stage, _ *agent.Result) { s.kill() },
	} {
		t.Run(name, func(t *testing.T) {
			onSixTrays(t, "retries: 1", func(s *stage) {
				s.act = func(j job, node string) *agent.Result {
					result := witnessing(node, node == "c")
					if j.step == "load" && j.attempt == 2 && node == "a" {
						disturb(s, result)
					}
					return result
				}
				assert.Equal(t, "c failed", standings(s.submit()))
				assert.Equal(t, "abcdef failed; abdef error; abdef passed", s.tried("load"))
			})
		})
	}
}

func TestABurnInGoesOnFromWhereItsCulpritFailed(t *testing.T) {
	onSixTrays(t, "parser: nccl, startupTimeout: 8h, timeout: 7h, duration: 48h", func(s *stage) {
		var rounds atomic.Int32
		s.act = func(j job, node string) *agent.Result {
			if j.step == "load" && node == "a" {
				rounds.Add(1)
				time.Sleep(6 * time.Hour)
			}
			result := witnessing(node, node == "c" && rounds.Load() == 6)
			result.Seconds, result.Evidence = 6*3600, &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": 900}}
			return result
		}
		s.within(func() { assert.Equal(t, "c failed", standings(s.submit())) })
		assert.Equal(t, "abcdef failed; abdef passed", s.tried("load"))
		assert.EqualValues(t, 9, rounds.Load(), "five before the failure, and three after it")
	})
}

func TestTheFleetGoesOnWithoutARackThatFailsBesideOthers(t *testing.T) {
	staged(t, "\nchecks: [{name: load, scope: fleet, isolate: true, command: [load]}]", func(s *stage) {
		for i := range 4 {
			s.addNode(fmt.Sprint("n", i+5), fmt.Sprint("r", i/2+3))
		}
		s.act = crashing("n3")
		r := s.submit()

		s.is(r, results.RunFailed, "the fleet was proven at 6 of 8 nodes, without n3, n4")
		assert.Equal(t, "n3 suspect, n4 inconclusive", standings(r))
	})
}

func TestAGangGoesOnWithoutATrayThatCannotStart(t *testing.T) {
	taint := func(key string) func(*stage) {
		return func(s *stage) {
			s.changeNode("c", func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} })
		}
	}
	const once, twice = "abcdef error; abdef passed", "abcdef error; abcdef error; abdef passed"
	for name, c := range map[string]struct {
		prepare     func(*stage)
		hold        func(*corev1.Pod)
		says, tried string
		within      time.Duration
	}{
		"a taint":             {taint("repair"), unschedulable, "cannot start on c: the taint repair:NoSchedule is not tolerated", once, time.Minute},
		"a taint that passes": {taint("node.cilium.io/agent-not-ready"), unschedulable, "startupTimeout of 10m on c", once, 11 * time.Minute},
		"a taint that admission tolerates": {taint("repair"), func(p *corev1.Pod) {
			unschedulable(p)
			p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: "repair"})
		}, "startupTimeout of 10m on c: Unschedulable: no node fits", once, 11 * time.Minute},
		"a failed pull": {nil, func(p *corev1.Pod) { waitFor(p, "ErrImagePull", noImage) }, "cannot start on c: ErrImagePull", once, 70 * time.Second},
		"a GPU that the kubelet has lost": {nil, func(p *corev1.Pod) {
			p.Status.Phase, p.Status.Reason = corev1.PodFailed, "UnexpectedAdmissionError"
		}, "on c: the kubelet ended its pod: UnexpectedAdmissionError", twice, time.Minute},
		"a GPU that the runtime has lost": {nil, func(p *corev1.Pod) {
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: corev1.ContainerState{
				Terminated: &corev1.ContainerStateTerminated{ExitCode: 128, Reason: "StartError", Message: "nvidia-container-cli: device error"},
			}}}
		}, "nvidia-container-cli: device error", twice, 3 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			onSixTrays(t, "retries: 1", func(s *stage) {
				if c.prepare != nil {
					c.prepare(s)
				}
				s.holding("c", c.hold)
				r := s.submit()

				s.is(r, results.RunError, c.says, "load, after: rack r was proven at 5 of 6 nodes, without c")
				assert.Equal(t, "c error", standings(r))
				assert.Equal(t, c.tried, s.tried("load"))
				took, _, _ := s.waited("load")
				assert.LessOrEqual(t, took, c.within)

				s.hold = nil
				s.is(s.retry(), results.RunPassed)
			})
		})
	}
}

func TestAGangThatWouldBeTooSmallIsRetriedWhole(t *testing.T) {
	onSixTrays(t, "minNodes: 6", func(s *stage) {
		s.holding("c", unschedulable)
		s.is(s.submit(), results.RunError)
		assert.Equal(t, "abcdef error; abcdef error", s.tried("load"))
	})
}

func TestPodsThatWaitForTheirWholeDomainAreNotDropped(t *testing.T) {
	onSixTrays(t, "retries: 0", func(s *stage) {
		var first string
		s.hold = func(pod *corev1.Pod) bool {
			if first == "" {
				first = pod.Spec.Subdomain
			}
			if pod.Spec.NodeName == "c" {
				unschedulable(pod)
			}
			return pod.Spec.Subdomain == first
		}
		assert.Equal(t, "c error", standings(s.submit()))
	})
}
