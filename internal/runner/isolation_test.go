package runner

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/runner/isolate"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

func searchOf(gang *results.Gang) *search {
	return (&attempt{stored: &results.Run{}, work: &workload.Attempt{Step: &plan.Step{Parser: "nccl"}}}).newSearch(gang)
}

func TestAPairIsJudgedAgainstPairsOfItsSize(t *testing.T) {
	s := searchOf(&results.Gang{Causes: cause.List{cause.New(cause.TooSlow, "slow")}})
	pair := func(verdict results.Verdict, nodes int, speed float64) results.Gang {
		return results.Gang{Verdict: verdict, Nodes: make([]string, nodes), Metrics: map[string]float64{"busBandwidthGBps": speed}}
	}
	outcomes := s.compare([]isolate.Pair{{"a", "A"}, {"b", "B"}, {"c", "C"}, {"d", "D"}, {"e", "E"}, {"f", "F"}}, []results.Gang{
		pair(results.Passed, 2, 840), pair(results.Passed, 2, 810), pair(results.Passed, 2, 750),
		pair(results.Passed, 3, 500), pair(results.Failed, 2, 2000), pair(results.Error, 2, 0),
	})
	assert.Equal(t, []isolate.Outcome{isolate.Good, isolate.Good, isolate.Bad, isolate.Good, isolate.Bad, isolate.Unknown}, outcomes)
	assert.Equal(t, "busBandwidthGBps is 750, where the best pair has 840", s.evidence["c"].String())

	outcomes = s.compare([]isolate.Pair{{"c", "a"}, {"C", "b"}}, []results.Gang{pair(results.Passed, 2, 750), pair(results.Passed, 2, 795)})
	assert.Equal(t, []isolate.Outcome{isolate.Bad, isolate.Good}, outcomes, "a suspect answers to what its partner had, not to the best")

	outcomes = searchOf(&results.Gang{}).compare([]isolate.Pair{{"a", "A"}, {"b", "B"}}, []results.Gang{pair(results.Passed, 2, 840), pair(results.Passed, 2, 789)})
	assert.Equal(t, []isolate.Outcome{isolate.Good, isolate.Good}, outcomes, "after a crash, a pair that the run would only warn of is good")
}

func TestPairsAreComparedByADeclaredMetric(t *testing.T) {
	s := searchOf(&results.Gang{})
	s.work.Step.Compare = map[string]plan.Better{"latencyUs": plan.Lower}
	pair := func(latency float64) results.Gang {
		return results.Gang{Verdict: results.Passed, Nodes: make([]string, 2), Metrics: map[string]float64{"latencyUs": latency}}
	}
	outcomes := s.compare([]isolate.Pair{{"a", "A"}, {"b", "B"}, {"c", "C"}}, []results.Gang{pair(30), pair(20), pair(21)})
	assert.Equal(t, []isolate.Outcome{isolate.Bad, isolate.Good, isolate.Good}, outcomes)
	assert.Equal(t, "latencyUs is 30, where the best pair has 20", s.evidence["a"].String())
}

func TestWhomIsolationLeavesAccused(t *testing.T) {
	crash := func(node string) cause.Cause { return cause.New(cause.Crashed, "%s died", node).On(node) }
	slow := cause.New(cause.TooSlow, "too slow")
	having := func(faults map[string]cause.Cause) func(int, isolate.Pair) cause.List {
		return func(_ int, pair isolate.Pair) (causes cause.List) {
			for _, node := range pair {
				if c, faulty := faults[node]; faulty {
					causes = append(causes, c)
				}
			}
			return causes
		}
	}
	always := func(c cause.Cause) func(int, isolate.Pair) cause.List {
		return func(int, isolate.Pair) cause.List { return cause.List{c} }
	}
	for name, test := range map[string]struct {
		first cause.Cause
		pairs func(round int, pair isolate.Pair) cause.List
		want  []string
	}{
		"a crash that does not recur": {crash("n2"), having(nil), []string{"n2? nccl: n2 died"}},
		"a stop during the search":    {crash("n2"), always(cause.New(cause.Stopped, "stopped")), []string{"n2? nccl: n2 died"}},
		"every pair is as bad":        {slow, always(slow), nil},
		"each culprit has its own cause": {crash("n12"), having(map[string]cause.Cause{"n3": slow, "n12": crash("n12")}),
			[]string{"n12 nccl: n12 died (found by isolation)", "n3 nccl: too slow (found by isolation)"}},
		"a slow tray does not explain a crash": {crash("n12"), having(map[string]cause.Cause{"n3": slow}),
			[]string{"n3 nccl: too slow (found by isolation)", "n12? nccl: n12 died"}},
		"a victim that died first is cleared": {crash("n1"), having(map[string]cause.Cause{"n12": crash("n12")}), []string{"n12 nccl: n12 died (found by isolation)"}},
		"a partner's crash convicts nobody": {slow, func(round int, pair isolate.Pair) cause.List {
			return having([]map[string]cause.Cause{{"n3": slow}, {"n2": crash("n2")}}[round])(round, pair)
		}, []string{"n2? nccl: n2 died", "n4? nccl: too slow"}},
	} {
		t.Run(name, func(t *testing.T) {
			gang, rack := results.Gang{}, fleet.Rack{}
			for i := range 18 {
				gang.Nodes, rack.Nodes = append(gang.Nodes, fmt.Sprint("n", i+1)), append(rack.Nodes, fleet.Identity{Name: fmt.Sprint("n", i+1)})
			}
			gang.Judge(test.first)
			gang.Suspects = gang.Causes.Nodes()
			round := -1
			searchOf(&gang).run(&gang, func(pairs []isolate.Pair) []results.Gang {
				round++
				outcomes := make([]results.Gang, len(pairs))
				for i, pair := range pairs {
					outcomes[i].Judge(test.pairs(round, pair)...)
				}
				return outcomes
			})

			run := &results.Run{Survey: &fleet.Survey{}, Lanes: []fleet.Lane{{Racks: []fleet.Rack{rack}}}}
			run.Header.Outline.Checks = []plan.Summary{{Name: "nccl", Scope: plan.ScopeRack}}
			run.Attempts = []results.Attempt{{AttemptID: results.AttemptID{Step: "nccl"}, Gangs: []results.Gang{gang}}}
			var got []string
			for _, bad := range verdict.Decide(run).BadNodes {
				got = append(got, bad.Node+map[bool]string{true: "?"}[bad.Suspect]+" "+bad.Reasons[0])
				assert.False(t, slices.ContainsFunc(bad.Causes, func(c cause.Cause) bool { return c.Node != bad.Node }))
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestIsolationConvictsNoVictimThatAwaitsItsReset(t *testing.T) {
	nodes := []string{"a", "b", "c", "d"}
	gang := results.Gang{Nodes: nodes, Victims: nodes}
	gang.Judge(cause.New(cause.TrafficLost, "lost"))
	searchOf(&gang).run(&gang, func(pairs []isolate.Pair) []results.Gang {
		outcomes := make([]results.Gang, len(pairs))
		for i, pair := range pairs {
			causes := cause.List{cause.New(cause.GPUNeedsReset, "reset").On(pair[0]), cause.New(cause.GPUNeedsReset, "reset").On(pair[1])}
			if slices.Contains(pair[:], "c") {
				causes = append(causes, cause.New(cause.NVLinkErrors, "Xid 149").On("c"))
			}
			outcomes[i].Judge(causes...)
		}
		return outcomes
	})
	assert.Equal(t, []string{"c"}, gang.Causes.Nodes())
	assert.Equal(t, []string{"c"}, slices.Concat(gang.Suspects, gang.Culprits))
}
