//go:build e2e

package e2e

import (
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestParametersNarrowARun(t *testing.T) {
	s := shared(t)
	s.install(`
checks:
  - {name: gate, scope: once, command: [act, fail]}
  - {name: wanted, scope: node, command: [act, fail-on, node1], needs: [gate]}
  - {name: wanted-not, scope: node, command: [act, fail]}
  - {name: elsewhere, scope: node, command: [act, fail], skip: not on this site}
  - {name: across, scope: fleet, command: [act, fail]}`)
	wrong, r := s.submit("-p", "checks=wanted", "-p", "nodes=nod2"), s.submit("-p", "checks= wanted,\nelsewhere", "-p", "nodes=node2").finish()

	r.is(results.RunPassed, "partial")
	assert.Equal(t, []string{"node2"}, r.found("wanted", "node2", results.Passed).Nodes)
	assert.Len(t, r.runners(plan.RoleCheck), 1)
	const unselected = "not selected by the parameter checks"
	for check, why := range map[string]string{"gate": unselected, "wanted-not": unselected, "across": unselected, "elsewhere": "not on this site"} {
		node := r.node("check-" + check)
		assert.Equal(t, wfv1.NodeSkipped, node.Phase, check)
		assert.Equal(t, why, node.Message, check)
	}
	assert.Equal(t, "rack", r.node("1: rack of node2").TemplateName)
	summary := (&wfv1.Arguments{Parameters: r.node("verdict").Outputs.Parameters}).GetParameterByName("summary")
	assert.Equal(t, r.report.Text(), summary.GetValue()+"\n", "with no artifact repository, the outputs hold the report")
	assert.Contains(t, controllerMetrics(t), `seatrial_runs_total{recipe="trial",verdict="partial"}`)

	wrong.finish().is(results.RunError, "the nearest to nod2: node2")
	assert.Contains(t, wrong.workflow.Status.Message, "the nearest to nod2: node2")
	assert.Empty(t, wrong.report.Commands)
	s.leavesNothing()
}

// node finds a circle of Argo's graph by the name that it shows.
func (r *run) node(name string) *wfv1.NodeStatus {
	r.t.Helper()
	node := r.workflow.Status.Nodes.FindByDisplayName(name)
	require.NotNil(r.t, node, "the graph shows no %s", name)
	return node
}
