package rdmabw

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/text"
)

// judge fills in every tray's report.
func (g *gang) judge() {
	if len(g.trays) == 1 {
		g.judgeAlone()
	} else {
		par := g.par()
		for _, n := range g.nics() {
			g.convict(n, par)
		}
		g.judgeShared()
		g.judgeUplinks()
		g.judgePaths()
	}
	g.judgeDown()
	g.reportObstacles()
	g.withholdPasses()
}

func (n *nic) record(percent float64, shared bool) {
	n.tray.report.NICs = append(n.tray.report.NICs, perftest.NIC{
		ID: n.ID, Address: n.Address, Gbps: math.Round(percent*n.lineGbps) / 100, LineGbps: n.lineGbps, Model: n.model(), Shared: shared,
	})
}

func shortfall(percent, lineGbps, floor float64) string {
	return fmt.Sprintf("%.0f Gb/s, %v%% of its %v, expected %v%%", percent*lineGbps/100, math.Floor(10*percent)/10, lineGbps, floor)
}

// slow is the cause for a NIC whose own flows are below a floor.
func (n *nic) slow(how string, flows []*flow, floor float64) cause.Cause {
	c := cause.New(cause.NICSlow, "%s %s at %s", n, how, shortfall(bestOf(flows), n.lineGbps, floor))
	if bestOf(flows) == 0 {
		c = cause.New(cause.NICFault, "%s %s nothing: %s", n, how, flows[slices.IndexFunc(flows, (*flow).counts)].Error)
	}
	return c.On(n.tray.Node).At(n.part())
}

// unmeasured reports the set-up problems that some flows met.
func (g *gang) unmeasured(n *nic, flows []*flow) (found bool) {
	for _, f := range flows {
		if !f.counts() {
			c := f.Error.At(cause.Part{})
			c.Detail = f.failedAt.String() + ": " + c.Detail
			g.obstruct(n.tray, c)
			found = true
		}
	}
	return found
}

func (g *gang) judgeAlone() {
	var faults cause.List
	fastest, nics := 0.0, g.nics()
	for _, n := range nics {
		value := bestOf(n.loops)
		if value < 0 {
			g.unmeasured(n, n.loops)
			continue
		}
		n.record(value, false)
		if fastest = max(fastest, value); value < g.floor {
			faults = append(faults, n.slow("loops back", n.loops, g.floor))
		}
	}
	if len(faults) > 1 && len(faults) == len(nics) {
		faults = cause.List{g.allSlow(nics[0], fastest)}
	}
	g.trays[0].add(faults...)
}

// allSlow is of unknown blame, since a setting is likelier than a fault of every NIC.
func (g *gang) allSlow(example *nic, fastest float64) cause.Cause {
	if flows := slices.Concat(example.flows[sending], example.flows[receiving], example.loops); fastest == 0 {
		return cause.New(cause.NetworkError, "no NIC carried any traffic: %s", flows[slices.IndexFunc(flows, func(f *flow) bool { return f.counts() && f.Gbps == 0 })].Error)
	}
	return cause.New(cause.TooSlow, "every NIC is slow, and the fastest reaches %s; check PCIe ACS, the MTU and the firmware", shortfall(fastest, example.lineGbps, g.floor))
}

// soundPercent is the share of its line rate that a healthy port reaches if nothing else holds it back.
const soundPercent = 90

// convict names a NIC that lags with sound partners, or in loopback beside a NIC of its rail that does not.
func (g *gang) convict(n *nic, par float64) {
	value, loop := n.value(), bestOf(n.loops)
	switch {
	case value >= par:
		// Under a floor that allows for an oversubscribed spine, the speed is the spine's.
		n.record(value, len(g.racks) > 1 && value < soundPercent)
	case g.lagsAlone(n, par):
		n.record(value, false)
		for direction, how := range []string{"sends", "receives"} {
			if flows := n.flows[direction]; n.fault.Code == "" && bestOf(flows) == value && value < g.floor {
				n.fault = n.slow(how, flows, g.floor)
			}
		}
	case loop >= 0 && loop < g.floorAlone() && value < g.floor && g.standsOut(n):
		n.record(max(value, loop), false)
		n.fault = n.slow("loops back", n.loops, g.floorAlone())
	case value >= 0:
		n.record(value, true)
	}
	if n.fault.Code != "" {
		n.tray.add(n.fault)
	}
}

// standsOut reports whether a NIC has no peer, or one that is sound.
func (g *gang) standsOut(n *nic) bool {
	peers := g.matesOf(n)
	if len(peers) == 1 {
		peers = onRail(g.trays, n.rail)
	}
	return len(peers) == 1 || slices.ContainsFunc(peers, func(peer *nic) bool { return peer.value() >= g.floor || bestOf(peer.loops) >= g.floorAlone() })
}

// judgeShared explains the NICs that are below the floor and not convicted.
func (g *gang) judgeShared() {
	var all []*nic
	shared := make([]map[int][]*nic, len(g.racks))
	for i, rack := range g.racks {
		shared[i] = map[int][]*nic{}
		for rail := range g.rails {
			for _, n := range onRail(rack, rail) {
				if n.value() < g.floor && n.fault.Code == "" && !g.excuse(n) {
					shared[i][rail], all = append(shared[i][rail], n), append(all, n)
				}
			}
		}
	}
	if all != nil && len(all) == len(g.nics()) {
		c := g.allSlow(all[0], fastestOf(all))
		for _, n := range all {
			n.tray.add(c)
		}
		return
	}
	for i, rack := range g.racks {
		for _, rail := range slices.Sorted(maps.Keys(shared[i])) {
			nics := shared[i][rail]
			c := g.railSlow(nics)
			if len(shared[i]) == g.rails {
				c = cause.New(cause.FabricSlow, "every rail%s is below %v%% of its line rate, which points at its switches", ofRack(rack[0]), g.floor).At(cause.Part{Kind: cause.Switch})
			}
			for _, n := range nics {
				n.tray.add(c)
			}
		}
	}
}

func fastestOf(nics []*nic) float64 {
	return slices.MaxFunc(nics, func(a, b *nic) int { return cmp.Compare(a.value(), b.value()) }).value()
}

func ofRack(t *tray) string {
	if t.Rack == "" {
		return ""
	}
	return " of rack " + t.Rack
}

func railPart(rail int) cause.Part {
	return cause.Part{Kind: cause.Switch, ID: "rail " + strconv.Itoa(rail)}
}

func (g *gang) railSlow(nics []*nic) cause.Cause {
	n, where := nics[0], "on "+text.Count(len(nics), "tray")+", which points at its switch"
	if len(onRail(g.trays, n.rail)) == 2 {
		where = "between two trays: its switch or either cable, and only a third tray can tell"
	}
	return cause.New(cause.FabricSlow, "rail %d (%s)%s reaches %s, %s", n.rail, n.ID, ofRack(n.tray), shortfall(fastestOf(nics), n.lineGbps, g.floor), where).At(railPart(n.rail))
}

// excuse reports whether a NIC never had a fair partner, and gives its tray the causes that say why.
func (g *gang) excuse(n *nic) bool {
	if n.value() < 0 {
		n.tray.unproven = !g.unmeasured(n, slices.Concat(n.flows[:]...)) || n.tray.unproven
		return true
	}
	var partners cause.List
	for direction, flows := range n.flows {
		for _, f := range flows {
			switch fault := f.ends[1-direction].fault; {
			case bestOf(flows) >= g.floor || !f.counts():
			case fault.Code == "":
				return false
			default:
				partners = partners.With(fault)
			}
		}
	}
	n.tray.add(partners...)
	return true
}

// withholdPasses gives a tray with a NIC that had no partner the gang's first cause, which is usually why.
func (g *gang) withholdPasses() {
	why := cause.New(cause.TooFewNodes, "a NIC had no partner in the time that was left")
	if at := slices.IndexFunc(g.trays, func(t *tray) bool { return t.report.Causes != nil }); at >= 0 {
		why = g.trays[at].report.Causes[0]
	}
	for _, t := range g.trays {
		if t.unproven && t.report.Causes == nil {
			t.add(why)
		}
	}
}

// judgeDown holds a rail that is down on a whole rack against its switch.
func (g *gang) judgeDown() {
	for _, rack := range g.racks {
		for rail := range g.rails {
			whole := len(rack) > 1 && !slices.ContainsFunc(rack, func(t *tray) bool { return t.down[rail].Code == "" })
			for _, t := range rack {
				if c, down := t.down[rail]; whole {
					t.add(cause.New(cause.FabricSlow, "rail %d (%s)%s is down or has a slow link on all %d trays, which points at its switch",
						rail, rack[0].down[rail].Part.ID, ofRack(t), len(rack)).At(railPart(rail)))
				} else if down {
					t.add(c)
				}
			}
		}
	}
}

// judgePaths looks at what went wrong between two NICs that were both sound with others.
func (g *gang) judgePaths() {
	var failed, slow []*flow
	for _, n := range g.nics() {
		for _, f := range n.flows[sending] {
			switch {
			case !f.counts() || f.percent() >= g.floor || !g.bothSound(f):
			case f.Gbps == 0:
				failed = append(failed, f)
			default:
				slow = append(slow, f)
			}
		}
	}
	for _, f := range failed {
		first := failed[0]
		f.ends[sending].tray.add(cause.New(cause.NetworkError, "%s between sound NICs failed; from %s to %s: %s",
			text.Count(len(failed), "measurement"), first.ends[sending], first.ends[receiving], first.Error))
	}
	for _, f := range slow {
		first := slow[0]
		f.ends[sending].tray.report.Notes = []string{fmt.Sprintf("%s between sound NICs fell below the floor, such as %.0f Gb/s from %s to %s",
			text.Count(len(slow), "measurement"), first.Gbps, first.ends[sending], first.ends[receiving])}
	}
}

func (g *gang) bothSound(f *flow) bool {
	return min(f.ends[sending].value(), f.ends[receiving].value()) >= g.floor
}
