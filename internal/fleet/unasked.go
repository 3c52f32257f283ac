package fleet

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// mostUnaskedNamed is more than a rack has.
const mostUnaskedNamed = 24

// Unasked is the part of the target that a run's parameters left out. Its JSON is stored.
type Unasked struct {
	// Racks are those that the run did not touch.
	Racks []string `json:"racks,omitempty"`
	// Nodes names the first of the others, and NodeCount counts them all.
	Nodes     []string `json:"nodes,omitempty"`
	NodeCount int      `json:"nodeCount,omitempty"`
}

// unasked takes the nodes that the run was asked for, with the partners that it borrowed.
func unasked(targeted, taken []*Node, places map[string]spot) *Unasked {
	names, touched, racks := nameSet(taken), sets.New(""), sets.New[string]()
	for _, node := range taken {
		touched.Insert(places[node.Name].rack)
	}
	var nodes []string
	for _, node := range targeted {
		switch rack := places[node.Name].rack; {
		case names.Has(node.Name):
		case touched.Has(rack):
			nodes = append(nodes, node.Name)
		default:
			racks.Insert(rack)
		}
	}
	slices.Sort(nodes)
	return &Unasked{Racks: slices.Sorted(slices.Values(racks.UnsortedList())), Nodes: nodes[:min(len(nodes), mostUnaskedNamed)], NodeCount: len(nodes)}
}
