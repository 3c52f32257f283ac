package runner

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// standing ends a step by where all its nodes stand, in this attempt or an earlier one.
// An error decides the exit code, so that it is retried, unless that is hopeless; a failure leads the message.
func standing(run *results.Run, role plan.Role, step plan.Summary) ending {
	findings := slices.DeleteFunc(verdict.OfStep(run, role, step), func(f verdict.Finding) bool { return f.Excused && f.Verdict.Red() })
	having := map[results.Verdict][]verdict.Finding{}
	for _, finding := range findings {
		having[finding.Verdict] = append(having[finding.Verdict], finding)
	}
	red := slices.Concat(having[results.Failed], having[results.Error], having[results.NotEvaluated])
	switch skipped := having[results.Skipped]; {
	case len(red) > 0:
	case len(skipped) > 0:
		return green(plan.OutcomeSkipped, describeGang(&skipped[0].Gang))
	case len(having[results.Passed]) == 0:
		return green(plan.OutcomeLeftOut, "every node was left out")
	default:
		return passed("passed")
	}
	end := final(describeGang(&red[0].Gang))
	if len(red) > 1 {
		end.message = fmt.Sprintf("(1 of %d) %s", len(red), end.message)
	}
	if slices.ContainsFunc(red, isWorthARetry) {
		end.code = plan.ExitError
	} else if len(having[results.Failed]) > 0 {
		end.code = plan.ExitFailed
	}
	return end
}

// isWorthARetry is false for the nodes that a gang has gone on without, since it would be the whole gang that ran again.
func isWorthARetry(f verdict.Finding) bool {
	return f.Retesting || (f.Verdict == results.Error && !f.Hopeless && (f.Unstarted == nil || !sets.New(f.Unstarted...).HasAll(f.Nodes...)))
}

func describeGang(gang *results.Gang) string {
	parts := slices.DeleteFunc([]string{string(gang.Verdict), verdict.Place(*gang), gang.Reason}, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}
