package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

func TestLineRateJudgesWhatNothingElseDoes(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*plan.Step)
		want   evidence.LineRate
	}{
		"over the NICs": {func(*plan.Step) {}, evidence.OfNode},
		"over NVLink":   {func(s *plan.Step) { s.Demands.RDMA.Used = plan.ReachAcrossRacks }, ""},
		"across racks":  {func(s *plan.Step) { s.Demands.RDMA.Used = plan.ReachAcrossRacks }, evidence.OfNode},
		"with expect":   {func(s *plan.Step) { s.Demands.SpeedIsOpen = false }, ""},
		"with a floor":  {func(s *plan.Step) { s.Demands.Floors = []plan.Floor{{MinNodes: 2, MaxNodes: 2}} }, ""},
		"without P2P":   {func(s *plan.Step) { s.Workload.Env = map[string]string{"NCCL_P2P_DISABLE": "1"} }, evidence.OfGPU},
	} {
		step := &plan.Step{Parser: "nccl", Demands: plan.Demands{SpeedIsOpen: true, RDMA: plan.RDMA{Used: plan.ReachAcrossNodes}}}
		c.change(step)
		a := &attempt{runner: &runner{}, work: &workload.Attempt{Step: step}}
		if name == "across racks" {
			a.work.RackOf = map[string]string{"a": "r1", "b": "r2"}
		}
		round, _ := a.round([]string{"a", "b"}, 1, time.Time{}, nil)
		assert.Equal(t, c.want, round.Want.LineRate, name)
	}
}
