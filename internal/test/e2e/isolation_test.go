//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/results"
)

// The two runs share the time for which the lab is one rack of four with a cordoned tray.
func TestBadTrayIsNamedAndRetestedWithAPartner(t *testing.T) {
	s := alone(t)
	t.Cleanup(func() {
		lab(t, "move", "3", rack2)
		lab(t, "move", "4", rack2)
		command(t, "kubectl", "uncordon", "node4")
	})
	lab(t, "move", "3", rack1)
	lab(t, "move", "4", rack1)
	command(t, "kubectl", "cordon", "node4")
	s.upgradeChart("--set", "idleOnly=true")

	s.install(`
target: {includeCordoned: true, partners: 1}
checks:
  - {use: nccl-all-reduce, gpusPerNode: 1, isolate: true, expect: [busBandwidthGBps >= 850], env: {STANDIN_FAULTS: lagging@node3}}`)
	slow, retest := s.submit("-p", "racks="+rack1), s.submit("-p", "nodes=node4")

	retest.finish().is(results.RunPassed, " 1 of 1 ")
	assert.Equal(t, []string{"node4", "node1"}, retest.found("nccl-all-reduce", "node4", results.Passed).Nodes)

	slow.finish().is(results.RunFailed, "node3 failed beside a proven partner")
	finding := slow.found("nccl-all-reduce", "node3", results.Failed, "850")
	assert.Equal(t, []string{"node3"}, finding.Culprits)
	assert.Empty(t, finding.Suspects)
	assert.NotRegexp(t, "node[124]", slow.report.Opening())
	assert.Equal(t, []string{"node1", "node2", "node4"}, slow.found("nccl-all-reduce", "node1", results.Passed).Nodes)
	slow.kept("nccl-all-reduce", "isolation round 1: node3 with node4", "isolation round 2: node3 with node1")
	s.leavesNothing()
}
