package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const withEnvironment = `
setup: [{name: build, image: "tools:1", command: [x], retries: 1}]
teardown: [{name: destroy, image: "tools:1", command: [x]}]`

func failing(step string) func(job, string) *agent.Result {
	return func(j job, node string) *agent.Result { return failIf(j.step == step, node) }
}

func TestTeardownFollowsASetupThatFailed(t *testing.T) {
	staged(t, onOneNode+smoke+withEnvironment, func(s *stage) {
		s.act = failing("build")
		s.is(s.submit(), results.RunFailed, "smoke: not reached")
		assert.Equal(s.t, "failed; failed", s.tried("build"))
		assert.Equal(s.t, "passed", s.tried("destroy"))

		s.act = pass
		s.is(s.retry(), results.RunPassed)
		assert.Equal(s.t, "passed; passed", s.tried("destroy"), "setup began again, so there is more to remove")
	})
}

func TestRetryCannotGoOnAfterTeardown(t *testing.T) {
	staged(t, onOneNode+smoke+withEnvironment, func(s *stage) {
		s.act = failing("smoke")
		s.is(s.submit(), results.RunFailed)
		s.act = pass
		s.is(s.retry(), results.RunFailed, "argo submit")
		assert.Contains(s.t, s.endings["smoke r1"].message, "start a new run: argo submit")
		assert.Equal(s.t, "n1 failed", s.tried("smoke"))
	})
}

func TestEachTeardownAnswersForOneRun(t *testing.T) {
	staged(t, onOneNode+smoke+withEnvironment, func(s *stage) {
		s.is(s.submit(plan.EnvKeepEnvironment, "true"), results.RunPassed, "still standing")
		s.act = failing("destroy")
		s.is(s.submit(), results.RunFailed, "may have leaked", "--entrypoint teardown-only")

		var removed []string
		s.act = func(j job, _ string) *agent.Result {
			removed = append(removed, j.env("SEATRIAL_RUN"))
			return &agent.Result{}
		}
		for _, want := range [][]bool{{true, false}, {false, false}} {
			s.is(s.submit(plan.EnvTeardownOnly, "true"), results.RunPassed)
			headers, err := s.store.Headers(s.t.Context(), nil)
			require.NoError(s.t, err)
			assert.Equal(s.t, want, []bool{headers[0].Leaked(), headers[1].Leaked()})
		}
		assert.Equal(s.t, []string{"trial-2", "trial-1"}, removed)
		assert.Equal(s.t, plan.OutcomeTeardownOnly, s.endings["verdict"].outcome)
	})
}

func TestWrongParametersAreRefusedBeforeSetup(t *testing.T) {
	staged(t, smoke+withEnvironment, func(s *stage) {
		for _, variable := range []string{plan.EnvChecks, plan.EnvKeepEnvironment} {
			s.is(s.submit(variable, "nonsense"), results.RunError, "nonsense")
			assert.Empty(s.t, s.stored().Attempts)
		}
		s.is(s.submit(plan.EnvRacks, "nonsense"), results.RunError, "nonsense")
		assert.Empty(s.t, s.tried("smoke"))
	})
}

func TestEachRunFindsItsOwnNodes(t *testing.T) {
	staged(t, "\ntarget: {nodeSelector: {nvidia.com/gpu.clique: r9}}"+smoke, func(s *stage) {
		s.is(s.submit(), results.RunError, "the target matches no node")
		s.addNode("n9", "r9")
		s.is(s.submit(), results.RunPassed, "1 of 1 node tested")

		s.plan.Outline.Hardware.GPUIsSet = false
		s.changeNode("n9", func(n *corev1.Node) { n.Labels["nvidia.com/gpu.product"] = "NVIDIA-GB200" })
		s.is(s.submit(), results.RunError, "no longer matches", "gb200")
		assert.Empty(s.t, s.stored().Attempts)
	})
}

func TestANICIsRequestedUnlessThereAreTwoToChooseFrom(t *testing.T) {
	staged(t, onOneNode+smoke, func(s *stage) {
		var requests corev1.ResourceList
		s.meanwhile = func(j job) { requests = j.pod.Containers[0].Resources.Requests }
		s.is(s.submit(), results.RunPassed)
		assert.Equal(s.t, "4", new(requests["rdma/ib"]).String())

		s.changeNode("n1", func(n *corev1.Node) { n.Status.Allocatable["rdma/roce"] = resource.MustParse("4") })
		s.is(s.submit(), results.RunPassed, "rdma/ib, rdma/roce", "set nicResource")
		assert.NotContains(s.t, requests, corev1.ResourceName("rdma/ib"))
		events, err := s.api.CoreV1().Events(fakeapi.Namespace).List(s.t.Context(), metav1.ListOptions{})
		require.NoError(s.t, err)
		assert.Contains(s.t, events.Items[len(events.Items)-1].Message, "rdma/ib, rdma/roce")
	})
}

func TestCaptureFindsASwappedTray(t *testing.T) {
	staged(t, onOneRack+smoke, func(s *stage) {
		s.meanwhile = func(j job) {
			s.changeNode(j.nodes[0], func(n *corev1.Node) { n.Status.NodeInfo.SystemUUID = map[string]string{"n2": "new"}[n.Name] })
		}
		s.is(s.submit(), results.RunError, "(n2): the node was replaced under the same name, so its earlier pass does not count")
		assert.Contains(s.t, s.output(), "node n2: Ready=True")
	})
}

func TestDriftFromABaselineFailsTheRun(t *testing.T) {
	staged(t, onOneRack+"\nchecks: [{name: nccl, scope: rack, parser: metrics, command: [x]}]", func(s *stage) {
		speed := 900.0
		s.act = func(job, string) *agent.Result {
			return &agent.Result{Evidence: &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": speed}}}
		}
		require.NoError(s.t, s.store.Pin(s.t.Context(), s.submit().Digest()))
		speed = 830
		s.is(s.submit(), results.RunPassed, "Outliers (warnings)", "below baseline trial-1")
		speed = 800
		slow := s.submit()
		s.is(slow, results.RunFailed, "below baseline trial-1", "argo submit")
		assert.NotRegexp(s.t, "argo retry|Problems", slow.Text())
	})
}

func TestLabelsAreSetBeforeAGreenVerdictIsStored(t *testing.T) {
	staged(t, onOneRack+`
failOnFlaky: true
results: {labelNodes: true}
checks: [{name: smoke, scope: node, retryOn: [error, failed], command: [x]}]`, func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return failIf(node == "n1" && j.attempt == 1, node) }
		s.is(s.submit(), results.RunError, "failOnFlaky")
		assert.Equal(s.t, []string{"flaky", "passed"}, []string{s.node("n1").Labels["seatrial.dev/trial"], s.node("n2").Labels["seatrial.dev/trial"]})

		s.act = pass
		s.api.Typed.PrependReactor("patch", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
			s.kill()
			return false, nil, nil
		})
		s.is(s.submit(), results.RunUnfinished)
	})
}

func TestOnlyRunsWhoseWorkflowsAreGoneArePruned(t *testing.T) {
	staged(t, onOneNode+smoke+"\nresults: {keepRuns: 1}", func(s *stage) {
		s.submit()
		s.submit()
		require.NoError(s.t, s.api.Untyped.Tracker().Delete(workflows, fakeapi.Namespace, "trial-2"))
		s.submit()
		headers, err := s.store.Headers(s.t.Context(), nil)
		require.NoError(s.t, err)
		require.Len(s.t, headers, 2)
		assert.Equal(s.t, "trial-1", headers[0].Name)
	})
}
