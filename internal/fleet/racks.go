package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// Rack is the nodes that are tested together.
type Rack struct {
	Name   string     `json:"name"`
	Clique string     `json:"clique,omitempty"`
	Nodes  []Identity `json:"nodes"`
	// Partners names those of the nodes that are only borrowed. They do not count toward coverage.
	Partners []string `json:"partners,omitempty"`
	// Turns has, in a routine run, each of the Nodes' places in the order of testing.
	Turns []int `json:"turns,omitempty"`
	// Cards holds Node.Card by name, for the nodes that have one.
	Cards map[string]string `json:"cards,omitempty"`
}

// Lane is the racks that one branch of the workflow drives.
type Lane struct {
	Name  string `json:"name"`
	Racks []Rack `json:"racks"`
}

// spot is where a node stands, and what is wrong with that.
type spot struct {
	rack  string
	fault cause.List
}

// place looks at every targeted node, left out or not, so that racks keep their names from run to run.
func place(targeted []*Node, outline plan.Outline) map[string]spot {
	rackLabel := outline.Target.RackLabel
	hasCliques := slices.ContainsFunc(targeted, func(n *Node) bool { return n.Labels[CliqueLabel] != "" })
	if rackLabel == "" && !hasCliques {
		return placeInGroups(targeted, outline.Checks)
	}
	label := cmp.Or(rackLabel, CliqueLabel)
	places := make(map[string]spot, len(targeted))
	byRack := map[string][]*Node{}
	for _, node := range targeted {
		here := spot{rack: node.Labels[label]}
		switch {
		case hasCliques && node.Labels[CliqueLabel] == "":
			here.fault = node.because(cause.OutsideFabric, "it lacks the %s label that other nodes have, so it has not joined an NVLink fabric", CliqueLabel)
		case here.rack == "":
			here.fault = node.because(cause.RackUnknown, "it lacks the rack label %s", label)
		default:
			byRack[here.rack] = append(byRack[here.rack], node)
		}
		places[node.Name] = here
	}
	for rack, nodes := range byRack {
		clique := majority(nodes, func(n *Node) string { return n.Labels[CliqueLabel] })
		for _, node := range nodes {
			if own := node.Labels[CliqueLabel]; own != clique {
				places[node.Name] = spot{rack, node.because(cause.OutsideFabric, "its clique %s disagrees with rack %s, whose clique is %s", own, rack, clique)}
			}
		}
	}
	return places
}

// smallestGroup keeps a fleet without racks from needing a runner for every few nodes.
const smallestGroup = 16

// placeInGroups cuts a fleet without racks into groups that every rack check's nodesPerJob divides.
func placeInGroups(targeted []*Node, checks []plan.Summary) map[string]spot {
	size := smallestGroup
	for size < len(targeted) && slices.ContainsFunc(checks, func(c plan.Summary) bool {
		return c.Scope == plan.ScopeRack && c.NodesPerJob > 0 && size%c.NodesPerJob != 0
	}) {
		size++
	}
	places := make(map[string]spot, len(targeted))
	groups := Chunks(targeted, size, size)
	for i, nodes := range groups {
		name := fmt.Sprintf("group-%0*d", len(fmt.Sprint(len(groups))), i+1)
		for _, node := range nodes {
			places[node.Name] = spot{rack: name}
		}
	}
	return places
}

func group(usable, partners []*Node, places map[string]spot) []Rack {
	byName, borrowed := map[string]Rack{}, nameSet(partners)
	for _, node := range usable {
		name := places[node.Name].rack
		rack := byName[name]
		rack.Name, rack.Clique, rack.Nodes = name, node.Labels[CliqueLabel], append(rack.Nodes, node.Identity)
		if borrowed.Has(node.Name) {
			rack.Partners = append(rack.Partners, node.Name)
		}
		if node.Card != "" {
			if rack.Cards == nil {
				rack.Cards = map[string]string{}
			}
			rack.Cards[node.Name] = node.Card
		}
		byName[name] = rack
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Rack) int { return cmp.Compare(a.Name, b.Name) })
}

// Chunks cuts a list into pieces of size, or leaves it whole if size is 0.
// A remainder below least joins the piece before it, so that no node goes untested.
func Chunks[T any](list []T, size, least int) [][]T {
	if len(list) == 0 {
		return nil
	}
	var chunks [][]T
	for size > 0 && len(list) >= size+max(least, 1) {
		chunks, list = append(chunks, list[:size:size]), list[size:]
	}
	return append(chunks, list)
}

// Lanes gives each rack a lane of its own name, or shares the racks out among most lanes.
func Lanes(racks []Rack, most int) []Lane {
	size := (len(racks) + most - 1) / most
	var lanes []Lane
	for _, share := range Chunks(racks, size, 1) {
		name := share[0].Name
		if len(share) > 1 {
			name = fmt.Sprintf("%s+%d", name, len(share)-1)
		}
		lanes = append(lanes, Lane{Name: name, Racks: share})
	}
	return lanes
}

// NodeNames lists the rack's nodes.
func (r Rack) NodeNames() []string {
	names := make([]string, len(r.Nodes))
	for i, node := range r.Nodes {
		names[i] = node.Name
	}
	return names
}

// CountTargeted counts the nodes of some racks, less the partners, which are no part of coverage.
func CountTargeted(racks []Rack) int {
	count := 0
	for _, rack := range racks {
		count += len(rack.Nodes) - len(rack.Partners)
	}
	return count
}
