//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

func TestAllReduceInEachRackThenAcrossTheFleet(t *testing.T) {
	s := shared(t)
	s.installAsUser(`
checks:
  - {use: nccl-all-reduce, image: ` + standinImage + `}
  - {name: cross-rack, use: nccl-all-reduce, image: ` + standinImage + `, scope: fleet}`)
	r := s.submit("--wait").finish()

	r.is(results.RunPassed, "4 of 4 nodes")
	assert.Equal(t, []string{"node1", "node2"}, r.found("nccl-all-reduce", "node1", results.Passed).Nodes)
	assert.Equal(t, []string{"node3", "node4"}, r.found("nccl-all-reduce", "node3", results.Passed).Nodes)
	assert.Len(t, r.found("cross-rack", "node1", results.Passed).Nodes, 4)

	racks, fleet := r.attempts("nccl-all-reduce"), r.attempts("cross-rack")
	require.Len(t, racks, 2)
	require.Len(t, fleet, 1)
	assert.True(t, racks[1].Started.Before(racks[0].Finished), "the racks ran one after the other")
	r.neverOverlapped([]results.Attempt{racks[0], fleet[0]})
	r.neverOverlapped([]results.Attempt{racks[1], fleet[0]})

	logs := s.argo("logs", r.name, "--no-color")
	assert.Equal(t, 3, strings.Count(logs, "# Avg bus bandwidth"))
	assert.Regexp(t, `17179869184 +4294967296 +float +sum`, logs)
	for node := range 4 {
		assert.Equal(t, 8, strings.Count(logs, fmt.Sprintf(" on node%d saw", node+1)), "four ranks in its rack, and four in the fleet")
	}
	for line := range strings.Lines(logs) {
		if strings.Contains(line, "standin: rank") {
			assert.Subset(t, strings.Fields(line), []string{"NCCL_NVLS_ENABLE=1", "NCCL_MNNVL_ENABLE=1", "PMIX_MCA_gds=^ds12"})
			assert.NotRegexp(t, "NCCL_IB_HCA|UCX_NET_DEVICES", line)
		}
	}
	assert.Len(t, cluster.driver.domains(s.namespace), 3, "a ComputeDomain for each gang")
	s.leavesNothing()
}

func TestSlowRackFailsAlone(t *testing.T) {
	s := shared(t)
	s.installAsUser(`
checks:
  - use: nccl-all-reduce
    image: ` + standinImage + `
    backoff: 1s
    env: {STANDIN_FAULTS: slow@node3}
    expect: [busBandwidthGBps >= 800]`)
	r := s.submit().finish()

	r.is(results.RunFailed)
	assert.Regexp(t, `rack2.*\b(89\.9|90\b).*800`, r.summary(), "the rack, the value and the threshold")
	r.found("nccl-all-reduce", "node1", results.Passed)
	r.found("nccl-all-reduce", "node3", results.Failed, "busBandwidthGBps")
	r.shows("800")
	r.kept("nccl-all-reduce", "Collective test concluded")
	s.leavesNothing()
}

func TestBadTrayDoesNotHideTheOthers(t *testing.T) {
	s := shared(t)
	s.installAsUser(`
defaults: {image: ` + standinImage + `, backoff: 1s}
checks:
  - {name: first, scope: node, command: [act, fail-on, node3]}
  - {name: second, scope: node, command: [act, pass], needs: [first]}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "node3")
	r.found("first", "node3", results.Failed)
	r.found("second", "node3", results.NotEvaluated, "first")
	for _, node := range []string{"node1", "node2", "node4"} {
		r.found("first", node, results.Passed)
		r.found("second", node, results.Passed)
	}
	r.kept("first", "first is broken")
	s.leavesNothing()
}
