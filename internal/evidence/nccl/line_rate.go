package nccl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// docs/reference/checks.md gives the reasons.
const (
	lineRateShare = 0.3
	// cardGBps is the most that is asked of GPUs whose traffic crosses PCIe and the CPUs' link.
	cardGBps = 10
	// Small messages measure latency, so each operation is allowed this much more time.
	startSeconds, secondsPerRank = 1e-3, 20e-6
	// boardGPUs is how many GPUs share the rails of a node that is no NVL72 tray.
	boardGPUs = 8
)

// ringCollectives are those whose bus bandwidth can reach a node's line rate, and not only a GPU's.
var ringCollectives = []string{"all_reduce", "all_gather", "reduce_scatter"}

// lineRate holds nccl-tests to a share of what the ports can carry. The agent prints them before the command starts.
type lineRate struct {
	ports rdma.List
	// opened has the devices that NCCL found on any rank. Sysfs also shows those that the pod was not given.
	opened  map[string]bool
	program string
	product string
	hosts   map[string]bool
}

var ncclDevice = regexp.MustCompile(`([\w.-]+)(?:\+|:\d+/)`)

func (l *lineRate) read(text string) {
	if l.ports.Add(text) || len(l.ports) == 0 {
		return
	}
	if l.opened == nil {
		l.opened, l.hosts = map[string]bool{}, map[string]bool{}
	}
	if _, list, ok := strings.Cut(text, " : Using [0]"); ok {
		for _, m := range ncclDevice.FindAllStringSubmatch(list, maxHosts) {
			if l.ports.Has(m[1]) {
				l.opened[m[1]] = true
			}
		}
	} else if program, ok := strings.CutPrefix(text, "# Collective test starting:"); ok {
		l.program = program
	} else if m := ncclRank.FindStringSubmatch(strings.TrimLeft(text, "# ")); m != nil && len(l.hosts) < maxRanks {
		l.hosts[m[2]] = true
		l.product = text[strings.LastIndex(text, "]")+1:]
	}
}

func (l *lineRate) judge(f *evidence.Findings, want evidence.Want) {
	measured, ranks, bytes := f.Metrics[metricBusBandwidth], f.Metrics[metricRanks], f.Metrics[evidence.MetricMessageBytes]
	if !want.RDMA || measured == 0 {
		return
	}
	gbps := l.reachable(want, int(ranks))
	if gbps == 0 {
		if want.LineRate != "" {
			f.Note("no floor was applied to its speed: the pod shows no active port under /sys/class/infiniband; set expect")
		}
		return
	}
	share := lineRateShare
	if want.ViaHostMemory {
		share /= 2
	}
	if len(l.hosts) > 1 && !l.isRing(want) {
		share /= 2 // traffic between all pairs meets the fabric's oversubscription
	}
	line := gbps / 8
	floor := bytes / (bytes/(share*line) + 1e9*(startSeconds+secondsPerRank*ranks))
	if measured < floor {
		f.Found(cause.New(cause.TooSlow, "%s is %v over the NICs, below the floor of %.3g for a line rate of %.4g GB/s", metricBusBandwidth, measured, floor, line))
	} else {
		f.Note("the floor of %.3g GB/s follows from the ports' line rate of %.4g GB/s", floor, line)
	}
}

func (l *lineRate) isRing(want evidence.Want) bool {
	program := l.program + " " + strings.Join(want.Command, " ")
	return slices.ContainsFunc(ringCollectives, func(name string) bool { return strings.Contains(program, name) })
}

// reachable is the line rate, in Gb/s, of the rails that one flow of the collective can use.
func (l *lineRate) reachable(want evidence.Want, ranks int) float64 {
	model, _ := gpus.OfProduct(l.product)
	node := rdma.Design{Model: model, GPUs: boardGPUs, Requested: want.Rails}
	if model.RackFabric {
		node.GPUs = rdma.TrayGPUs
	}
	count, each := l.ports.Usable(node, l.opened)
	gbps := each * float64(max(count/node.GPUs, 1))
	if l.ports.OnEFA() && count < node.GPUs {
		gbps = each * float64(count) / float64(node.GPUs) // the GPUs share them
	}
	if len(l.hosts) > 1 && want.LineRate != evidence.OfGPU && l.isRing(want) {
		gbps = min(gbps*float64(ranks/len(l.hosts)), each*float64(count))
	}
	if node.IsCard() {
		return min(gbps, 8*cardGBps)
	}
	return gbps
}
