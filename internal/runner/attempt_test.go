package runner

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	onOneNode = "\ntarget: {nodes: [n1]}"
	onOneRack = "\ntarget: {nodes: [n1, n2]}"
	smoke     = "\nchecks: [{name: smoke, scope: node, command: [x]}]"
)

func TestABadTrayDoesNotHideTheOthers(t *testing.T) {
	staged(t, `
checks:
  - {name: first, scope: node, command: [x]}
  - {name: second, scope: node, command: [x], needs: [first]}
  - {name: across, scope: fleet, command: [x]}`, func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return failIf(j.step == "first" && node == "n3", node) }
		s.is(s.submit(), results.RunFailed, "\nn3   rack r2\n  first: it broke", "it needs first")
		assert.Equal(s.t, "n1 passed, n2 passed; n4 passed, n3 not evaluated", s.tried("second"))
		assert.Equal(s.t, "failed: rack r2 (n3): it broke", s.endings["first r2"].message)
		assert.Contains(s.t, s.output(), "first, attempt 1, on n3")

		s.act = pass
		s.is(s.retry(), results.RunPassed, "failed, then passed")
		assert.Equal(s.t, "n1 passed, n2 passed; n3 failed, n4 passed; n3 passed", s.tried("first"))
		assert.Equal(s.t, "n1n2n4 passed, n3 not evaluated; n1n2n3n4 passed", s.tried("across"))
	})
}

func TestEveryRepeatMustPass(t *testing.T) {
	staged(t, onOneNode+"\nchecks: [{name: soak, scope: node, repeat: 3, command: [x]}]", func(s *stage) {
		rounds := 0
		s.act = func(_ job, node string) *agent.Result { rounds++; return failIf(rounds == 2, node) }
		s.is(s.submit(), results.RunFailed, "round 2 of 3")
		assert.Equal(s.t, 2, rounds)
	})
}

// A second attempt would pass on both nodes, and so hide the fault.
func TestAFailureOutlivesItsRunner(t *testing.T) {
	staged(t, onOneRack+smoke, func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			if j.attempt == 1 && node == "n2" {
				return nil
			}
			return failIf(j.attempt == 1, node)
		}
		s.meanwhile = func(j job) {
			if j.attempt == 1 && j.nodes[0] == "n2" {
				s.kill()
			}
		}
		s.is(s.submit(), results.RunFailed)
		assert.Equal(s.t, "n1 failed, n2 error; n2 passed", s.tried("smoke"))
		assert.Contains(s.t, s.output(), "smoke, attempt 1, on n1")
		assert.Contains(s.t, s.output(), "smoke, attempt 1, on n2")
	})
}

func TestAFailureThatCannotBeStoredIsLeftToBeSalvaged(t *testing.T) {
	staged(t, onOneRack+"\nchecks: [{name: gang, scope: rack, command: [x]}]", func(s *stage) {
		var outageEnds time.Time
		s.api.Typed.PrependReactor("*", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return time.Now().Before(outageEnds), nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no token"))
		})
		s.act = func(j job, node string) *agent.Result {
			if j.attempt == 1 && node == "n1" {
				outageEnds = time.Now().Add(30 * time.Second)
			}
			return failIf(j.attempt == 1 && node == "n2", node)
		}
		s.is(s.submit(), results.RunFailed, "n2   rack r1, a suspect only")
		assert.Equal(s.t, "n1n2 failed", s.tried("gang"))
		assert.Contains(s.t, s.output(), "gang, attempt 1, on n2")
	})
}

func TestAStopIsNoFlakeAndErasesNoFailure(t *testing.T) {
	staged(t, onOneNode+`
failOnFlaky: true
checks:
  - {name: bad, scope: node, command: [x]}
  - {name: held, scope: node, command: [x]}`, func(s *stage) {
		hangs := func(j job) bool { return j.step == "held" && j.attempt == 1 || j.step == "bad" && j.attempt == 2 }
		s.act = func(j job, node string) *agent.Result {
			if hangs(j) {
				return nil
			}
			return failIf(j.attempt == 1, node)
		}
		s.meanwhile = func(j job) {
			if hangs(j) {
				s.stop()
			}
		}
		s.is(s.submit(), results.RunFailed)
		s.is(s.retry(), results.RunFailed, "\nn1   rack", "not tested since: the workflow was stopped")
		last := s.retry()
		s.is(last, results.RunError, "failOnFlaky", "bad, rack r1 (n1): failed, then passed")
		assert.NotContains(s.t, last.Text(), "Flaky\n")
	})
}

func TestATrayThatLosesAGPUInANightlyRunHasFailed(t *testing.T) {
	for _, during := range []string{"first", "last"} {
		staged(t, `
target: {idleOnly: true, minCoverage: 10%}
checks:
  - {name: first, scope: node, command: [x]}
  - {name: last, scope: rack, minNodes: 1, command: [x]}`, func(s *stage) {
			s.meanwhile = func(j job) {
				if j.step == during && slices.Contains(j.nodes, "n2") {
					s.changeNode("n2", func(n *corev1.Node) { n.Status.Allocatable[fleet.GPUResource] = resource.MustParse("3") })
				}
			}
			r := s.submit()
			s.is(r, results.RunFailed, "\nn2   rack", "3 allocatable, 4 needed")
			assert.Len(s.t, r.BadNodes, 1)
			assert.Empty(s.t, r.LeftOut)
		})
	}
}

func TestADevicePluginMayRestart(t *testing.T) {
	for _, name := range []corev1.ResourceName{fleet.GPUResource, "rdma/ib"} {
		staged(t, onOneRack+`
checks:
  - {name: first, scope: node, command: [x]}
  - {name: last, scope: node, command: [x]}`, func(s *stage) {
			s.meanwhile = func(j job) {
				if j.step == "first" && j.nodes[0] == "n2" {
					s.changeNode("n2", func(n *corev1.Node) { n.Status.Allocatable[name] = resource.MustParse("0") })
					time.Sleep(90 * time.Second)
					s.changeNode("n2", func(n *corev1.Node) { n.Status.Allocatable[name] = resource.MustParse("4") })
				}
			}
			s.is(s.submit(), results.RunPassed)
		})
	}
}

func TestGPUsAreGivenBackByFinishBy(t *testing.T) {
	staged(t, `
target: {nodes: [n1, n2], minCoverage: 50%}
schedule: {cron: "0 0 * * *", finishBy: "00:10"}`+smoke, func(s *stage) {
		s.act = func(_ job, node string) *agent.Result { return map[string]*agent.Result{"n1": {}}[node] }
		due := time.Now().Add(10 * time.Minute) // the fake clock starts at midnight
		s.is(s.submit(), results.RunPassed, "1 of 2 nodes tested", "n2: smoke: the GPUs were due back")
		assert.WithinRange(s.t, s.stored().Attempts[0].Finished, due.Add(-time.Minute), due)
	})
}

func TestAFleetFailureIsIsolatedToARack(t *testing.T) {
	staged(t, `
target: {rackLabel: kubernetes.io/hostname}
checks: [{name: across, scope: fleet, isolate: true, command: [x]}]`, func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return failIf(slices.Contains(j.nodes, "n2"), node) }
		r := s.submit()
		s.is(r, results.RunFailed, "rack n2 failed beside a proven partner", "n2   rack n2, a suspect only")
		assert.Len(s.t, r.BadNodes, 1)
	})
}

func TestAStepThatProvesNothingSaysSo(t *testing.T) {
	staged(t, onOneNode+`
checks:
  - {name: api, scope: once, command: [x]}
  - {name: skipped, scope: node, command: [x], skip: not on this site}
  - {name: filtered, scope: node, command: [x]}`, func(s *stage) {
		s.is(s.submit(plan.EnvChecks, "skipped"), results.RunError, "no check passed", "not on this site")
		assert.Equal(s.t, plan.OutcomeSkipped, s.endings["skipped r1"].outcome)
		assert.Equal(s.t, plan.OutcomeSkipped, s.endings["filtered r1"].outcome)
		assert.Empty(s.t, s.stored().Attempts)

		s.is(s.submit(plan.EnvChecks, "api,skipped"), results.RunError, "no check ran on the nodes", "0 of 1 node tested")
		s.is(s.submit(plan.EnvChecks, "filtered"), results.RunPassed)
		assert.Equal(s.t, plan.OutcomePartial, s.endings["verdict"].outcome)
	})
}
