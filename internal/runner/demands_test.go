package runner

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

func TestFloorsAndRDMAFollowTheGangsSpan(t *testing.T) {
	a := &attempt{runner: &runner{}, work: &workload.Attempt{RackOf: map[string]string{"a": "r1", "b": "r1", "c": "r2"}, Step: &plan.Step{Demands: plan.Demands{
		Floors:      []plan.Floor{{Metric: "speed", AtLeast: 750, MinNodes: 2, MaxNodes: 18, Source: "a paper"}},
		SpeedIsOpen: true, RDMA: plan.RDMA{Used: plan.ReachAcrossRacks},
	}}}}
	for nodes, want := range map[string]struct {
		expect []string
		rdma   bool
		note   string
	}{
		"a":  {[]string{"own"}, false, "no floor was applied"},
		"ab": {[]string{"own", "speed >= 750"}, false, "a paper"},
		"ac": {[]string{"own"}, true, "no floor was applied"},
	} {
		round, notes := a.round(strings.Split(nodes, ""), 1, time.Time{}, []string{"own"})
		assert.Equal(t, want.expect, round.Expect, nodes)
		assert.Equal(t, want.rdma, round.Want.RDMA, nodes)
		assert.Contains(t, strings.Join(notes, "\n"), want.note, nodes)
	}
}

func TestAFloorForSXMSparesTheNodesWithCards(t *testing.T) {
	step := &plan.Step{Demands: plan.Demands{Floors: []plan.Floor{{Metric: "speed", AtLeast: 432, MinNodes: 1, MaxNodes: 1, Form: "sxm"}}}}
	stored := &results.Run{Lanes: []fleet.Lane{{Racks: []fleet.Rack{{Cards: map[string]string{"card": "pcie"}}}}}}
	a := (&runner{task: plan.Task{Step: step, Agent: &plan.AgentImage{}}}).newAttempt(stored, nil, "")
	for node, want := range map[string][]string{"card": nil, "other": {"speed >= 432"}} {
		round, _ := a.round([]string{node}, 1, time.Time{}, nil)
		assert.Equal(t, want, round.Expect, node)
	}
}
