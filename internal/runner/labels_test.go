package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

func TestOnlyAVerdictBecomesALabel(t *testing.T) {
	var plain, strict, narrowed results.Header
	strict.Outline.Outliers.Fail, narrowed.Parameters.Checks = true, []string{"one"}
	for verdict, want := range map[results.Verdict][3]results.Verdict{
		results.Passed:       {"passed", "passed", ""},
		results.Failed:       {"failed", "failed", "failed"},
		report.Slow:          {"passed", "slow", ""},
		results.Error:        {},
		results.NotEvaluated: {},
		results.LeftOut:      {},
	} {
		node := report.Node{Verdict: verdict}
		assert.Equal(t, want, [3]results.Verdict{labelOf(node, false, &plain), labelOf(node, false, &strict), labelOf(node, false, &narrowed)}, verdict)
	}
}

func TestFailOnFlakyWithholdsAPass(t *testing.T) {
	var plain, strict, narrowed results.Header
	strict.Outline.FailOnFlaky = true
	narrowed.Outline.FailOnFlaky, narrowed.Parameters.Checks = true, []string{"one"}
	for verdict, want := range map[results.Verdict][3]results.Verdict{
		results.Passed: {"passed", "flaky", "flaky"},
		report.Slow:    {"passed", "flaky", "flaky"},
		results.Failed: {"failed", "failed", "failed"},
		results.Error:  {},
	} {
		node := report.Node{Verdict: verdict}
		assert.Equal(t, want, [3]results.Verdict{labelOf(node, true, &plain), labelOf(node, true, &strict), labelOf(node, true, &narrowed)}, verdict)
	}
}
