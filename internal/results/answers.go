package results

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// voteOnAnswers holds the hash of each GPU to those of its rack. Each node votes from the gang that counts for it.
func voteOnAnswers(nodes []string, gangOf func(node string) *Gang) map[*Gang]cause.List {
	polls, seen := map[string]evidence.Poll{}, map[*Gang]bool{}
	cast := map[string][]evidence.Answer{}
	for _, node := range nodes {
		gang := gangOf(node)
		if seen[gang] || (gang.Verdict != Passed && gang.Verdict != Failed) {
			continue
		}
		seen[gang] = true
		if polls[gang.Rack] == nil {
			polls[gang.Rack] = evidence.Poll{}
		}
		for _, answer := range gang.Answers {
			if gangOf(answer.Node) == gang {
				polls[gang.Rack].Add(answer)
				cast[answer.Node] = append(cast[answer.Node], answer)
			}
		}
	}
	dissent := map[*Gang]cause.List{}
	for _, node := range nodes {
		gang := gangOf(node)
		for _, answer := range cast[node] {
			if c, dissents := polls[gang.Rack].Dissent(answer, "rack"); dissents {
				if len(gang.Nodes) > 1 {
					c.Detail = "on " + node + ": " + c.Detail
				}
				dissent[gang] = dissent[gang].With(c)
			}
		}
	}
	return dissent
}

// outvoted is the gang's outcome once the rack's vote has taken the place of its trays' own.
// A tray's majority stands only where the rack has none.
func (g *Gang) outvoted(dissent cause.List) *Gang {
	if len(dissent) == 0 {
		return g
	}
	judged := *g
	judged.Causes = g.Causes.Where(func(c cause.Cause) bool {
		verdict := dissent.About(c.Node)
		replaced := c.Code == cause.RackDisagrees && verdict != nil || c.Code == cause.ResultDiffers && verdict.Has(c.Code)
		return !replaced
	})
	return judged.with(dissent)
}

func (a *Attempt) hasAnswers() bool {
	return slices.ContainsFunc(a.Gangs, func(g Gang) bool { return len(g.Answers) > 0 })
}

// joinAnswers keeps each distinct answer, so that a GPU that was wrong in one round is not cleared by the next.
func joinAnswers(earlier, later []evidence.Answer) []evidence.Answer {
	joined := slices.Clip(earlier)
	for _, answer := range later {
		if !slices.Contains(earlier, answer) {
			joined = append(joined, answer)
		}
	}
	return joined
}
