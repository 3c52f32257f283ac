//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestTargetMatchesNoNode(t *testing.T) {
	s := shared(t)
	s.install(onePassingCheck + withTeardown + "\ntarget: {nodeSelector: {lab.test/no-such: node}}")
	r := s.submit().finish()

	r.is(results.RunError, "no node")
	r.found("smoke", results.NoNode, results.NotEvaluated)
	r.endsCleanly()
}

func TestEveryCheckSkippedOrFilteredOut(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + withTeardown + `
checks:
  - {name: skipped, scope: node, command: [act, pass], skip: not on this site}
  - {name: filtered, scope: node, command: [act, pass]}`)
	r := s.submit("-p", "checks=skipped").finish()

	r.is(results.RunError, "no check passed")
	r.found("skipped", results.NoNode, results.Skipped, "not on this site")
	assert.Empty(t, r.output("skipped")+r.output("filtered"))
	assert.Contains(t, controllerMetrics(t), `seatrial_check_attempts_total{check="skipped",recipe="trial",verdict="skipped"}`)
	r.endsCleanly()
}

func TestParametersNarrowARun(t *testing.T) {
	s := shared(t)
	s.install(`
checks:
  - {name: wanted, scope: node, command: [act, fail-on, node1]}
  - {name: unwanted, scope: node, command: [act, fail]}`)
	r := s.submit("-p", "checks=wanted", "-p", "nodes=node2").finish()

	r.is(results.RunPassed, "partial")
	if assert.Len(t, r.report.Findings, 1) {
		assert.Equal(t, []string{"node2"}, r.found("wanted", "node2", results.Passed).Nodes)
	}
	metrics := controllerMetrics(t)
	assert.Contains(t, metrics, `seatrial_check_attempts_total{check="unwanted",recipe="trial",verdict="unselected"}`)
	assert.Contains(t, metrics, `seatrial_runs_total{recipe="trial",verdict="partial"}`)
	s.leavesNothing()
}

func TestWrongParametersAreRefused(t *testing.T) {
	t.Parallel()
	for _, parameter := range []string{"checks", "racks", "keep-environment"} {
		t.Run(parameter, func(t *testing.T) {
			s := shared(t)
			s.install(onePassingCheck)
			r := s.submit("-p", parameter+"=nonsense").finish()

			r.is(results.RunError, "nonsense")
			assert.Empty(t, r.runners(plan.RoleCheck))
		})
	}
}
