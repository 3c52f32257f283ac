package export

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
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

// look is how the map draws a verdict or a standing.
type look struct {
	word string
	// out marks what takes no work.
	out bool
}

func (l look) Class() string {
	if l.out {
		return classOf(l.word) + " out"
	}
	return classOf(l.word)
}

func (l look) Mark() string {
	if l.out {
		return marks[l.word] + "⊘"
	}
	return marks[l.word]
}

func (l look) Words() string {
	if l.out {
		return l.word + ", out of service"
	}
	return l.word
}

type tally struct {
	look
	Count int
}

// rack is an NVLink domain, which may fill several cabinets.
type rack struct {
	look
	Name     string
	nodes    []row
	Cabinets []cabinet
	Parts    []parts
}

type cabinet struct {
	Serial string
	Rows   []row
}

// row is a node, a slot, or a node in its slot.
type row struct {
	look
	Name, rackSerial string
	Slot             int
	Partner          bool
	// Known says that the page has more on the node.
	Known bool
}

type parts struct {
	Name  string
	Lines []string
}

const noRack = "(no rack)"

func mapOf(d Document) rackMap {
	var racks []rack
	verdicts, hasParts := d.RackVerdicts(), false
	for _, nodes := range d.NodesByRack() {
		first := nodes[0]
		r := rack{Name: cmp.Or(first.Rack, noRack), look: look{word: string(cmp.Or(verdicts[first.Rack], first.Verdict))}}
		for _, node := range nodes {
			tray := node.Tray
			r.nodes = append(r.nodes, row{look{word: string(node.Verdict)}, node.Name, tray.RackSerial, slotOf(tray.Slot), node.Partner, !tray.IsZero()})
			if lines := report.TrayLines(tray); len(lines) > 0 {
				r.Parts, hasParts = append(r.Parts, parts{node.Name, lines}), true
			}
		}
		racks = append(racks, r)
	}
	var looks []look
	for _, each := range results.NodeVerdicts {
		looks = append(looks, look{word: string(each)})
	}
	m := layOut(racks, looks)
	m.HasParts = hasParts
	return m
}

// layOut draws a small fleet whole. Of a large one it opens the worst racks, under an overview of them all. The last look is that of all being well.
func layOut(racks []rack, worstFirst []look) rackMap {
	m, counts, top := rackMap{Racks: racks}, map[look]int{}, 0
	for _, r := range racks {
		for _, node := range r.nodes {
			counts[node.look]++
			top = max(top, node.Slot)
		}
	}
	for i := range racks {
		racks[i].Cabinets = cabinetsOf(racks[i].nodes, top)
	}
	for _, each := range worstFirst {
		if counts[each] > 0 {
			m.Legend = append(m.Legend, tally{each, counts[each]})
		}
	}
	if len(racks) <= mostRacksOpen {
		m.Open = racks
		return m
	}
	byLook := func(a, b rack) int { return slices.Index(worstFirst, a.look) - slices.Index(worstFirst, b.look) }
	for _, r := range slices.SortedStableFunc(slices.Values(racks), byLook) {
		if r.look != worstFirst[len(worstFirst)-1] && len(m.Open) < mostRacksOpen {
			m.Open = append(m.Open, r)
		} else {
			m.Folded = append(m.Folded, r)
		}
	}
	return m
}

// slotOf is 0 for a node that has none.
func slotOf(reported string) int {
	if slot, err := strconv.Atoi(reported); err == nil && slot > 0 && slot <= highestSlot {
		return slot
	}
	return 0
}

// cabinetsOf draws every slot from the fleet's highest down to 1, so that racks line up. Nodes without a slot follow.
func cabinetsOf(nodes []row, top int) []cabinet {
	bySerial := map[string]map[int][]row{}
	var loose cabinet
	for _, seated := range nodes {
		if seated.Slot == 0 {
			loose.Rows = append(loose.Rows, seated)
			continue
		}
		if bySerial[seated.rackSerial] == nil {
			bySerial[seated.rackSerial] = map[int][]row{}
		}
		bySerial[seated.rackSerial][seated.Slot] = append(bySerial[seated.rackSerial][seated.Slot], seated)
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
