package parse

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// LineRate says whose ports a collective's speed is held to. The zero value holds it to none.
type LineRate string

// The line rates.
const (
	// OfNode applies if NVLink gathers a node's traffic, so that one ring can fill every rail.
	OfNode LineRate = "node"
	// OfGPU applies if each GPU sends through its own rail alone.
	OfGPU LineRate = "gpu"
)

// docs/inventory.md gives the reasons.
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

// PortLines describes the ports under a /sys/class/infiniband as InventoryScript does, with no need of a shell.
func PortLines(class string) []string {
	read := func(path ...string) string {
		text, _ := os.ReadFile(filepath.Join(path...)) // the parser finds what is missing
		return strings.TrimSpace(string(text))
	}
	ports, _ := filepath.Glob(filepath.Join(class, "*/ports/*"))
	var lines []string
	for _, port := range ports {
		device := filepath.Dir(filepath.Dir(port))
		line := fmt.Sprintf("%s%s/%s | %s | %s | %s | adapter=%s", portPrefix, filepath.Base(device), filepath.Base(port),
			read(port, "link_layer"), read(port, "state"), read(port, "rate"), read(device, "hca_type"))
		if parent, err := os.Readlink(filepath.Join(device, "device/physfn")); err == nil {
			line += " physfn=" + filepath.Base(parent)
		}
		lines = append(lines, line)
	}
	return lines
}

// lineRate holds nccl-tests to a share of what the ports can carry. The agent prints them before the command starts.
type lineRate struct {
	ports portList
	// opened has the devices that NCCL found on any rank. Sysfs also shows those that the pod was not given.
	opened  map[string]bool
	program string
	product string
	hosts   map[string]bool
}

var ncclDevice = regexp.MustCompile(`([\w.-]+)(?:\+|:\d+/)`)

func (l *lineRate) read(text string) {
	if rest, ok := strings.CutPrefix(text, portPrefix); ok {
		if p, ok := readPort(rest); ok && len(l.ports) < maxPorts {
			l.ports = append(l.ports, p)
		}
		return
	}
	if len(l.ports) == 0 {
		return
	}
	if l.opened == nil {
		l.opened, l.hosts = map[string]bool{}, map[string]bool{}
	}
	if _, list, ok := strings.Cut(text, " : Using [0]"); ok {
		for _, m := range ncclDevice.FindAllStringSubmatch(list, maxDevices) {
			if slices.ContainsFunc(l.ports, func(p port) bool { return p.device == m[1] }) {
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

func (l *lineRate) judge(f *findings, want Want) {
	measured, ranks, bytes := f.Metrics[metricBusBandwidth], f.Metrics[metricRanks], f.Metrics[MetricMessageBytes]
	if !want.RDMA || measured == 0 {
		return
	}
	gbps := l.reachable(want, int(ranks))
	if gbps == 0 {
		if want.LineRate != "" {
			f.note("speed was not judged: the pod shows no active port under /sys/class/infiniband; set expect")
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
		f.found(cause.New(cause.TooSlow, "%s is %v over the NICs, below the floor of %.3g for a line rate of %.4g GB/s", metricBusBandwidth, measured, floor, line))
	} else {
		f.note("the floor of %.3g GB/s follows from the ports' line rate of %.4g GB/s", floor, line)
	}
}

func (l *lineRate) isRing(want Want) bool {
	program := l.program + " " + strings.Join(want.Command, " ")
	return slices.ContainsFunc(ringCollectives, func(name string) bool { return strings.Contains(program, name) })
}

// reachable is the line rate, in Gb/s, of the rails that one flow of the collective can use.
func (l *lineRate) reachable(want Want, ranks int) float64 {
	model, _ := gpus.OfProduct(l.product)
	node := design{model, boardGPUs, want.Rails}
	if model.RackFabric {
		node.gpus = trayGPUs
	}
	opened := func(p port) bool { return len(l.opened) == 0 || l.opened[p.device] }
	cabled, _ := l.ports.cabled()
	set := node.railsOf(cabled)
	// Rails that are lost count as sound, or the floor would sink with the damage.
	rails, count := set.healthy, len(set.healthy)+len(set.lost)+set.absent
	if used := rails.where(opened); len(used) == 0 || len(used) < len(rails) {
		if rails = used; len(used) == 0 {
			cabled, _ = l.ports.where(opened).cabled()
			rails = cabled.rails()
		}
		count = max(len(rails), set.absent)
	}
	if len(rails) == 0 {
		return 0
	}
	gbps := rails[0].gbps * float64(max(count/node.gpus, 1))
	if len(l.hosts) > 1 && want.LineRate != OfGPU && l.isRing(want) {
		gbps = min(gbps*float64(ranks/len(l.hosts)), rails[0].gbps*float64(count))
	}
	if node.isCard() {
		return min(gbps, 8*cardGBps)
	}
	return gbps
}
