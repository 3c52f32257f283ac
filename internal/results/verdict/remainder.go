package verdict

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// Remainder is the nodes of a gang that others kept from a verdict of their own.
type Remainder struct {
	Rack           string
	Nodes, Without []string
	// Erred says that they have been tried without those others, and that this ended as an error.
	Erred bool
	// Done is how much of a burn-in lies behind them.
	Done plan.Seconds
}

// Remainders finds the gangs of a check that can go on: without their culprits and suspects, or without the nodes that could not start.
func Remainders(run *results.Run, check plan.Summary) []Remainder {
	j := newJudge(run)
	j.judgeStep(plan.RoleCheck, check)
	bad := j.blame()
	var remainders []Remainder
	for _, f := range j.Findings {
		if f.Alone() {
			continue
		}
		apart := sets.New(f.Unstarted...)
		if f.Verdict == results.Failed {
			apart = j.accusedOf(f, bad)
		}
		if remainder, found := j.remainderOf(f, apart); found {
			remainders = append(remainders, remainder)
		}
	}
	return remainders
}

// accusedOf is empty unless a culprit explains the failure. Otherwise a second try would only give the fault a second chance.
func (j *judge) accusedOf(f Finding, bad accused) sets.Set[string] {
	apart, explained := sets.New[string](), len(f.CulpritRacks) > 0
	for _, node := range f.Nodes {
		if bad[node] != nil || slices.Contains(f.CulpritRacks, j.seats[node].rack) {
			apart.Insert(node)
		}
		explained = explained || (bad[node] != nil && !bad[node].Suspect)
	}
	if !explained || f.Causes.Has(cause.SwitchFault, cause.FabricSlow, cause.RackSlowdown) {
		return nil
	}
	return apart
}

func (j *judge) remainderOf(f Finding, apart sets.Set[string]) (Remainder, bool) {
	remainder := Remainder{Rack: f.Rack}
	for _, node := range f.Nodes {
		entry, _ := j.ledger.Find(f.Step, node)
		latest := entry.Gang
		if entry.Retesting() {
			latest = entry.Since
		}
		switch {
		case entry.Retesting() && latest.Without == nil, latest.GaveUp():
			// The whole gang is being tested again, or has no tries left.
			return remainder, false
		case apart.Has(node), slices.Contains(latest.Unstarted, node):
			remainder.Without = append(remainder.Without, node)
			continue
		}
		remainder.Nodes, remainder.Erred = append(remainder.Nodes, node), remainder.Erred || (entry.Retesting() && latest.Unstarted == nil)
		if latest.Rounds != nil {
			remainder.Done = plan.Seconds(latest.Rounds.Seconds)
		}
	}
	return remainder, len(apart) > 0 && len(remainder.Without) > 0 && len(remainder.Nodes) > 0
}
