package runner

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/fio"
	"github.com/seatrial/seatrial/internal/evidence/stream"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

func TestOneSlowDiskOrSocketIsNamed(t *testing.T) {
	staged(t, "\nchecks: [{use: disk}, {use: host-memory}]", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			speed := 100.0
			if j.step+" "+node == "disk n3" || j.step+" "+node == "host-memory n2" {
				speed = 85
			}
			// Each node has its own name for its disk.
			format, log := fio.Format, fmt.Sprintf(`%s
{"fio version": "fio-3.39", "jobs": [{"error": 0, "read": {"io_bytes": 1, "bw_bytes": %ge8, "iops": %[2]ge3}}]}`, fio.Heading("nvme"+node[1:]+"n1", "S"+node), speed)
			if j.step == "host-memory" {
				format, log = stream.Format, fmt.Sprintf("%s\n%s\nSEATRIAL_DONE", stream.Socket{Of: 2, GBps: 300}, stream.Socket{Index: 1, Of: 2, GBps: 3 * speed})
			}
			shown := parsertest.Judge(t, format, evidence.Want{}, log)
			return &agent.Result{Evidence: &shown}
		}
		r := s.submit()

		s.is(r, results.RunFailed, "nvme3n1", "Sn3", "socket 1")
		require.Len(t, r.BadNodes, 2)
		assert.Equal(t, []string{"outlier n2 host socket 1"}, parsertest.Places(r.BadNodes[0].Causes))
		assert.Equal(t, []string{"outlier n3 disk nvme3n1"}, parsertest.Places(r.BadNodes[1].Causes))
	})
}
