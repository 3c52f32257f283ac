package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/results"
)

func TestAnUndeliveredSummaryIsInThePrintedAndTheStoredReport(t *testing.T) {
	const notice = "the summary was not delivered: results.webhookSecret chat: the Secret does not exist, or has no key url"
	for _, want := range []results.RunVerdict{results.RunPassed, results.RunFailed} {
		staged(t, `
results: {webhookSecret: chat}
checks: [{name: own, scope: node, command: [x]}]`, func(s *stage) {
			s.act = func(_ job, node string) *agent.Result { return failIf(want == results.RunFailed && node == "n1", node) }
			stored := s.submit()
			s.is(stored, want, notice)
			assert.NotEmpty(s.t, stored.Undelivered)
			assert.Equal(s.t, 1, strings.Count(strings.Join(s.said.lines, ""), notice))
		})
	}
}
