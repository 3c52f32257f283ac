package verdict

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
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
	bad, accusedIn := j.blame(), map[*results.Gang][]string{}
	var nodesOf text.Groups[*results.Gang]
	for _, f := range j.Findings {
		if f.Verdict == results.Failed && !f.Alone() {
			accusedIn[f.Ran] = j.accusedOf(f, bad)
		}
		for _, node := range f.Nodes {
			if entry, found := j.ledger.Find(f.Step, node); found {
				nodesOf.Add(entry.Latest(), node)
			}
		}
	}
	var remainders []Remainder
	for gang, nodes := range nodesOf.All() {
		apart := accusedIn[gang]
		if gang.Verdict != results.Failed {
			apart = gang.Unstarted
		}
		rest := Remainder{Rack: gang.Rack, Without: slices.Concat(gang.Without, apart), Erred: apart == nil && gang.Verdict == results.Error && gang.Without != nil}
		// The findings may have the gang's nodes in another order.
		remaining := sets.New(nodes...).Delete(apart...)
		rest.Nodes = slices.DeleteFunc(slices.Clone(gang.Nodes), func(node string) bool { return !remaining.Has(node) })
		if gang.Rounds != nil {
			rest.Done = plan.Seconds(gang.Rounds.Seconds)
		}
		if (apart != nil || rest.Erred) && len(rest.Nodes) > 0 && !gang.GaveUp() {
			remainders = append(remainders, rest)
		}
	}
	return remainders
}

// accusedOf is empty unless a culprit explains the failure. Otherwise a second try would only give the fault a second chance.
// For the same reason it has every node with evidence of its own, even if that is too little to accuse it.
func (j *judge) accusedOf(f Finding, bad accused) (apart []string) {
	named, explained := sets.New(f.Ran.Causes.Faults().Nodes()...).Delete(f.Victims...), len(f.CulpritRacks) > 0
	for _, node := range f.Nodes {
		if bad[node] != nil || named.Has(node) || slices.Contains(f.CulpritRacks, j.seats[node].rack) {
			apart = append(apart, node)
		}
		explained = explained || (bad[node] != nil && !bad[node].Suspect)
	}
	if !explained || f.Causes.Has(cause.SwitchFault, cause.FabricSlow, cause.RackSlowdown) {
		return nil
	}
	return apart
}
