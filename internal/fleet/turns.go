package fleet

import "slices"

// Turns gives each node its place in the order of testing. It is empty for a run that has no such order.
type Turns map[string]int

// TurnsOf collects those of some racks.
func TurnsOf(racks []Rack) Turns {
	turns := Turns{}
	for _, rack := range racks {
		for i, turn := range rack.Turns {
			turns[rack.Nodes[i].Name] = turn
		}
	}
	return turns
}

// First is the earliest turn of some nodes.
func (t Turns) First(nodes []string) int {
	if len(nodes) == 0 {
		return 0
	}
	return t[slices.MinFunc(nodes, func(a, b string) int { return t[a] - t[b] })]
}

// LaneNames lists the lanes in the order in which Argo should start them.
func LaneNames(lanes []Lane) []string {
	var names []string
	first := map[string]int{}
	for _, lane := range lanes {
		var turns []int
		for _, rack := range lane.Racks {
			turns = append(turns, rack.Turns...)
		}
		if names = append(names, lane.Name); turns != nil {
			first[lane.Name] = slices.Min(turns)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return first[a] - first[b] })
	return names
}
