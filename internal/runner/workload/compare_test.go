package workload

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/metrics"
	"github.com/seatrial/seatrial/internal/plan"
)

// reporting is a gang that compares rate, and whose pods print these metrics, as in "rate=1 gpu=0, rate=2 gpu=1".
func reporting(t *testing.T, logs ...string) *observation {
	s := cleanObservation()
	s.step.Parser, s.step.Workload.Launcher, s.expect = "metrics", plan.LauncherExec, nil
	s.step.Compare, s.nodes, s.pods = map[string]plan.Better{"rate": plan.Higher}, s.nodes[:len(logs)], s.pods[:len(logs)]
	for i, log := range logs {
		log = "SEATRIAL_METRIC " + strings.ReplaceAll(log, ", ", "\nSEATRIAL_METRIC ") + "\nSEATRIAL_DONE\n"
		shown, err := evidence.Read(metrics.Format.New(evidence.Want{HigherIsBetter: map[string]bool{"rate": true}}), strings.NewReader(log))
		require.NoError(t, err)
		s.pods[i].result = &agent.Result{Evidence: &shown}
	}
	return s
}

func TestWhatCompareNamesMustBeReported(t *testing.T) {
	whole := reporting(t, "rate=3 gpu=0, rate=4 gpu=1", "rate=2 gpu=0").judge()
	assert.Empty(t, whole.Causes)
	assert.Equal(t, map[string]float64{"rate": 2}, whole.Metrics)
	assert.Len(t, whole.Parts, 3)
	assert.Empty(t, reporting(t, "rate=3", "other=1").judge().Causes, "one rank may speak for a gang")

	assert.Equal(t, "rate was not reported, and compare names it", reporting(t, "rat=3").judge().Reason)
	assert.Equal(t, "rate was reported for the parts of some nodes, but not of b", reporting(t, "rate=3 gpu=0", "other=1").judge().Reason)

	s := reporting(t, "rate=3 gpu=0", "other=1")
	s.step.Workload.Launcher = plan.LauncherMPI
	assert.Equal(t, []cause.Code{cause.CannotApply}, s.judge().Causes.Codes())

	s = reporting(t, "rate=3")
	s.step.Witness, s.step.Compare["nicErrors"] = &plan.Witness{}, plan.Lower
	assert.Equal(t, []cause.Code{cause.Unwitnessed}, s.judge().Causes.Codes())
}

func TestARuleHoldsForEveryPart(t *testing.T) {
	s := reporting(t, "rate=41 gpu=0, rate=22 gpu=1")
	s.expect = []string{"rate > 30"}
	causes := s.judge().Causes
	require.Len(t, causes, 1)
	assert.Equal(t, cause.Part{Kind: cause.GPU, ID: "1"}, causes[0].Part)
	assert.Equal(t, "gpu 1: rate is 22, expected rate > 30", causes[0].Detail)
}
