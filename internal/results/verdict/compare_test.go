package verdict_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// ownCheck has node a report one value of a metric, and its five peers another.
func ownCheck(metric string, better plan.Better, own, peers float64) *results.Run {
	s := newStory("x")
	if better != "" {
		s.Header.Outline.Checks[0].Compare = map[string]plan.Better{metric: better}
	}
	gangs := s.attempt("x", "a b c d e f").Gangs
	for i := range gangs {
		gangs[i].Metrics = map[string]float64{metric: peers}
	}
	gangs[0].Metrics[metric] = own
	return s.Run
}

func TestADeclaredMetricIsCompared(t *testing.T) {
	for _, test := range []struct {
		better     plan.Better
		own, peers float64
		want       string
	}{
		{plan.Higher, 22, 41.5, "rate is 22, 47.0% below the median of its peers (41.5; tolerance 5%)"},
		{plan.Lower, 22, 41.5, ""},
		{plan.Lower, 50, 40, "rate is 50, 25.0% above the median of its peers (40; tolerance 5%)"},
		{plan.Higher, 50, 40, ""},
		{plan.Higher, 0, 40, "rate is 0, 100.0% below the median of its peers (40; tolerance 5%)"},
		{plan.Lower, 3, 0, "rate is 3, above the median of its peers (0; tolerance 5%)"},
		{plan.Lower, 0, 0, ""},
		{plan.Higher, -2.05, -2, ""},
		{plan.Lower, -1.95, -2, ""},
		{plan.Higher, -3, -2, "rate is -3, 50.0% below the median of its peers (-2; tolerance 5%)"},
		{plan.Lower, 1, -2, "rate is 1, 150.0% above the median of its peers (-2; tolerance 5%)"},
	} {
		d := verdict.Decide(ownCheck("rate", test.better, test.own, test.peers))
		_, err := json.Marshal(d)
		require.NoError(t, err)
		assert.Empty(t, d.Notices)
		if assert.Equal(t, test.want == "", d.Green(), test); test.want == "" {
			assert.Empty(t, d.Outliers, test)
		} else if assert.Equal(t, "a", accused(d), test) {
			assert.Equal(t, test.want, d.BadNodes[0].Causes.String())
		}
	}
}

func TestAnUndeclaredMetricFarFromItsPeersIsNoticed(t *testing.T) {
	d := verdict.Decide(ownCheck("rate", "", 22, 41.5))
	assert.True(t, d.Green())
	assert.Equal(t, []string{"x, a (rack r1): rate is 22 where its peers have 41.5; to have that judged, give the check `compare: {rate: higher}`, or `lower` if less is better"}, d.Notices)
	assert.Len(t, verdict.Decide(ownCheck("rate", "", 80, 41.5)).Notices, 1)
	assert.Empty(t, verdict.Decide(ownCheck("rate", "", 36, 41.5)).Notices)
	assert.Empty(t, verdict.Decide(ownCheck("minTempMargin", "", 22, 41.5)).Notices)
}

func TestAnOldRunIsNotComparedByANewParsersNames(t *testing.T) {
	run := ownCheck("minGbps", "", 22, 41.5)
	require.NotEmpty(t, verdict.Decide(run).Outliers)
	run.Header.Format = 1
	assert.Empty(t, verdict.Decide(run).Outliers)
}

func TestAOnceCheckHasAHistoryOnlyIfItAsks(t *testing.T) {
	s := newStory("x")
	s.Header.Outline.Checks[0].Scope = plan.ScopeOnce
	s.attempt("x", "").Gangs = []results.Gang{{Verdict: results.Passed, Metrics: map[string]float64{speed: 3}}}
	assert.Empty(t, verdict.Decide(s.Run).Measures)
	s.Header.Outline.Checks[0].Compare = map[string]plan.Better{speed: plan.Higher}
	assert.Len(t, verdict.Decide(s.Run).Measures, 1)
}
