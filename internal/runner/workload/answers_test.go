package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestAGangsHashesReachTheVoteBesideAnotherFault(t *testing.T) {
	gpu := cause.Part{Kind: cause.GPU, ID: "0"}
	s := &observation{step: &plan.Step{Parser: "gpu-burn"}, nodes: []string{"a", "b", "c"}}
	for i, hash := range []string{"x", "x", "y"} {
		shown := &evidence.Evidence{Seen: true, Complete: true, Answers: []evidence.Answer{{Part: gpu, Hash: hash}}}
		s.pods = append(s.pods, podState{node: s.nodes[i], index: i, started: true, ended: true, result: &agent.Result{Evidence: shown}})
	}
	voted := func() results.Entry {
		entry, _ := results.NewLedger([]results.Attempt{{Gangs: []results.Gang{s.judge()}}}).Find("", "c")
		return entry
	}
	const differs = "on c: the result of GPU 0 has the hash y, where 2 of 3 GPUs in its rack have x"
	assert.Equal(t, results.Failed, voted().Verdict)
	assert.Equal(t, cause.List{cause.New(cause.ResultDiffers, differs).On("c").At(gpu)}, voted().Causes)

	s.pods[0].result.Evidence.Causes = cause.List{cause.New(cause.SlowGPU, "slow").At(gpu)}
	assert.Equal(t, "on a: slow; "+differs, voted().Reason)
}
