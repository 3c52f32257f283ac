package results

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNotTestingAgainClearsNothing(t *testing.T) {
	for _, c := range []struct {
		attempts []Verdict
		want     Verdict
	}{
		{[]Verdict{Failed, LeftOut}, Failed},
		{[]Verdict{Failed, NotEvaluated, LeftOut}, Failed},
		{[]Verdict{Failed, Error, NotEvaluated, LeftOut}, NotEvaluated},
		{[]Verdict{Error, NotEvaluated, NotEvaluated, LeftOut}, NotEvaluated},
		{[]Verdict{NotEvaluated, LeftOut}, LeftOut},
		{[]Verdict{Failed, Error, NotEvaluated, Passed}, Passed},
	} {
		var attempts []Attempt
		for i, verdict := range c.attempts {
			attempts = append(attempts, Attempt{AttemptID: AttemptID{Step: "diag", Number: i + 1}, Gangs: []Gang{{Nodes: []string{"n1"}, Verdict: verdict}}})
		}
		assert.Equal(t, c.want, NewLedger(attempts).Verdict("diag", "n1"), c.attempts)
	}
}
