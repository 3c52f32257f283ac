//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

// onDisk is the settings with which the check disk runs in the lab, where an emptyDir is in memory.
func (s *scenario) onDisk() string {
	folder, err := os.MkdirTemp("/var/tmp", "seatrial-")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, os.Remove(folder), "the check must leave no file") })
	return "with: {size: 4M}, volumes: [{name: scratch, hostPath: {path: " + folder + "}}]"
}

func TestOneSlowDiskIsNamed(t *testing.T) {
	s := shared(t)
	s.install("\nchecks: [{use: disk, env: {STANDIN_FAULTS: slow@node3}, " + s.onDisk() + "}]")
	r := s.submit().finish()

	r.is(results.RunFailed, "disk")
	require.Equal(t, []string{"node3"}, r.badNodes())
	require.NotEmpty(t, r.report.BadNodes[0].Causes)
	for _, c := range r.report.BadNodes[0].Causes {
		assert.Equal(t, cause.Disk, c.Part.Kind, c.Detail)
	}
}

// One node has no peer, beside which the shared machine's memory would seem slow at random.
func TestMemoryAndOpticsOfOneTray(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + `
checks:
  - {use: host-memory, with: {size: 24M, seconds: 1}, expect: [memoryTriadGBps > 0 && sockets >= 1]}
  - {use: nic-optics, env: {STANDIN_FAULTS: dim@node1, SEATRIAL_IGNORE_PORTS: mlx5_5}, securityContext: {privileged: false}}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "mlx5_1", "TX100020")
	r.found("host-memory", "node1", results.Passed)
	r.convicts("nic-optics", "node1", cause.OpticsFault, cause.InspectLink, "nic mlx5_1")
	assert.Equal(t, 5, strings.Count(r.output("nic-optics"), "SEATRIAL_LINK "), "four rails and one port of the front end")
}
