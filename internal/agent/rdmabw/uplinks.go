package rdmabw

import (
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/text"
)

// uplink is one direction of one rail, out of a rack or into it.
type uplink struct {
	rack            string
	rail, direction int
}

// facing is the other end of an uplink's traffic.
func (u uplink) facing(rack string) uplink { return uplink{rack, u.rail, 1 - u.direction} }

// crossings holds, for each rack that an uplink faced, the speeds of the flows between sound NICs.
type crossings map[uplink]map[string][]float64

// value is the mean of a whole rack's flows, with its best partner. A mean, since a few bad uplinks slow only some flows.
func (c crossings) value(u uplink) (best float64) {
	for _, percents := range c[u] {
		sum := 0.0
		for _, percent := range percents {
			sum += percent
		}
		best = max(best, sum/float64(len(percents)))
	}
	return best
}

// judgeUplinks treats racks as judge does NICs: one is named if it is slow with a rack that is fast with another.
func (g *gang) judgeUplinks() {
	crossed := crossings{}
	for _, f := range g.crossings {
		for direction, n := range f.ends {
			if u, other := (uplink{n.tray.Rack, n.rail, direction}), f.ends[1-direction].tray.Rack; f.counts() && g.bothSound(f) {
				if crossed[u] == nil {
					crossed[u] = map[string][]float64{}
				}
				crossed[u][other] = append(crossed[u][other], f.percent())
			}
		}
	}
	// A set-up problem must not leave an uplink untested and green.
	for _, f := range g.crossings {
		if from := f.ends[sending]; crossed[uplink{from.tray.Rack, from.rail, sending}] == nil && g.bothSound(f) {
			g.unmeasured(from, []*flow{f})
		}
	}
	faces := func(u uplink, test func(uplink) bool) bool {
		for rack := range crossed[u] {
			if test(u.facing(rack)) {
				return true
			}
		}
		return false
	}
	sound := func(u uplink) bool { return crossed.value(u) >= g.floor }
	named := func(u uplink) bool { return !sound(u) && faces(u, sound) }
	open := func(u uplink) bool {
		return !sound(u) && !named(u) && faces(u, func(other uplink) bool { return !named(other) })
	}

	var undecided slowUplinks
	for _, rack := range g.racks {
		var own slowUplinks
		for rail := range g.rails {
			for direction := range 2 {
				if u := (uplink{rack[0].Rack, rail, direction}); named(u) {
					own.add(rack, rail, crossed.value(u))
				} else if open(u) {
					undecided.add(rack, rail, crossed.value(u))
				}
			}
		}
		own.report("the uplinks of rack "+rack[0].Rack+" carry", "uplinks of "+rack[0].Rack, "", g.floor)
	}
	undecided.report("traffic between "+text.Count(len(undecided.racks), "rack")+" reaches", "spine", ", and no one rack stands out", g.floor)
}

// slowUplinks gathers what one cause says.
type slowUplinks struct {
	racks [][]*tray
	rails []string
	worst perftest.NIC
}

func (s *slowUplinks) add(rack []*tray, rail int, percent float64) {
	line := onRail(rack, rail)[0].lineGbps
	if s.racks == nil || percent*line/100 < s.worst.Gbps {
		s.worst = perftest.NIC{ID: "uplinks", Gbps: float64(int(percent*line)) / 100, LineGbps: line, Shared: true}
	}
	if s.racks == nil || s.racks[len(s.racks)-1][0] != rack[0] {
		s.racks = append(s.racks, rack)
	}
	s.rails = slices.Compact(slices.Sorted(slices.Values(append(s.rails, strconv.Itoa(rail)))))
}

func (s *slowUplinks) report(subject, part, doubt string, floor float64) {
	for _, t := range slices.Concat(s.racks...) {
		t.report.NICs = append(t.report.NICs, s.worst)
		t.add(cause.New(cause.FabricSlow, "%s, for each NIC, %s, on rail %s%s", subject,
			shortfall(100*s.worst.Gbps/s.worst.LineGbps, s.worst.LineGbps, floor), text.Some(s.rails, 8), doubt).At(cause.Part{Kind: cause.Switch, ID: part}))
	}
}
