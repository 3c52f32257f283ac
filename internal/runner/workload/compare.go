package workload

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// uncomparable finds what compare names and a gang did not report, which would otherwise pass unseen.
func (s *observation) uncomparable(outcome *results.Gang) *ruling {
	if s.skipped() != "" {
		return nil
	}
	if format, _ := formats.Describe(s.step.Parser); format.Open && len(outcome.Parts) > 0 && s.step.Workload.Launcher == plan.LauncherMPI && len(s.nodes) > 1 {
		return ruled(cause.New(cause.CannotApply, "mpirun merges the nodes' output, so a part's value has no node; use launcher exec or torch, or print one value for the gang"))
	}
	var gaps cause.List
	for _, metric := range slices.Sorted(maps.Keys(s.step.Compare)) {
		silent := sets.New(s.nodes...)
		for _, part := range outcome.Parts {
			if part.Metric == metric {
				silent.Delete(part.Node)
			}
		}
		switch _, reported := outcome.Metrics[metric]; {
		case !reported && s.isWitnesses(metric):
			gaps = append(gaps, cause.New(cause.Unwitnessed, "%s was not measured on every node, and compare names it", metric))
		case !reported:
			gaps = append(gaps, cause.New(cause.EvidenceMissing, "%s was not reported, and compare names it", metric))
		case len(silent) > 0 && len(silent) < len(s.nodes):
			gaps = append(gaps, cause.New(cause.EvidenceMissing, "%s was reported for the parts of some nodes, but not of %s", metric, text.Some(sets.List(silent), 5)))
		}
	}
	if gaps == nil {
		return nil
	}
	return ruled(gaps...)
}
