package export

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

const (
	// mostRacksOpen is how many racks are drawn before the rest are folded away.
	mostRacksOpen = 24
	// highestSlot is above that of any rack. A number past it is no position.
	highestSlot = 64
)

type rackMap struct {
	Legend       []tally
	Racks        []rack
	Open, Folded []rack
	HasParts     bool
}

type tally struct {
	Verdict results.NodeVerdict
	Count   int
}

// rack is an NVLink domain, which may fill several cabinets.
type rack struct {
	Name     string
	Verdict  results.NodeVerdict
	Cabinets []cabinet
	Parts    []parts
}

type cabinet struct {
	Serial string
	Rows   []row
}

// row is a node, a slot, or a node in its slot.
type row struct {
	verdict.Node
	Slot int
	// Known says that the page lists the node's parts.
	Known bool
}

type parts struct {
	Name  string
	Lines []string
}

// mapOf draws a small fleet whole. Of a large one it opens the worst racks, under an overview of them all.
func mapOf(d Document) rackMap {
	var m rackMap
	verdicts, counts, top := d.RackVerdicts(), map[results.NodeVerdict]int{}, 0
	for _, node := range d.Nodes {
		counts[node.Verdict]++
		top = max(top, slotOf(node))
	}
	for _, nodes := range d.NodesByRack() {
		first := nodes[0]
		r := rack{Name: cmp.Or(first.Rack, "(no rack)"), Verdict: cmp.Or(verdicts[first.Rack], first.Verdict), Cabinets: cabinetsOf(nodes, top)}
		for _, node := range nodes {
			if lines := report.TrayLines(node.Tray); len(lines) > 0 {
				r.Parts, m.HasParts = append(r.Parts, parts{node.Name, lines}), true
			}
		}
		m.Racks = append(m.Racks, r)
	}
	for _, each := range results.NodeVerdicts {
		if counts[each] > 0 {
			m.Legend = append(m.Legend, tally{each, counts[each]})
		}
	}
	if len(m.Racks) <= mostRacksOpen {
		m.Open = m.Racks
		return m
	}
	worstFirst := slices.Clone(m.Racks)
	slices.SortStableFunc(worstFirst, func(a, b rack) int {
		return slices.Index(results.NodeVerdicts, a.Verdict) - slices.Index(results.NodeVerdicts, b.Verdict)
	})
	for _, r := range worstFirst {
		if r.Verdict != results.NodePassed && len(m.Open) < mostRacksOpen {
			m.Open = append(m.Open, r)
		} else {
			m.Folded = append(m.Folded, r)
		}
	}
	return m
}

// slotOf is 0 for a node that has none.
func slotOf(node verdict.Node) int {
	if slot, err := strconv.Atoi(node.Tray.Slot); err == nil && slot > 0 && slot <= highestSlot {
		return slot
	}
	return 0
}

// cabinetsOf draws every slot from the fleet's highest down to 1, so that racks line up. Nodes without a slot follow.
func cabinetsOf(nodes []verdict.Node, top int) []cabinet {
	bySerial := map[string]map[int][]row{}
	var loose cabinet
	for _, node := range nodes {
		tray := node.Tray
		seated := row{node, slotOf(node), !tray.IsZero()}
		if seated.Slot == 0 {
			loose.Rows = append(loose.Rows, seated)
			continue
		}
		if bySerial[tray.RackSerial] == nil {
			bySerial[tray.RackSerial] = map[int][]row{}
		}
		bySerial[tray.RackSerial][seated.Slot] = append(bySerial[tray.RackSerial][seated.Slot], seated)
	}
	var cabinets []cabinet
	for _, serial := range slices.Sorted(maps.Keys(bySerial)) {
		c := cabinet{Serial: serial}
		for slot := top; slot > 0; slot-- {
			if c.Rows = append(c.Rows, bySerial[serial][slot]...); bySerial[serial][slot] == nil {
				c.Rows = append(c.Rows, row{Slot: slot})
			}
		}
		cabinets = append(cabinets, c)
	}
	return append(cabinets, loose)
}
