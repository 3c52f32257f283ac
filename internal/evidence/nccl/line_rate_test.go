package nccl

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// adapters are devices of one kind, which are down if they have no rate.
type adapters struct {
	prefix         string
	count, ports   int
	layer, hcaType string
	gbps           int
}

func gb300OnInfiniBand() []adapters {
	return []adapters{{"rail", 4, 1, "InfiniBand", "MT4131", 800}, {"front", 2, 1, "Ethernet", "MT41692", 400}, {"smi", 4, 4, "InfiniBand", "MT4131", 200}}
}

func portLines(all []adapters) (lines string) {
	for _, a := range all {
		state := "4: ACTIVE"
		if a.gbps == 0 {
			state = "1: DOWN"
		}
		for i := range a.count * a.ports {
			lines += fmt.Sprintf("SEATRIAL_PORT %s%d/%d | %s | %s | %d Gb/sec | adapter=%s\n", a.prefix, i/a.ports, i%a.ports+1, a.layer, state, a.gbps, a.hcaType)
		}
	}
	return lines
}

// collective is a run over the NICs. Its zero fields are those of an all-reduce of 16 GiB on GB300 trays.
type collective struct {
	program, product, opened string
	nodes, gpus              int
	bytes                    int64
	ports                    []adapters
	want                     evidence.Want
}

func (c collective) log(t *testing.T, gbps float64) string {
	t.Helper()
	if c.ports == nil {
		c.ports = gb300OnInfiniBand()
	}
	program, gpus, bytes := cmp.Or(c.program, "all_reduce_perf"), cmp.Or(c.gpus, 4), cmp.Or(c.bytes, 16<<30)
	var log strings.Builder
	fmt.Fprintf(&log, "%s\n# Collective test starting: %s\n", portLines(c.ports), program)
	fmt.Fprintf(&log, "# nThread 1 nGpus 1 minBytes %d maxBytes %[1]d step: 2(factor)\n", bytes)
	for rank := range c.nodes * gpus {
		fmt.Fprintf(&log, "#  Rank %d Group 0 Pid 7 on tray-%d device %d [0008:06:00] NVIDIA %s\n", rank, rank/gpus, rank%gpus, cmp.Or(c.product, "GB300"))
	}
	if c.opened != "" {
		fmt.Fprintf(&log, "tray-0:7:7 [0] NCCL INFO NET/IB : Using %s [RO]; OOB eth0:10.0.0.1<0>\n", c.opened)
	}
	log.WriteString("tray-0:7:7 [0] NCCL INFO Using network IB\ntray-0:7:7 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] [send] via NET/IB/0/GDRDMA\n")
	log.WriteString("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n")
	fmt.Fprintf(&log, "%d 1024 float sum -1 10.0 %.2f %.2[2]f 0 10.0 %.2[2]f %.2[2]f 0\n", bytes, gbps)
	fmt.Fprintf(&log, "# Out of bounds values : 0 OK\n# Avg bus bandwidth : %g\n#\n# Collective test concluded: %s\n", gbps, program)
	return log.String()
}

func TestLineRate(t *testing.T) {
	rails := func(count, gbps int) []adapters { return []adapters{{"rail", count, 1, "Ethernet", "MT4129", gbps}} }
	const h100, alltoall = "H100 80GB HBM3", "alltoall_perf"
	for name, c := range map[string]struct {
		collective
		// healthy is the published figure or pass mark, where there is one.
		healthy, broken float64
	}{
		"two GB300 trays without Data Direct": {collective{nodes: 2}, 220, 90},
		"eight racks":                         {collective{nodes: 144}, 220, 90},
		"eight rails of 400":                  {collective{nodes: 32, ports: rails(8, 400)}, 738, 90},
		"Azure's mark for four rails of 400":  {collective{nodes: 36, ports: rails(4, 400)}, 150, 45},
		"Google's mark for H200":              {collective{nodes: 2, gpus: 8, product: "H200", ports: rails(8, 400)}, 250, 90},
		"H100 with storage adapters":          {collective{nodes: 2, gpus: 8, product: h100, ports: rails(12, 400)}, 160, 90},
		"a name that tells nothing":           {collective{nodes: 2, product: "Graphics Device"}, 220, 90},
		"all-to-all on two GB300 racks":       {collective{nodes: 32, program: alltoall, ports: rails(8, 400)}, 48, 10},
		"all-to-all on eight, extrapolated":   {collective{nodes: 144, program: alltoall}, 27, 10},
		"all-to-all on three GB200 racks":     {collective{nodes: 48, program: alltoall, product: "GB200", ports: rails(4, 400)}, 62, 5},
		"Azure's mark for loopback":           {collective{nodes: 1}, 80, 20},
		"one GPU of four":                     {collective{nodes: 2, gpus: 1}, 55, 20},
		"four GPUs of eight":                  {collective{nodes: 2, product: h100, ports: rails(8, 400)}, 110, 45},
		"one NIC of four":                     {collective{nodes: 2, opened: "[0]rail1:1/IB"}, 55, 20},
		"all NICs, and the front end":         {collective{nodes: 2, opened: "[0]rail0:1/IB [1]rail1:1/IB [2]rail2+rail3:1/IB [3]front0:1/RoCE"}, 220, 90},
		"a group for each rail":               {collective{nodes: 2, want: evidence.Want{LineRate: evidence.OfGPU}}, 55, 20},
		"through host memory":                 {collective{nodes: 2, want: evidence.Want{ViaHostMemory: true}}, 90, 40},
		"small messages":                      {collective{nodes: 2, bytes: 1 << 20}, 5, 0.5},
		"three rails slow":                    {collective{nodes: 2, ports: append(rails(1, 800), adapters{"slow", 3, 1, "Ethernet", "MT4129", 400})}, 220, 90},
		"two rails down":                      {collective{nodes: 2, opened: "[0]rail0:1/RoCE [1]rail1:1/RoCE", ports: append(rails(2, 800), adapters{"dead", 2, 1, "Ethernet", "MT4129", 0})}, 220, 90},
		"two rails gone":                      {collective{nodes: 2, ports: rails(2, 800)}, 220, 90},
		"half of the requested rails":         {collective{nodes: 2, gpus: 8, product: h100, ports: rails(4, 400), want: evidence.Want{Rails: 8}}, 220, 90},
		"GB300 on one EFA adapter":            {collective{nodes: 2, ports: []adapters{{"rdmap", 1, 1, "Unknown", "", 400}}}, 44, 10},
		"loopback on one EFA adapter":         {collective{nodes: 1, ports: []adapters{{"rdmap", 1, 1, "Unknown", "", 400}}}, 11, 2},
		"PCIe cards":                          {collective{nodes: 2, product: "L40S", ports: rails(2, 400)}, 6, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.RDMA = true
			assert.Empty(t, parsertest.Judge(t, Format, c.want, c.log(t, c.healthy)).Causes)
			assert.Equal(t, []cause.Code{cause.TooSlow}, parsertest.CodesIn(parsertest.Judge(t, Format, c.want, c.log(t, c.broken))))
		})
	}
}

func TestLineRateSaysWhenItSawNoPort(t *testing.T) {
	e := parsertest.Judge(t, Format, evidence.Want{RDMA: true, LineRate: evidence.OfNode}, collective{nodes: 2, ports: []adapters{}}.log(t, 90))
	assert.Contains(t, strings.Join(e.Notes, "\n"), "no floor was applied")
}
