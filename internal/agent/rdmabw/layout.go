package rdmabw

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/text"
)

// tray is a node of the gang.
type tray struct {
	Member
	obey   obeyer
	survey survey
	// nics holds those that can be tested, by rail.
	nics map[int]*nic
	// down holds the rails that the node should have and cannot use.
	down   map[int]cause.Cause
	report perftest.Report
	// unproven means that one of its NICs had no partner.
	unproven bool
}

func (t *tray) add(causes ...cause.Cause) { t.report.Causes = t.report.Causes.With(causes...) }

// nic is a port that takes part.
type nic struct {
	port
	tray *tray
	// index is its place in the tray's survey.
	index, rail int
	lineGbps    float64
	// flows are by direction, and loops are those with itself.
	flows   [2][]*flow
	loops   []*flow
	retests [2]int
	// fault is set once it is convicted.
	fault cause.Cause
}

func (n *nic) String() string { return n.ID + " of " + n.tray.Node }

func (p port) part() cause.Part { return cause.Part{Kind: cause.NIC, ID: p.ID, Address: p.Address} }

func (p port) model() string {
	if p.Ethernet {
		return p.Adapter + " on RoCE"
	}
	return p.Adapter
}

// layOut gives each NIC its rail. Positions shift on a node that lacks one, so there the addresses of whole nodes decide.
func (g *gang) layOut() {
	usual := g.usualPorts()
	g.rails = len(usual)
	for _, t := range g.trays {
		t.nics, t.down = map[int]*nic{}, map[int]cause.Cause{}
		if t.survey.Obstacle.Code != "" {
			g.obstruct(t, t.survey.Obstacle)
			continue
		}
		for i, p := range t.survey.NICs {
			rail := i
			if len(t.survey.NICs) != len(usual) {
				rail = slices.IndexFunc(usual, func(u port) bool { return u.Place == p.Place && u.Port == p.Port })
			}
			if rail < 0 {
				g.obstruct(t, cause.New(cause.NICUnavailable, "%s is on no rail of the other nodes; test unlike nodes apart, or list it in SEATRIAL_IGNORE_PORTS", p.ID))
				continue
			}
			t.nics[rail] = &nic{port: p, tray: t, index: i, rail: rail}
		}
		g.findAbsent(t, usual)
	}
	for rail := range usual {
		// However many links are slow, the fastest of their model tells what they are built for.
		nics, builtFor := onRail(g.trays, rail), map[string]float64{}
		var rates []float64
		for _, n := range nics {
			if !n.Lost && n.State == "ACTIVE" {
				builtFor[n.model()] = max(builtFor[n.model()], n.Gbps)
			}
		}
		for _, n := range nics {
			if n.lineGbps = builtFor[n.model()]; n.lineGbps > 0 {
				rates = append(rates, n.lineGbps)
			}
		}
		slices.Sort(rates)
		line := commonest(rates, func(rate float64) float64 { return rate })
		for _, n := range nics {
			g.admit(n, line)
		}
	}
}

// usualPorts are those of the commonest kind of whole node.
func (g *gang) usualPorts() []port {
	var whole, all [][]port
	for _, t := range g.trays {
		if nics := t.survey.NICs; nics != nil {
			if all = append(all, nics); t.survey.Absent == 0 {
				whole = append(whole, nics)
			}
		}
	}
	if whole == nil {
		whole = all
	}
	slices.SortStableFunc(whole, func(a, b []port) int { return len(a) - len(b) })
	return commonest(whole, func(ports []port) int { return len(ports) })
}

// commonest takes the later of two that tie.
func commonest[T any, K comparable](items []T, kind func(T) K) (winner T) {
	counts, most := map[K]int{}, 0
	for _, item := range items {
		if counts[kind(item)]++; counts[kind(item)] >= most {
			winner, most = item, counts[kind(item)]
		}
	}
	return winner
}

func (g *gang) findAbsent(t *tray, usual []port) {
	lacking := len(usual) - len(t.survey.NICs)
	// The other nodes name what is missing, if this one has the same addresses.
	if lacking > 0 && len(t.nics) == len(t.survey.NICs) {
		for rail, p := range usual {
			if t.nics[rail] == nil {
				t.add(cause.New(cause.PortDown, "%s has no NIC for rail %d, where the other nodes have %s at %s", t.Node, rail, p.ID, p.Place).
					On(t.Node).At(cause.Part{Kind: cause.NIC, Address: p.Place}))
			}
		}
	} else if lacking = max(lacking, t.survey.Absent); lacking > 0 {
		var ids []string
		for _, p := range t.survey.NICs {
			ids = append(ids, p.ID)
		}
		t.add(cause.New(cause.PortDown, "%s lacks %s, and has only %s", t.Node, text.Count(lacking, "compute port"), strings.Join(ids, ", ")).
			On(t.Node).At(cause.Part{Kind: cause.NIC}))
	}
}

// admit keeps a NIC that can be tested with those of its rail, whose rate is line.
func (g *gang) admit(n *nic, line float64) {
	t := n.tray
	switch {
	case n.State != "ACTIVE":
		t.down[n.rail] = cause.New(cause.PortDown, "%s is %s; if it is unused, list it in SEATRIAL_IGNORE_PORTS", n, n.State).On(t.Node).At(n.part())
	case n.Lost || n.Gbps < n.lineGbps:
		t.down[n.rail] = cause.New(cause.PortDown, "%s has a link of %v Gb/s, which is slower than the others", n, n.Gbps).On(t.Node).At(n.part())
	case n.lineGbps != line:
		g.obstruct(t, cause.New(cause.NICUnavailable, "%s is another model at %v Gb/s, where its rail has %v; test unlike nodes apart", n.ID, n.Gbps, line))
	case n.Obstacle.Code != "":
		g.obstruct(t, n.Obstacle)
	default:
		return
	}
	delete(t.nics, n.rail)
}

// obstruct records what kept a tray from being tested. Set-up problems hit whole fleets, so the first of a kind speaks for all.
func (g *gang) obstruct(t *tray, c cause.Cause) {
	if c.Blame == cause.Hardware {
		t.add(c.On(t.Node))
		return
	}
	g.obstacles[c.Code] = cmp.Or(g.obstacles[c.Code], c)
	g.obstructed[c.Code] = append(g.obstructed[c.Code], t)
}

// reportObstacles names no node as the cause's own, since none is at fault.
func (g *gang) reportObstacles() {
	for _, code := range slices.Sorted(maps.Keys(g.obstacles)) {
		c := g.obstacles[code]
		var nodes []string
		for _, t := range g.obstructed[code] {
			nodes = append(nodes, t.Node)
		}
		if nodes = slices.Compact(slices.Sorted(slices.Values(nodes))); len(nodes) < len(g.trays) {
			c.Detail = fmt.Sprintf("%s (on %s)", c.Detail, text.Some(nodes, 2))
		}
		for _, t := range g.obstructed[code] {
			t.add(c)
		}
	}
}
