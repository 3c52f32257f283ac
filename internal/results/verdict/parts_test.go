package verdict_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// speed is a metric that a parser has compared.
const speed = "avgTFLOPsPerGPU"

// burns gives each node two GPUs at 1000, apart from those named as in "a1".
func burns(attempt *results.Attempt, metric string, values map[string]float64) {
	for i := range attempt.Gangs {
		gang, worst := &attempt.Gangs[i], 1000.0
		for _, node := range gang.Nodes {
			for _, id := range []string{"0", "1"} {
				value, given := values[node+id]
				if !given {
					value = 1000
				}
				worst = min(worst, value)
				gang.Parts = append(gang.Parts, evidence.PartValue{Metric: metric, Node: node, Part: cause.Part{Kind: cause.GPU, ID: id}, Value: value})
			}
		}
		gang.Metrics = map[string]float64{metric: worst}
	}
}

func slowOnes(d *verdict.Decision) (parts []string, nodes string) {
	for _, o := range d.Outliers {
		parts = append(parts, o.Node+o.Part.ID)
	}
	for _, node := range d.Nodes {
		if node.Verdict == results.NodeSlow {
			nodes += node.Name
		}
	}
	return parts, nodes
}

func TestAnOutlierIsAPart(t *testing.T) {
	for name, test := range map[string]struct {
		values    map[string]float64
		parts     []string
		slow, bad string
		want      results.RunVerdict
	}{
		"healthy":            {map[string]float64{"a1": 970}, nil, "", "", results.RunPassed},
		"past the tolerance": {map[string]float64{"a1": 930}, []string{"a1"}, "a", "", results.RunPassed},
		"past twice that":    {map[string]float64{"a1": 880}, []string{"a1"}, "a", "a", results.RunFailed},
		"one in each rack":   {map[string]float64{"a1": 800, "e0": 880}, []string{"a1", "e0"}, "ae", "ae", results.RunFailed},
		"a whole tray":       {map[string]float64{"b0": 870, "b1": 880}, []string{"b0", "b1"}, "b", "b", results.RunFailed},
		"all over a rack":    {map[string]float64{"a1": 860, "b1": 870, "c1": 880, "d1": 910}, []string{"a1", "b1", "c1", "d1"}, "abcd", "", results.RunFailed},
		"worse than those":   {map[string]float64{"a1": 500, "b1": 910, "c1": 920, "d1": 930}, []string{"a1", "b1", "c1", "d1"}, "abcd", "a", results.RunFailed},
	} {
		for _, gangs := range []string{"abcd ef", "abcdef", "a b c d e f"} {
			t.Run(name+"/"+gangs, func(t *testing.T) {
				s := newStory("x")
				burns(s.attempt("x", gangs), speed, test.values)
				d := verdict.Decide(s.Run)
				parts, slow := slowOnes(d)
				assert.Equal(t, []any{test.parts, test.slow, test.bad, test.want}, []any{parts, slow, accused(d), d.Verdict})
				for _, node := range d.Nodes {
					assert.Equal(t, node.Verdict == results.NodeSlow && !d.Green() && node.Name != "d" && (name != "worse than those" || node.Name == "a"), node.Label == "slow", node.Name)
				}
			})
		}
	}
}

func TestAnOutlierPartIsNamedInFullAndOnce(t *testing.T) {
	s := newStory("x")
	attempt := s.attempt("x", "abcd ef")
	sees(attempt, "GPU-1", 0)
	burns(attempt, speed, map[string]float64{"a1": 880})
	burns(attempt, "busBandwidthGBps", map[string]float64{"a1": 890})
	attempt.Gangs[0].Metrics[speed] = 880
	d := verdict.Decide(s.Run)
	require.Len(t, d.BadNodes, 1)
	part := cause.Part{Kind: cause.GPU, ID: "1", UUID: "GPU-1", Serial: "s-GPU-1", Address: "0009:06:00.0", Module: "1"}
	detail := fmt.Sprintf("%s of GPU 1 is 880, 12.0%% below the median of its peers (1000; tolerance 5%%)", speed)
	assert.Equal(t, cause.List{cause.New(cause.Outlier, "%s", detail).On("a").At(part)}, d.BadNodes[0].Causes)
	assert.False(t, d.BadNodes[0].Suspect)
}

func TestPartsOfAFailedGang(t *testing.T) {
	for name, test := range map[string]struct {
		cause cause.Cause
		parts []string
	}{
		"the parser has failed one": {onGPU(cause.GPUFault, "1"), []string{"b0"}},
		"below a floor":             {cause.New(cause.TooSlow, "too slow"), []string{"a1", "b0"}},
		"a crash":                   {cause.New(cause.Crashed, "died").On("c"), nil},
	} {
		s := newStory("x")
		burns(s.attempt("x", "abcd ef", test.cause), speed, map[string]float64{"a1": 500, "b0": 880})
		parts, _ := slowOnes(verdict.Decide(s.Run))
		assert.Equal(t, test.parts, parts, name)
	}
}

func TestAPartAloneIsNoPeerOfOneInAGang(t *testing.T) {
	s := newStory("x")
	burns(s.attempt("x", "abcd e f"), speed, map[string]float64{"e0": 500, "e1": 500, "f0": 500, "f1": 500})
	assert.Empty(t, verdict.Decide(s.Run).Outliers)
}
