package workload

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
)

// RoundOn applies to some nodes the demands that depend on how far they reach. The notes say how speed is judged.
func (a *Attempt) RoundOn(nodes []string, span plan.Span, expect []string) (round Round, notes []string) {
	demands := a.Step.Demands
	round = Round{
		Nodes: nodes, Expect: slices.Clone(expect),
		Want: evidence.Want{
			Nodes: len(nodes), GPUsPerNode: a.Step.GPUsPerNode, Command: a.Step.Workload.Command,
			RDMA:          demands.RDMA.Expected(span, a.NIC.Requested()),
			ViaHostMemory: demands.ViaHostMemory, OneNVLinkDomain: demands.NVLinkInRack && span.Nodes > 1 && span.Racks == 1,
			Rails: len(a.NIC.Rails), GPU: demands.GPU, DriverVersion: demands.DriverVersion, VBIOSVersion: demands.VBIOSVersion,
		},
	}
	round.Want.HigherIsBetter = map[string]bool{}
	for metric, better := range a.Step.Compare {
		round.Want.HigherIsBetter[metric] = better == plan.Higher
	}
	for _, floor := range demands.FloorsFor(span) {
		round.Expect = append(round.Expect, floor.Rule())
		notes = append(notes, fmt.Sprintf("the floor of %g is the catalog's: %s", floor.AtLeast, floor.Source))
	}
	switch format, _ := formats.Describe(a.Step.Parser); {
	case !demands.SpeedIsOpen || len(notes) > 0:
	case round.Want.RDMA && format.Routes != nil:
		round.Want.LineRate = format.Routes(a.Step.Workload.Env).LineRate
	default:
		notes = []string{"no floor was applied to its speed: no published figure is comparable; set expect"}
	}
	return round, notes
}
