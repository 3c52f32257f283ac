//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestParametersNarrowARun(t *testing.T) {
	s := shared(t)
	s.install(`
checks:
  - {name: wanted, scope: node, command: [act, fail-on, node1]}
  - {name: unwanted, scope: node, command: [act, fail]}`)
	wrong, r := s.submit("-p", "racks=nonsense"), s.submit("-p", "checks=wanted", "-p", "nodes=node2").finish()

	wrong.finish().is(results.RunError, "nonsense")
	assert.Empty(t, wrong.runners(plan.RoleCheck))

	r.is(results.RunPassed, "partial")
	if assert.Len(t, r.report.Findings, 1) {
		assert.Equal(t, []string{"node2"}, r.found("wanted", "node2", results.Passed).Nodes)
	}
	metrics := controllerMetrics(t)
	assert.Contains(t, metrics, `seatrial_check_attempts_total{check="unwanted",recipe="trial",verdict="unselected"}`)
	assert.Contains(t, metrics, `seatrial_runs_total{recipe="trial",verdict="partial"}`)
	s.leavesNothing()
}
