package certificate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
)

// completeTerms takes those of a check that the acceptance run did not reach from the next run of its recipe that did.
func (j *join) completeTerms() {
	for _, r := range j.runs {
		if r.Recipe != j.acceptance.Recipe || !r.Started.After(j.acceptance.Started) {
			continue
		}
		for name, terms := range r.terms() {
			check, asked := j.outline.Check(name)
			if _, reached := j.terms[name]; asked && !reached && j.shortfall(check, r, terms) == "" {
				j.terms[name] = terms
			}
		}
	}
}

// shortfall says how a run's check asks less than the acceptance run's of that name, or something else. It is empty if it asks at least as much.
func (j *join) shortfall(asked plan.Summary, r *run, terms *plan.Terms) string {
	own, _ := r.Outline.Check(asked.Name)
	wanted := j.terms[asked.Name]
	switch {
	case r == j.acceptance:
		return ""
	case own.Scope != asked.Scope || own.Skip != "":
		return "there it is another check of that name"
	case wanted == nil && r.Recipe != j.acceptance.Recipe:
		return "the acceptance run recorded no settings of it, so only its own recipe can repeat it"
	case asked.Rigor.Test != "" && own.Rigor.Test == "", wanted != nil && terms == nil:
		return "that run recorded no settings"
	case own.GPUsPerNode < asked.GPUsPerNode:
		return fmt.Sprintf("it had gpusPerNode %d, where the acceptance run has %d", own.GPUsPerNode, asked.GPUsPerNode)
	case asked.NodesPerJob > 0 && own.NodesPerJob != asked.NodesPerJob:
		return fmt.Sprintf("it had nodesPerJob %d, where the acceptance run has %d", own.NodesPerJob, asked.NodesPerJob)
	}
	for _, metric := range slices.Sorted(maps.Keys(asked.Compare)) {
		if own.Compare[metric] != asked.Compare[metric] {
			return "it did not compare " + metric + " as the acceptance run does"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(asked.Rigor.Depth)) {
		if depth := own.Rigor.Depth[name]; depth < asked.Rigor.Depth[name] {
			return fmt.Sprintf("it had %s %d, where the acceptance run has %d", name, depth, asked.Rigor.Depth[name])
		}
	}
	if wanted != nil {
		// A deeper check has another command, and only its Rigor can tell that it is the same test.
		if why := lessThan(terms, wanted, !maps.Equal(own.Rigor.Depth, asked.Rigor.Depth)); why != "" {
			return why
		}
	}
	if asked.Rigor.Test != "" && (own.Rigor.Test != asked.Rigor.Test || !own.Rigor.AsStrictAs(asked.Rigor)) {
		return otherSettings
	}
	return ""
}

const otherSettings = "it had other settings than in the acceptance run"

func lessThan(own, wanted *plan.Terms, deeper bool) string {
	limits := slices.Concat(own.Expect, own.Floors)
	lacking := slices.DeleteFunc(slices.Concat(wanted.Expect, wanted.Floors), func(rule string) bool { return slices.Contains(limits, rule) })
	switch {
	case len(lacking) > 0:
		return "it lacked the limit " + lacking[0]
	case own.Image != wanted.Image:
		return "it had the image " + own.Image + ", where the acceptance run has " + wanted.Image
	case wanted.Witness != nil && wanted.Witness.Required && (own.Witness == nil || !own.Witness.Required):
		return "it did not require the witness"
	case own.Settings != wanted.Settings && !deeper, own.Repeat < wanted.Repeat, own.Duration < wanted.Duration:
		return otherSettings
	}
	return ""
}
