package verdict

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

// leftByAnother lists the states in which another's fault leaves a victim's GPUs.
var leftByAnother = []cause.Code{cause.GPUNeedsReset, cause.GPUNeedsReboot, cause.FabricUnhealthy}

// spareVictims gives the attempts, with no victim blamed by a later check for the reset that it still awaits.
func spareVictims(attempts []results.Attempt) []results.Attempt {
	hasVictims := func(a results.Attempt) bool {
		return slices.ContainsFunc(a.Gangs, func(g results.Gang) bool { return len(g.Victims) > 0 })
	}
	if !slices.ContainsFunc(attempts, hasVictims) {
		return attempts
	}
	attempts = results.CloneAttempts(attempts)
	slices.SortStableFunc(attempts, func(a, b results.Attempt) int { return cmp.Or(a.Started.Compare(b.Started), a.Number-b.Number) })
	victimIn := map[string]string{}
	for _, attempt := range attempts {
		for i := range attempt.Gangs {
			gang := &attempt.Gangs[i]
			struck := gang.Victims
			for _, node := range gang.Nodes {
				if check, waits := victimIn[node]; waits && gang.Verdict == results.Passed {
					delete(victimIn, node)
				} else if waits {
					spare(gang, node, check)
				}
			}
			for _, node := range struck {
				victimIn[node] = cmp.Or(victimIn[node], attempt.Step)
			}
		}
	}
	return attempts
}

func spare(gang *results.Gang, node, check string) {
	own := gang.Causes.Where(func(c cause.Cause) bool { return gang.NodeOf(c) == node })
	explained := func(c cause.Cause) bool {
		return slices.Contains(leftByAnother, c.Code) || slices.Contains(followsALink, c.Code)
	}
	if !own.Has(leftByAnother...) || len(own.Where(explained)) < len(own) {
		return
	}
	waiting := cause.New(cause.AwaitsReset, "GPUs that lost traffic in %s have not been reset since", check)
	gang.Settle(results.Failed, gang.Causes.Where(func(c cause.Cause) bool { return !slices.Contains(own, c) }).With(waiting)...)
	isNode := func(name string) bool { return name == node }
	gang.Suspects, gang.Culprits = slices.DeleteFunc(slices.Clone(gang.Suspects), isNode), slices.DeleteFunc(slices.Clone(gang.Culprits), isNode)
	gang.Victims = sets.List(sets.New(gang.Victims...).Insert(node))
}
