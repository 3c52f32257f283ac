package rdma

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// The metrics of the rails.
const (
	MetricActivePorts = "activeRDMAPorts"
	MetricPortRate    = "minRDMAPortGbps"
)

// Ports judges the port lines of an inventory.
type Ports struct {
	*evidence.Findings
	all List
}

func (p port) String() string { return fmt.Sprintf("%s/%d", p.device, p.number) }

func (p port) part() cause.Part {
	return cause.Part{Kind: cause.NIC, ID: p.String(), Address: p.address}
}

// Read reports whether text is a port's line.
func (r *Ports) Read(text string) bool {
	rest, isPort := strings.CutPrefix(text, portPrefix)
	if !isPort {
		return false
	}
	switch p, ok := readPort(rest); {
	case !ok && p.ignored:
	case !ok || len(r.all) == maxPorts:
		r.Found(cause.New(cause.EvidenceMissing, "a port could not be read: %s", text))
	default:
		r.all = append(r.all, p)
	}
	return true
}

// Judge gives the metrics, and finds the ports that are down. With wantRDMA it counts the rails too.
func (r *Ports) Judge(wantRDMA bool, node Design) {
	cabled, planes := r.all.cabled()
	set := node.railsOf(cabled)
	rails := set.healthy
	// Only a whole inventory can show that there are none.
	if len(rails) > 0 || r.Complete {
		r.Metric(MetricActivePorts, float64(len(rails)))
	}
	if len(rails) > 0 {
		r.Metric(MetricPortRate, rails[0].gbps)
	}

	unexcused := func(p port) bool { return !p.active() && !p.ignored && !p.virtual }
	// Beside a whole set of rails, a few ports of another adapter are spares.
	spare := func(p port) bool {
		return len(rails) >= node.GPUs && p.kind.adapter != rails[0].kind.adapter && set.compute.count(p.kind) < node.GPUs
	}
	dead := set.compute.where(func(p port) bool { return p.kind.layer == infiniBand && !p.active() && !p.virtual && !spare(p) })
	down := dead.where(unexcused)
	if len(dead) == 0 {
		down = planes.where(unexcused) // a port that is down takes its planes with it
	}
	for _, p := range down {
		r.Found(cause.New(cause.PortDown, "InfiniBand port %s is %s, expected ACTIVE; if it is unused, list it in SEATRIAL_IGNORE_PORTS", p, p.state).At(p.part()))
	}
	if len(down) > 0 || wantRDMA && r.judgeRails(set) {
		return // with no say in what its rack should have, or it could outvote a healthy node
	}
	r.describe(cabled)
	for _, p := range cabled.where(unexcused) {
		r.Note("%s port %s is %s", p.kind.layer, p, p.state)
	}
}

// describe is for comparing a node with its rack, so it takes in the front end too.
func (r *Ports) describe(cabled List) {
	byRate := map[float64]int{}
	for _, p := range cabled.where(func(p port) bool { return p.active() && !p.ignored }) {
		byRate[p.gbps]++
	}
	var counts []string
	for _, rate := range slices.Sorted(maps.Keys(byRate)) {
		counts = append(counts, fmt.Sprintf("%d x %v Gb/s", byRate[rate], rate))
	}
	if len(counts) == 0 && r.Complete {
		counts = []string{"none"} // A node without the fact would not be compared.
	}
	r.Fact("rdmaPorts", strings.Join(counts, " and "))
}

// judgeRails reports whether a rail is lost.
func (r *Ports) judgeRails(set railSet) bool {
	switch up := len(set.healthy); {
	case len(set.lost) > 0:
		r.Found(lostRails(set.lost, set.healthy))
	case up == 0:
		r.Found(cause.New(cause.NoActivePort, "no RDMA port is active for the GPUs"))
	case set.absent > 0:
		r.Found(cause.New(cause.PortDown, "%d compute ports are active, expected %d: an adapter is missing or has no link", up, up+set.absent).At(cause.Part{Kind: cause.NIC}))
	default:
		return false
	}
	return true
}

func lostRails(suspects, rails List) cause.Cause {
	var names []string
	for _, p := range suspects {
		names = append(names, p.String())
	}
	if len(names) > 8 {
		names = append(names[:8], "others")
	}
	first, part := suspects[0], cause.Part{Kind: cause.NIC}
	if len(suspects) == 1 {
		part = first.part()
	}
	if !slices.ContainsFunc(suspects, func(p port) bool { return !p.active() }) {
		return cause.New(cause.PortDown, "a rail is slow: %v Gb/s on %s, and %v on the others", first.gbps, strings.Join(names, ", "), rails[0].gbps).At(part)
	}
	return cause.New(cause.PortDown, "too few rails are active, with no link or a slow one on %s; list unused ports in SEATRIAL_IGNORE_PORTS", strings.Join(names, ", ")).At(part)
}
