package verdict_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// loopsBack adds an attempt in which each of some nodes tests its NICs alone. slow gives the nodes by their slow rail.
func (s story) loopsBack(nodes string, slow map[int]string) {
	nic := func(rail int) cause.Part {
		return cause.Part{Kind: cause.NIC, ID: fmt.Sprint("mlx5_", rail), Address: fmt.Sprint("000", rail, ":03:00.0")}
	}
	var causes cause.List
	for rail, nodes := range slow {
		for _, node := range nodes {
			causes = append(causes, cause.New(cause.NICSlow, "slow").On(string(node)).At(nic(rail)))
		}
	}
	attempt := s.attempt("nics", nodes, causes...)
	for i := range attempt.Gangs {
		gang := &attempt.Gangs[i]
		gang.Metrics, gang.Suspects = map[string]float64{perftest.MetricPercent: 97}, nil
		for rail := range 4 {
			value := evidence.PartValue{Metric: perftest.MetricPercent, Node: gang.Nodes[0], Part: nic(rail), Value: 97}
			if len(gang.Causes.Where(func(c cause.Cause) bool { return c.Part == nic(rail) })) > 0 {
				value.Value, gang.Metrics[perftest.MetricPercent] = 48, 48
			}
			gang.Parts = append(gang.Parts, value)
		}
	}
}

func TestARailThatIsSlowOnAWholeRackIsItsSwitch(t *testing.T) {
	outcome := func(s story) (bad, places []string) {
		decision := verdict.Decide(s.Run)
		assert.Equal(t, results.RunFailed, decision.Verdict)
		for _, node := range decision.BadNodes {
			bad = append(bad, node.Node)
		}
		var causes cause.List
		for _, f := range decision.Findings {
			causes = causes.With(f.Causes...)
		}
		return bad, parsertest.Places(causes)
	}

	s := newStory("nics")
	s.loopsBack("a b c d e f", map[int]string{2: "abcd"})
	bad, places := outcome(s)
	assert.Empty(t, bad)
	assert.Equal(t, []string{"fabric-slow switch rail 2"}, places)

	s = newStory("nics")
	s.loopsBack("a b c d e f", map[int]string{2: "abcd", 1: "b"})
	bad, places = outcome(s)
	assert.Equal(t, []string{"b"}, bad)
	assert.Equal(t, []string{"fabric-slow switch rail 2", "nic-slow b nic mlx5_1"}, places)

	// A retry of only the slow trays is not the whole rack.
	s = newStory("nics")
	s.loopsBack("a b c d e f", map[int]string{2: "ab"})
	s.loopsBack("a b", map[int]string{2: "ab"})
	bad, _ = outcome(s)
	assert.Equal(t, []string{"a", "b"}, bad)
}

func TestAGangsSlowRailMakesNoTrayBad(t *testing.T) {
	s := newStory("nics")
	s.attempt("nics", "abcd ef", cause.New(cause.FabricSlow, "slow").At(cause.Part{Kind: cause.Switch, ID: "rail 2"}))
	decision := verdict.Decide(s.Run)
	assert.Equal(t, results.RunFailed, decision.Verdict)
	assert.Empty(t, decision.BadNodes)
}
