package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// tooManyForChance is how many gangs must fail alike to outweigh what else speaks against their nodes:
// other racks that passed, or a suspect in each gang. With nothing of the kind, two are enough.
const tooManyForChance = 3

// findCommonFailures finds where every one of several gangs failed in the same way, with nothing to point at hardware.
func (j *judge) findCommonFailures() {
	var judged []*Finding
	for i := range j.Findings {
		if f := &j.Findings[i]; len(f.Nodes) > 0 && !f.Excused && (f.Verdict == results.Passed || f.Verdict == results.Failed) {
			judged = append(judged, f)
		}
	}
	for _, step := range text.Stretches(judged, func(a, b *Finding) bool { return a.Role == b.Role && a.Step == b.Step }) {
		// Capture says nothing of the nodes that are well. Discovery has looked for what all nodes share.
		if role := step[0].Role; role == plan.RoleCheck || (role == plan.RoleCapture && len(step) >= len(j.seats)) {
			j.findCommonIn(step)
		}
	}
}

func (j *judge) findCommonIn(findings []*Finding) {
	least := 2
	if slices.ContainsFunc(findings, func(f *Finding) bool { return len(f.Suspects) > 0 }) {
		least = tooManyForChance
	}
	if nodes := markCommon(findings, least); nodes > 0 {
		j.problem("%s failed in the same way on all %d nodes, and nothing points at hardware: the check or the site is the likely cause", findings[0].Step, nodes)
		return
	}
	for _, rack := range text.Stretches(findings, func(a, b *Finding) bool { return a.Rack == b.Rack }) {
		if nodes := markCommon(rack, tooManyForChance); nodes > 0 {
			j.problem("%s failed in the same way on all %d nodes of rack %s, and nothing points at one of them: what they share is the likely cause", rack[0].Step, nodes, rack[0].Rack)
		}
	}
}

// markCommon returns the number of nodes if the findings are all one failure, and 0 otherwise.
func markCommon(findings []*Finding, least int) (nodes int) {
	codes := findings[0].Causes.Codes()
	differs := func(f *Finding) bool {
		return !f.failing() || !slices.Equal(f.Causes.Codes(), codes) || len(f.Culprits) > 0 || f.Causes.Blames(cause.Hardware) ||
			f.Causes.Has(cause.RackDisagrees, cause.AwaitsReset) || slices.ContainsFunc(f.Causes, isOutlierPart)
	}
	if len(findings) < least || len(codes) == 0 || slices.ContainsFunc(findings, differs) {
		return 0
	}
	// Two nodes can well crash for reasons of their own.
	if len(findings) < tooManyForChance && findings[0].Causes.Has(cause.Crashed, cause.ToolFailed) && gist(findings[0]) != gist(findings[1]) {
		return 0
	}
	for _, f := range findings {
		f.Common, f.Causes, f.Suspects = true, f.Causes.On(""), nil
		nodes += len(f.Nodes)
	}
	return nodes
}

var numbers = regexp.MustCompile(`[0-9]+`)

// gist is a failure's evidence without what differs from node to node.
func gist(f *Finding) string {
	return numbers.ReplaceAllString(strings.ReplaceAll(f.Causes.String(), f.Nodes[0], ""), "")
}
