//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestWorkloadThatNeverStarts(t *testing.T) {
	s := shared(t)
	// Only node1 has a widget, so a gang that wants one on each node is half placed.
	command(t, "kubectl", "patch", "node", "node1", "--subresource=status", "--type=merge",
		"--patch", `{"status": {"capacity": {"lab.test/widget": "9"}, "allocatable": {"lab.test/widget": "9"}}}`)
	s.install(onOneRack + withTeardown + `
checks:
  - {name: too-big, scope: rack, command: [act, pass], startupTimeout: 15s, resources: {requests: {memory: 100Ti}}}
  - {name: no-image, scope: rack, command: [act, pass], startupTimeout: 25s, image: "` + labAddress + `:1/missing:1"}
  - name: no-secret
    scope: rack
    command: [act, pass]
    volumes: [{name: token, secret: {secretName: absent}}]
    volumeMounts: [{name: token, mountPath: /token}]
  - {name: half-placed, use: nccl-all-reduce, startupTimeout: 25s, resources: {limits: {lab.test/widget: 1}}}`)
	r := s.submit().finish()

	r.is(results.RunError)
	r.found("too-big", "node1", results.Error, "15s", "Insufficient memory")
	r.found("no-image", "node1", results.Error, "25s", "missing:1", "pull")
	r.found("half-placed", "node1", results.Error, "25s", "node2", "Insufficient lab.test/widget")
	assert.True(t, r.found("no-secret", "node1", results.Error, "cannot start", `secret "absent" not found`).Causes.Has(cause.ObjectMissing))
	r.tried("no-secret", results.Error)
	var said string
	for _, pod := range r.runners(plan.RoleCheck) {
		said += r.podLog(t.Context(), pod.Name, "main")
	}
	assert.Contains(t, said, "missing:1 is left for its check to pull")
	assert.NotContains(t, said, "pulling "+standinImage, "the nodes list it")
	for _, attempt := range r.attempts("no-secret") {
		assert.Less(t, attempt.Finished.Sub(attempt.Started), 2*time.Minute)
	}
	for _, check := range []string{"too-big", "no-image", "half-placed"} {
		r.tried(check, results.Error, results.Error)
	}
	r.beatKubernetes()
	r.endsCleanly()
}

func TestRankThatDies(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + withTeardown + `
checks:
  - {name: crash, use: nccl-all-reduce, gpusPerNode: 2, env: {STANDIN_FAULTS: crash@node2}}
  - {name: oom, use: nccl-all-reduce, gpusPerNode: 2, env: {STANDIN_FAULTS: oom@node2}, resources: {limits: {memory: 256Mi}}}
  - {name: exit, scope: rack, command: [sh, -c, 'act fail-on node2 && act wait']}`)
	r := s.submit().finish()

	r.is(results.RunFailed)
	r.found("oom", "node2", results.Failed, "OOM")
	for check, lastLine := range map[string]string{"crash": "about to crash", "oom": "about to fill the memory", "exit": "exit is broken"} {
		assert.Equal(t, []string{"node2"}, r.found(check, "node2", results.Failed, "node2").Suspects, check)
		r.tried(check, results.Failed)
		r.kept(check, lastLine)
	}
	for _, attempt := range r.attempts() {
		assert.Less(t, attempt.Finished.Sub(attempt.Started), time.Minute, "%s did not stop promptly", attempt.Step)
	}
	r.endsCleanly()
}

func TestPodDeletedMidCheck(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + withTeardown + `
checks:
  - {name: workload-deleted, scope: node, command: [act, wait-once]}
  - {name: runner-deleted, scope: node, command: [act, wait-once]}
  - {name: runner-killed, scope: node, command: [act, wait-once]}`)
	r := s.submit()
	pods := cluster.kube.CoreV1().Pods(s.namespace)
	r.awaitWaiting("workload-deleted")
	require.NoError(t, pods.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: labelCheck + "=workload-deleted,!" + labelWorkflow}))
	require.NoError(t, pods.Delete(t.Context(), r.awaitWaiting("runner-deleted"), metav1.DeleteOptions{}))
	require.NoError(t, pods.Delete(t.Context(), r.awaitWaiting("runner-killed"), *metav1.NewDeleteOptions(0)))
	r.finish()

	r.is(results.RunPassed, "flaky")
	for _, check := range []string{"workload-deleted", "runner-deleted", "runner-killed"} {
		r.tried(check, results.Error, results.Passed)
		assert.True(t, r.found(check, "node1", results.Passed).Flaky, check)
		r.kept(check, check+" is waiting", check+" is done")
	}
	r.endsCleanly()
}

func TestASidecarEndsBeforeTheNextCheck(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + `
checks:
  - name: first
    scope: node
    command: [sh, -c, 'until [ -e /faults/busy ]; do sleep 1; done']
    initContainers:
      - name: daemon
        image: ` + standinImage + `
        restartPolicy: Always
        volumeMounts: [{name: faults, mountPath: /faults}]
        command: [sh, -c, 'trap "sleep 20; rm /faults/busy; exit" TERM; touch /faults/busy; while :; do sleep 1; done']
  - {name: second, scope: node, command: [test, "!", -e, /faults/busy]}`)
	r := s.submit().finish()

	r.is(results.RunPassed)
	r.tried("second", results.Passed)
	s.leavesNothing()
}

func TestHugeAndBinaryOutput(t *testing.T) {
	s := shared(t)
	s.install(onOneNode+withTeardown+`
checks:
  - name: flood
    scope: node
    command: [sh, -c, 'act wait; yes $(seq 300) | head -c 150000000; head -c 50000000 /dev/zero | tr "\0" x; echo; echo flood has ended']
  - name: noise
    scope: node
    command: [sh, -c, 'head -c 200000 /dev/urandom; printf "\n\033[31m\377\000"; act fail']`,
		inRole(plan.RoleCheck, func(template *wfv1.Template) {
			// Past this, the kernel kills the runner and the attempt is an error.
			template.PodSpecPatch = "containers: [{name: main, resources: {limits: {memory: 128Mi}}}]"
		}))
	r := s.submit()
	// Otherwise the kubelet could rotate the head away before the runner has begun to read.
	r.awaitWaiting("flood")
	s.open()
	r.finish()

	r.is(results.RunFailed)
	r.tried("flood", results.Passed)
	for _, line := range []string{"flood is waiting", "cut", "flood has ended"} {
		assert.True(t, strings.Contains(r.output("flood"), line), "the stored log lacks %q", line) // Contains would print megabytes
	}
	r.tried("noise", results.Failed)
	r.kept("noise", "noise is broken")
	r.shows("noise")
	r.endsCleanly()
}
