package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

func TestOneRoundsWrongHashFailsABurnInAndRetryStartsItAgain(t *testing.T) {
	staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{use: gpu-burn, startupTimeout: 2h, timeout: 90m, duration: 4h}]", func(s *stage) {
		begun := hourly(s, func(node string, round int, result *agent.Result) {
			result.Evidence.Metrics = map[string]float64{"minTFLOPS": 1800}
			for _, gpu := range []string{"0", "1"} {
				answer := evidence.Answer{Part: cause.Part{Kind: cause.GPU, ID: gpu}, Hash: "right"}
				if node == "n2" && round == 2 {
					answer.Hash = "wrong"
				}
				result.Evidence.Answers = append(result.Evidence.Answers, answer)
			}
		})
		r := s.submit()
		s.is(r, results.RunFailed, "has the hash wrong")
		require.Len(t, r.BadNodes, 1)
		assert.Equal(t, "n2", r.BadNodes[0].Node)

		s.is(s.retry(), results.RunPassed)
		assert.Equal(t, [2]int{4, 8}, [2]int{begun("n1"), begun("n2")})
	})
}
