package rdmabw

import (
	"slices"
)

const (
	mostRetestRounds = 6
	// witnesses is how many sound partners must see a NIC slow, and how often it is retested to find them.
	witnesses = 2
	// alike is the share of another's speed that still counts as the same. It is within the default tolerance for outliers.
	alike = 0.96
)

// ring gives the rounds that every gang runs. Its racks, or the trays of its one rack, stand in a ring,
// and each sends to both neighbours in turn. No port sends and receives at once, since that is slower even when all is well.
func (g *gang) ring() [][]*flow {
	rounds := make([][]*flow, 6)
	for rail := range g.rails {
		var groups [][]*nic
		for _, rack := range g.racks {
			if nics := onRail(rack, rail); len(g.racks) == 1 {
				groups = slices.Collect(slices.Chunk(nics, 1))
			} else if nics != nil {
				groups = append(groups, nics)
			}
		}
		// Only a rack as large can fill another's uplinks.
		slices.SortStableFunc(groups, func(a, b []*nic) int { return len(a) - len(b) })
		edges := len(groups)
		if edges <= 2 {
			edges--
		}
		for i := range edges {
			turn := i % 2
			if i == len(groups)-1 && turn == 0 {
				turn = 2 // an odd ring takes a third turn to close
			}
			a, b := groups[i], groups[(i+1)%len(groups)]
			for k := range min(len(a), len(b)) {
				rounds[2*turn] = append(rounds[2*turn], &flow{ends: [2]*nic{a[k], b[k]}})
				rounds[2*turn+1] = append(rounds[2*turn+1], &flow{ends: [2]*nic{b[k], a[k]}})
			}
		}
	}
	return rounds
}

// bestOf is in percent of the line rate, and negative if nothing was measured.
func bestOf(flows []*flow) float64 {
	best := -1.0
	for _, f := range flows {
		if f.counts() {
			best = max(best, f.percent())
		}
	}
	return best
}

// value is the slower direction, each with its best partner.
func (n *nic) value() float64 { return min(bestOf(n.flows[sending]), bestOf(n.flows[receiving])) }

// par is the speed from which a NIC needs no other partner: the floor, and about what most reach.
// Otherwise a partner that only just passes would make it an outlier.
func (g *gang) par() float64 {
	bests := []float64{0}
	for _, n := range g.nics() {
		bests = append(bests, bestOf(n.flows[sending]), bestOf(n.flows[receiving]))
	}
	slices.Sort(bests)
	return max(g.floor, alike*bests[len(bests)/2])
}

// witnessesOf counts the partners that were slow with a NIC, and have been sound and faster with another.
// One in another rack tells nothing, since the uplinks lie between them, unless the NIC has no rack mate.
func (g *gang) witnessesOf(n *nic, direction int) (count int) {
	own := bestOf(n.flows[direction])
	for _, f := range n.flows[direction] {
		partner := f.ends[1-direction]
		other := bestOf(partner.flows[1-direction])
		if f.counts() && other >= g.floor && (own < g.floor || own < alike*other) && (partner.tray.Rack == n.tray.Rack || len(g.matesOf(n)) == 1) {
			count++
		}
	}
	return count
}

// matesOf lists the NICs of the same rack and rail, with n among them.
func (g *gang) matesOf(n *nic) []*nic {
	return onRail(g.racks[slices.IndexFunc(g.racks, func(rack []*tray) bool { return rack[0].Rack == n.tray.Rack })], n.rail)
}

// retests gives each NIC that lags a new partner, if possible a sound one in its own rack.
func (g *gang) retests() (round []*flow) {
	par, busy := g.par(), map[*nic]bool{}
	for _, n := range g.nics() {
		for direction := range n.flows {
			if busy[n] || bestOf(n.flows[direction]) >= par || n.retests[direction] == witnesses || g.witnessesOf(n, direction) >= witnesses {
				continue
			}
			candidates := g.matesOf(n)
			if len(candidates) == 1 {
				candidates = onRail(g.trays, n.rail)
			}
			candidates = slices.DeleteFunc(candidates, func(other *nic) bool {
				return other == n || busy[other] || slices.ContainsFunc(n.flows[direction], func(f *flow) bool { return f.ends[1-direction] == other })
			})
			if len(candidates) == 0 {
				continue
			}
			sound := slices.IndexFunc(candidates, func(other *nic) bool { return bestOf(other.flows[1-direction]) >= par })
			f := &flow{}
			f.ends[direction], f.ends[1-direction] = n, candidates[max(sound, 0)]
			round, busy[n], busy[f.ends[1-direction]] = append(round, f), true, true
			n.retests[direction]++
		}
	}
	return round
}

// unexplained reports whether a NIC lags, and no partner can tell why.
func (g *gang) unexplained(n *nic, par float64) bool {
	return n.value() < par && !g.lagsAlone(n, par)
}

func (g *gang) lagsAlone(n *nic, par float64) bool {
	slower := sending
	if bestOf(n.flows[receiving]) < bestOf(n.flows[sending]) {
		slower = receiving
	}
	return n.value() < par && g.witnessesOf(n, slower) > 0
}

// loopbackFloor is lower than that between nodes, since both ends share one PCIe link.
const loopbackFloor = 80

func (g *gang) floorAlone() float64 {
	if len(g.trays) == 1 {
		return g.floor
	}
	return min(g.floor, loopbackFloor)
}

// loopbacks tests by itself each NIC that no partner has explained, unless it has passed that already.
func (g *gang) loopbacks() (round []*flow) {
	par := g.par()
	for _, n := range g.nics() {
		if g.unexplained(n, par) && bestOf(n.loops) < g.floorAlone() {
			round = append(round, &flow{ends: [2]*nic{n, n}})
		}
	}
	return round
}
