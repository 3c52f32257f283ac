//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

func TestASlowNICIsNamedAndASlowRailIsItsSwitch(t *testing.T) {
	s := shared(t)
	s.install(`
checks:
  - {use: rdma-bandwidth, isolate: true, env: {STANDIN_FAULTS: nic1@node2 cable2@node3 cable2@node4}}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "mlx5_1", "rail 2")
	assert.Equal(t, []string{"node2"}, r.badNodes())
	nic := r.convicts("rdma-bandwidth", "node2", cause.NICSlow, cause.InspectLink, "nic mlx5_1/1")
	assert.Equal(t, "0002:03:00.0", nic.Address)
	assert.Len(t, r.found("rdma-bandwidth", "node2", results.Failed).Causes, 1)
	rail := r.found("rdma-bandwidth", "node3", results.Failed).Causes
	require.Len(t, rail, 1)
	assert.Equal(t, cause.Part{Kind: cause.Switch, ID: "rail 2"}, rail[0].Part)
	r.kept("rdma-bandwidth", "--use_cuda_bus_id=0008:06:00.0 --use_cuda_dmabuf --use_data_direct")
	s.leavesNothing()
}

func TestNICsThatAreAllAtHalfSpeedBlameNoTray(t *testing.T) {
	s := shared(t)
	var faults string
	for _, node := range []string{"node1", "node3"} {
		for _, fault := range []string{"nic0@", "nic1@", "nic2@", "nic3@"} {
			faults += " " + fault + node
		}
	}
	s.install(`
target: {nodes: [node1, node3]}
checks:
  - {use: rdma-bandwidth, scope: fleet, env: {STANDIN_FAULTS: ` + faults + `}}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "every NIC is slow")
	assert.Empty(t, r.badNodes())
	assert.InDelta(t, 48.5, r.found("rdma-bandwidth", "node1", results.Failed).Metrics["minPercentOfLineRate"], 0)
}
