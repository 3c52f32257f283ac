package parse

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// portLine matches a port's name, then its link_layer, state and rate as sysfs gives them.
var portLine = pattern(`^SEATRIAL_PORT (\S+) \| (\w+) \| \d+: (\w+) \|(?: ([\d.]+) Gb/sec)?`)

// rdmaPorts reads the port lines of InventoryScript.
type rdmaPorts struct {
	*findings
	active  int
	fastest float64
	byRate  map[float64]int
}

func (r *rdmaPorts) read(text string) bool {
	if !strings.HasPrefix(text, "SEATRIAL_PORT ") {
		return false
	}
	m := portLine().FindStringSubmatch(text)
	if m == nil {
		r.problem("a port could not be read: %s", text)
		return true
	}
	port, layer, state := m[1], m[2], m[3]
	rate, hasRate := measurement(m[4])
	switch {
	case state != "ACTIVE" && layer == "InfiniBand":
		r.problem("InfiniBand port %s is %s, expected ACTIVE; if it is unused, list it in SEATRIAL_IGNORE_PORTS", port, state)
	case state != "ACTIVE": // Most nodes have spare Ethernet ports.
		r.note("%s port %s is %s", layer, port, state)
	case !hasRate:
		r.problem("port %s is active but has no rate", port)
	default:
		r.active++
		if r.byRate == nil {
			r.byRate = map[float64]int{}
		}
		r.byRate[rate]++
		r.fastest = max(r.fastest, rate)
		r.lowest(metricPortRate, rate)
	}
	return true
}

func (r *rdmaPorts) judge(wantRDMA bool) {
	// Only a whole inventory can show that there are none.
	if r.active > 0 || r.Complete {
		r.metric(metricActivePorts, float64(r.active))
	}
	// What is right differs from site to site, so this is for comparing a node with its rack.
	var ports []string
	for _, rate := range slices.Sorted(maps.Keys(r.byRate)) {
		ports = append(ports, fmt.Sprintf("%d x %v Gb/s", r.byRate[rate], rate))
	}
	if r.active == 0 && r.Complete {
		ports = []string{"none"} // A node without the fact would not be compared.
	}
	r.fact("rdmaPorts", strings.Join(ports, " and "))
	if wantRDMA && r.active == 0 {
		r.problem("no RDMA port is active")
	}
	// Storage and compute fabrics often differ, so this cannot be a fault by itself.
	if slowest := r.Metrics[metricPortRate]; slowest < r.fastest {
		r.note("active ports run at rates from %v to %v Gb/s", slowest, r.fastest)
	}
}
