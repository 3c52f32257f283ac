//go:build e2e && rack

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

// notPassed maps the nodes of a rack of 18 that did not pass to their verdicts.
func (r *run) notPassed() map[string]results.NodeVerdict {
	r.t.Helper()
	require.Len(r.t, r.report.Nodes, 18, "`make e2e-rack` starts the lab that this needs")
	verdicts := map[string]results.NodeVerdict{}
	for _, node := range r.report.Nodes {
		if node.Verdict != results.NodePassed {
			verdicts[node.Name] = node.Verdict
		}
	}
	return verdicts
}

func TestFullRackLosesOnlyItsBadTray(t *testing.T) {
	s := newScenario(t)
	s.install(`
checks:
  - {use: nccl-all-reduce, isolate: true, witness: false}
  - {name: after, scope: rack, needs: [nccl-all-reduce], computeDomain: false, witness: false, command: [act, pass]}`)
	s.setFaults("nccl-all-reduce", "wrong@node7")
	r := s.submit().finish()

	r.is(results.RunFailed, "1 bad", "nccl-all-reduce, after: rack "+rack1+" was proven at 17 of 18", "without node7")
	assert.Equal(t, map[string]results.NodeVerdict{"node7": results.NodeFailed}, r.notPassed())
	assert.Len(t, r.found("after", "node1", results.Passed).Nodes, 17)
	assert.NotContains(t, r.summary(), "then passed")

	s.setFaults("nccl-all-reduce", "")
	r.retry().is(results.RunPassed, "18 of 18")
	assert.Len(t, r.found("nccl-all-reduce", "node7", results.Passed).Nodes, 18)
	assert.Len(t, r.found("after", "node7", results.Passed).Nodes, 18)
	s.leavesNothing()
}

func TestFullRackLosesTwoBadTraysAndOneThatCannotStart(t *testing.T) {
	s := newScenario(t)
	command(t, "kubectl", "taint", "node", "node18", "lab.test/repair:NoSchedule")
	t.Cleanup(func() { command(t, "kubectl", "taint", "node", "node18", "lab.test/repair-") })
	s.install("\nchecks: [{use: nccl-all-reduce, gpusPerNode: 1, isolate: true, expect: [busBandwidthGBps >= 850]}]")
	s.setFaults("nccl-all-reduce", "slow@node3 crash@node12")
	r := s.submit().finish()

	r.is(results.RunFailed, "2 bad", "was proven at 15 of 18", "cannot start on node18: the taint lab.test/repair:NoSchedule is not tolerated")
	assert.Equal(t, map[string]results.NodeVerdict{"node3": results.NodeFailed, "node12": results.NodeFailed, "node18": results.NodeError}, r.notPassed())
	for _, bad := range r.report.BadNodes {
		assert.Equal(t, bad.Node == "node3", bad.Causes.OnlySlow(), "%s: %s", bad.Node, bad.Causes)
		assert.Equal(t, bad.Node == "node12", bad.Causes.Has(cause.Crashed), "%s: %s", bad.Node, bad.Causes)
	}
	t.Log(r.summary())
	s.leavesNothing()
}
