package parse

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// rdmaPorts reads the port lines of InventoryScript.
type rdmaPorts struct {
	*findings
	all portList
}

func (p port) String() string { return fmt.Sprintf("%s/%d", p.device, p.number) }

func (p port) part() cause.Part {
	return cause.Part{Kind: cause.NIC, ID: p.String(), Address: p.address}
}

func (r *rdmaPorts) read(text string) bool {
	rest, isPort := strings.CutPrefix(text, portPrefix)
	if !isPort {
		return false
	}
	switch p, ok := readPort(rest); {
	case !ok && p.ignored:
	case !ok || len(r.all) == maxPorts:
		r.found(cause.New(cause.EvidenceMissing, "a port could not be read: %s", text))
	default:
		r.all = append(r.all, p)
	}
	return true
}

// judge takes the node's GPUs, because rails come in sets of one for each.
func (r *rdmaPorts) judge(wantRDMA bool, gpus int) {
	cabled, planes := r.all.cabled()
	compute := cabled.withoutDPUs(gpus)
	rails := compute.rails()
	// Only a whole inventory can show that there are none.
	if len(rails) > 0 || r.Complete {
		r.metric(metricActivePorts, float64(len(rails)))
	}
	if len(rails) > 0 {
		r.metric(metricPortRate, rails[0].gbps)
	}

	unexcused := func(p port) bool { return !p.active() && !p.ignored && !p.virtual }
	down := cabled.where(func(p port) bool { return unexcused(p) && p.kind.layer == infiniBand })
	if !slices.ContainsFunc(cabled, func(p port) bool { return p.kind.layer == infiniBand && !p.active() && !p.virtual }) {
		down = planes.where(unexcused) // a port that is down takes its planes with it
	}
	for _, p := range down {
		r.found(cause.New(cause.PortDown, "InfiniBand port %s is %s, expected ACTIVE; if it is unused, list it in SEATRIAL_IGNORE_PORTS", p, p.state).At(p.part()))
	}
	if len(down) > 0 || wantRDMA && r.judgeRails(compute, rails, gpus) {
		return // with no say in what its rack should have, or it could outvote a healthy node
	}
	r.describe(cabled)
	for _, p := range cabled.where(unexcused) {
		r.note("%s port %s is %s", p.kind.layer, p, p.state)
	}
}

// describe is for comparing a node with its rack, so it takes in the front end too.
func (r *rdmaPorts) describe(cabled portList) {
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
	r.fact("rdmaPorts", strings.Join(counts, " and "))
}

// judgeRails reports whether a rail is lost. A dead Ethernet port looks just like a spare one, so only
// their number tells: the ports that are down are rails if a set of rails is incomplete without them.
func (r *rdmaPorts) judgeRails(ports, rails portList, gpus int) bool {
	up := len(rails)
	whole := up > 0 && up%gpus == 0
	var suspects portList
	var ignored int
	for _, p := range ports {
		ofRails := up > 0 && p.kind == rails[0].kind
		switch {
		case slices.Contains(rails, p):
		case p.ignored && ofRails:
			ignored++
		case p.ignored:
		case whole && (p.active() || p.virtual || !ofRails): // the front end, and idle virtual functions
		case ofRails, !p.active() && !p.virtual && len(ports.where(func(other port) bool { return other.kind == p.kind })) >= gpus:
			suspects = append(suspects, p)
		}
	}
	// A slower port is more often the front end's than a rail, and cannot be while one is down.
	if down := suspects.where(func(p port) bool { return !p.active() }); len(down) > 0 {
		suspects = down
	} else if up%gpus != gpus-1 {
		suspects = nil
	}
	counted := up + ignored
	oneShort := counted%gpus == gpus-1
	switch {
	case len(suspects) > 0 && (oneShort || (counted+len(suspects))/gpus > counted/gpus):
		r.found(lostRails(suspects, rails))
	case up == 0:
		r.found(cause.New(cause.NoActivePort, "no RDMA port is active"))
	case oneShort:
		r.found(cause.New(cause.PortDown, "%d compute ports are active, expected %d: an adapter is missing", up, up+1).At(cause.Part{Kind: cause.NIC}))
	default:
		return false
	}
	return true
}

func lostRails(suspects, rails portList) cause.Cause {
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
	if first.active() {
		return cause.New(cause.PortDown, "a rail is slow: %v Gb/s on %s, and %v on the others", first.gbps, strings.Join(names, ", "), rails[0].gbps).At(part)
	}
	return cause.New(cause.PortDown, "too few rails are active, with no link on %s; list unused ports in SEATRIAL_IGNORE_PORTS", strings.Join(names, ", ")).At(part)
}
