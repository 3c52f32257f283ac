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
{"fio version": "fio-3.39", "jobs": [{"error": 0, "read": {"io_bytes": 1, "bw_bytes": %ge8, "iops": %[2]ge3}}]}`, fio.Heading("nvme"+node[1:]+"n1", "S"+node, "ACME 7"), speed)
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

func TestHealthyDisksMayDiffer(t *testing.T) {
	for name, test := range map[string]struct {
		model string
		write float64
		want  results.RunVerdict
		says  []string
	}{
		"another model":      {"Other 3", 40, results.RunPassed, nil},
		"a busy SSD":         {"ACME 7", 80, results.RunPassed, []string{"20.0% below", "tolerance 15%"}},
		"more than that can": {"ACME 7", 65, results.RunFailed, []string{"diskWriteIOPS of disk nvme0n1"}},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, "\nchecks: [{use: disk}]", func(s *stage) {
				s.act = func(_ job, node string) *agent.Result {
					model, write := "ACME 7", 100.0
					if node == "n3" {
						model, write = test.model, test.write
					}
					shown := parsertest.Judge(t, fio.Format, evidence.Want{}, fmt.Sprintf(`%s
{"fio version": "fio-3.39", "jobs": [{"error": 0, "write": {"io_bytes": 1, "bw_bytes": 1e9, "iops": %ge3}}]}`, fio.Heading("nvme0n1", "", model), write))
					return &agent.Result{Evidence: &shown}
				}
				s.is(s.submit(), test.want, test.says...)
			})
		})
	}
}

func TestAUsersMetricIsNotComparedForItsName(t *testing.T) {
	for metric, want := range map[string]results.RunVerdict{"diskReadMBps": results.RunPassed, "busBandwidthGBps": results.RunFailed} {
		staged(t, "\nchecks: [{name: own, scope: node, command: [bench], parser: metrics}]", func(s *stage) {
			s.act = func(_ job, node string) *agent.Result {
				value := map[bool]float64{true: 22, false: 41.5}[node == "n3"]
				return &agent.Result{Evidence: &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{metric: value}}}
			}
			s.is(s.submit(), want, metric+" is 22")
		})
	}
}
