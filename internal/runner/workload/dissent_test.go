package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestAFactThatDiffersWithinAGangFails(t *testing.T) {
	s := &observation{
		step:  &plan.Step{Parser: "nvidia-smi", Demands: plan.Demands{SameInRack: []string{"driverVersion"}}},
		nodes: []string{"a", "b", "c"}, rackOf: map[string]string{"a": "r1", "b": "r1", "c": "r1"},
	}
	for i, driver := range []string{"580", "580", "570"} {
		shown := &evidence.Evidence{Seen: true, Complete: true, Facts: map[string]string{"driverVersion": driver}}
		s.pods = append(s.pods, podState{node: s.nodes[i], index: i, started: true, ended: true, result: &agent.Result{Evidence: shown}})
	}
	outcome := s.judge()
	assert.Equal(t, results.Failed, outcome.Verdict)
	assert.Equal(t, "on c: driverVersion is 570, where its rack has 580 on 2 nodes", outcome.Reason)
	assert.Equal(t, []string{"c"}, outcome.Suspects)

	s.rackOf["c"] = "r2"
	assert.Equal(t, results.Passed, s.judge().Verdict)
}
