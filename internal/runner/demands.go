package runner

import (
	"cmp"
	"time"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

// round is one run of the step on some nodes. The notes say how speed is judged.
func (a *attempt) round(nodes []string, number int, startBy time.Time, expect []string) (round workload.Round, notes []string) {
	span := spanOf(nodes, a.work.RackOf)
	for _, node := range nodes {
		span.Card = cmp.Or(span.Card, a.cards[node])
	}
	round, notes = a.work.RoundOn(nodes, span, expect)
	round.Hostnames, round.Number, round.StartBy = a.hostnames, number, startBy
	return round, notes
}

// spanOf is how far a gang reaches.
func spanOf(nodes []string, rackOf map[string]string) plan.Span {
	racks := map[string]bool{}
	for _, node := range nodes {
		racks[rackOf[node]] = true
	}
	return plan.Span{Nodes: len(nodes), Racks: len(racks)}
}
