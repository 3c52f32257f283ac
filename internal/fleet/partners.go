package fleet

import (
	"errors"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
)

var errNoTrays = errors.New("target.partners borrows rack-mates for the trays that you name; name them with -p nodes=NAME,NAME")

// possiblePartners leaves out of a target what picks the trays to repair: their names and their taints.
func possiblePartners(nodes []Node, target plan.Target) []*Node {
	return Targeted(nodes, plan.Target{NodeSelector: target.NodeSelector, MatchExpressions: target.MatchExpressions})
}

// borrow picks up to count idle, healthy rack-mates, neither cordoned nor quarantined, for each rack of the usable nodes.
func borrow(count int, usable, fleet []*Node, places map[string]spot, p policy) []*Node {
	wanted := map[string]int{}
	for _, node := range usable {
		wanted[places[node.Name].rack] = count
	}
	p.includeCordoned, p.idleOnly = false, true
	var partners []*Node
	for _, node := range fleet {
		if spot := places[node.Name]; wanted[spot.rack] > 0 && spot.fault == nil && p.judge(node) == nil && !node.Quarantined() && !node.Faulty && !slices.Contains(usable, node) {
			wanted[spot.rack]--
			partners = append(partners, node)
		}
	}
	return partners
}
