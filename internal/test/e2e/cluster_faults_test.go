//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/results"
)

// runnersOnNode1 keeps Argo's pods off the nodes that a scenario breaks.
const runnersOnNode1 = "\nrunner: {nodeSelector: {kubernetes.io/hostname: node1}}"

func TestNodeLosesPower(t *testing.T) {
	s := alone(t)
	s.headroom = shortHeadroom
	s.install(runnersOnNode1 + withTeardown + `
target: {nodes: [node3, node4]}
checks:
  - {name: burn-in, scope: node, command: [act, wait], timeout: 3m, startupTimeout: 20s}`)
	r := s.submit()
	r.awaitWaitingOn(2, "burn-in")
	t.Cleanup(func() { lab(t, "power-on", "4") })
	lab(t, "power-off", "4")
	s.openOn("node3")
	r.finish()

	r.is(results.RunError, "node4")
	r.found("burn-in", "node3", results.Passed)
	for _, finding := range r.report.Findings {
		if finding.Verdict.Red() {
			assert.Equal(t, []string{"node4"}, finding.Nodes)
		}
	}
	assert.Contains(t, r.output("burn-in", "node4"), "burn-in is waiting")
	r.beatKubernetes()
	r.endsCleanly()
}

func TestControlPlaneOutage(t *testing.T) {
	s := alone(t)
	s.install(onOneNode + withTeardown + `
checks:
  - {name: ends-unseen, scope: node, command: [act, take, "10"]}
  - {name: outlasts-argo, scope: node, command: [act, wait]}`)
	r := s.submit()
	r.awaitWaiting("ends-unseen")
	lab(t, "api-away", "20")
	r.awaitWaiting("outlasts-argo")
	lab(t, "restart-controller")
	s.open()
	r.finish()

	r.is(results.RunPassed)
	for _, check := range []string{"ends-unseen", "outlasts-argo"} {
		r.tried(check, results.Passed)
		r.kept(check, check+" is done")
	}
	r.endsCleanly()
}

func TestRetryAfterTraySwap(t *testing.T) {
	s := alone(t)
	s.install(runnersOnNode1 + withTeardown + `
target: {nodes: [node4]}
checks:
  - {name: good, scope: node, command: [act, pass]}
  - {name: bad, scope: node, command: [act, fail-until-open]}`)
	r := s.submit().finish()
	r.is(results.RunFailed)
	r.found("good", "node4", results.Passed)

	lab(t, "swap", "4")
	s.open()
	r.retry()

	// The run holds nothing against the new Node. The tray's record does, since the lab's hardware is the same as before.
	r.is(results.RunFailed, "1 known bad", "argo submit", "racks="+rack2, "bad is broken")
	assert.Empty(t, r.report.BadNodes)
	r.found("bad", "node4", results.NotEvaluated, "the new one is untested")
	r.found("good", "node4", results.NotEvaluated, "does not count")
	r.kept("bad", "bad is broken")
	r.endsCleanly()
}

func TestCordonedNodeIsTestedOnlyOnRequest(t *testing.T) {
	s := alone(t)
	s.install(`
target: {nodes: [node2, node4]}
checks:
  - {name: repaired, scope: node, command: [act, pass]}`)
	t.Cleanup(func() { command(t, "kubectl", "uncordon", "node4") })
	command(t, "kubectl", "cordon", "node4")
	plain, included := s.submit(), s.submit("-p", "nodes=node4", "-p", "include-cordoned=true")

	plain.finish().is(results.RunError, "cordoned", "coverage")
	plain.found("repaired", "node2", results.Passed)
	included.finish().is(results.RunPassed)
	included.found("repaired", "node4", results.Passed)
	s.leavesNothing()
}
