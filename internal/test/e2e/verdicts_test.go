//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

// killRunner reaches the process itself: deleting its pod would give it a moment to report.
func (s *scenario) killRunner(pod string) { s.signalRunner(pod, "KILL") }

func (s *scenario) signalRunner(pod, signal string) {
	s.t.Helper()
	command(s.t, "kubectl", "debug", "--namespace", s.namespace, pod, "--profile=restricted", "--target=main", "--image="+standinImage,
		"--", "killall", "-"+signal, "seatrial-runner")
}

func TestARackCheckFailsWhileItsRunnerIsDead(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + `
checks: [{name: marginal, scope: rack, command: [sh, -c, 'act wait-once; [ $SEATRIAL_NODE = node1 ] || act fail-once']}]`)
	r := s.submit()
	runner := r.awaitWaitingOn(2, "marginal")
	// Argo takes the runner for alive, and so starts no other, until the gang has failed.
	s.signalRunner(runner, "STOP")
	await(t, patience, func() error {
		pod, err := cluster.kube.CoreV1().Pods(s.namespace).Get(t.Context(), runner, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(pod.Status.EphemeralContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }) {
			return errors.New("the runner is not stopped")
		}
		return err
	})
	s.open()
	command(t, "kubectl", "wait", "--namespace", s.namespace, "--for=condition=Failed", "--timeout=5m", "job", "--selector", labelCheck+"=marginal")
	s.killRunner(runner)
	r.finish()

	r.is(results.RunFailed)
	assert.Equal(t, []string{"node2"}, r.found("marginal", "node2", results.Failed, "marginal is broken").Suspects)
	r.tried("marginal", results.Failed)
	assert.True(t, r.attempts("marginal")[0].Finished.IsZero(), "the runner had time to report")
	r.kept("marginal", "marginal is broken")
	s.leavesNothing()
}

func TestSetUpProblemsMakeNoNodeBad(t *testing.T) {
	s := shared(t)
	limits := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")}}
	_, err := cluster.kube.CoreV1().LimitRanges(s.namespace).Create(t.Context(),
		&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "defaults"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{limits}}}, metav1.CreateOptions{})
	require.NoError(t, err)
	s.install(onOneRack + `
runner: {resources: {limits: {memory: 256Mi}}}
checks:
  - {name: typo, scope: node, retries: 0, command: [sh, -c, nvidai-smi]}
  - {name: hungry, scope: node, retries: 0, command: [dd, if=/dev/zero, of=/dev/null, bs=400M, count=1]}`)
	r := s.submit().finish()

	r.is(results.RunError, "nvidai-smi: not found", "256Mi", "\n  Do: ")
	assert.Equal(t, []cause.Code{cause.NotStarted}, r.found("typo", "node1", results.Error).Causes.Codes())
	assert.Equal(t, []cause.Code{cause.MemoryLimit}, r.found("hungry", "node2", results.Error).Causes.Codes())
	assert.Empty(t, r.report.BadNodes)
}

func TestARetryStrategyInArgosDefaultsIsRefused(t *testing.T) {
	s := alone(t)
	s.configureArgo(map[string]string{"workflowDefaults": "spec:\n  retryStrategy: {limit: 1}"})
	s.install(onOneNode + "\nchecks: [{name: marginal, scope: node, command: [act, fail-once]}]")
	r := s.submit().finish()

	assert.Equal(t, results.RunError, r.report.Verdict)
	assert.False(t, r.workflow.Status.Successful())
	assert.Contains(t, r.report.Text(), "workflowDefaults")
	assert.Empty(t, r.attempts())
}
