package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

// round applies to some nodes the demands that depend on how far they reach. The notes say how speed is judged.
func (a *attempt) round(nodes []string, number int, startBy time.Time, expect []string) (round workload.Round, notes []string) {
	demands, span := a.work.Step.Demands, spanOf(nodes, a.work.RackOf)
	for _, node := range nodes {
		span.Card = cmp.Or(span.Card, a.cards[node])
	}
	round = workload.Round{
		Nodes: nodes, Hostnames: a.hostnames, Number: number, StartBy: startBy, Expect: slices.Clone(expect),
		Want: evidence.Want{
			Nodes: len(nodes), GPUsPerNode: a.work.Step.GPUsPerNode, Command: a.work.Step.Workload.Command,
			RDMA:          demands.RDMA.Expected(span, a.work.NIC.Requested()),
			ViaHostMemory: demands.ViaHostMemory, OneNVLinkDomain: demands.NVLinkInRack && span.Nodes > 1 && span.Racks == 1,
			Rails: len(a.work.NIC.Rails), GPU: demands.GPU, DriverVersion: demands.DriverVersion, VBIOSVersion: demands.VBIOSVersion,
		},
	}
	round.Want.HigherIsBetter = map[string]bool{}
	for metric, better := range a.work.Step.Compare {
		round.Want.HigherIsBetter[metric] = better == plan.Higher
	}
	for _, floor := range demands.FloorsFor(span) {
		round.Expect = append(round.Expect, floor.Rule())
		notes = append(notes, fmt.Sprintf("the floor of %g is the catalog's: %s", floor.AtLeast, floor.Source))
	}
	switch format, _ := formats.Describe(a.work.Step.Parser); {
	case !demands.SpeedIsOpen || len(notes) > 0:
	case round.Want.RDMA && format.Routes != nil:
		round.Want.LineRate = format.Routes(a.work.Step.Workload.Env).LineRate
	default:
		notes = []string{"speed was not judged: no published figure is comparable; set expect"}
	}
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
