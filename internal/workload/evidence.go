package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/expect"
	"github.com/seatrial/seatrial/internal/parse"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// findings is what the parsers of a gang's pods add up to.
type findings struct {
	problems []string
	untested string
	complete bool
}

// evidence judges every pod that printed the tool's format, and copies the measurements into the outcome.
func (s *sighting) evidence(outcome *results.Gang) findings {
	if s.step.Parser == "" {
		return findings{}
	}
	var all, seen []*parse.Evidence
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.Evidence != nil {
			if all = append(all, pod.report.Evidence); pod.report.Evidence.Seen {
				seen = append(seen, pod.report.Evidence)
			}
		}
	}
	if len(all) == 0 {
		return findings{problems: []string{"no pod reported the tool's output"}}
	}
	if len(seen) == 0 {
		seen = all[:1]
	}
	found := findings{complete: true}
	for _, evidence := range seen {
		found.untested = cmp.Or(found.untested, evidence.Untested)
		found.complete = found.complete && evidence.Complete
		found.problems = appendNew(found.problems, evidence.Problems...)
		if evidence.Seen || len(evidence.Problems) == 0 {
			found.problems = appendNew(found.problems, s.violations(evidence.Metrics)...)
		}
		outcome.Notes = appendNew(outcome.Notes, evidence.Notes...)
		// Where pods report the same name, the one of the lowest index is kept.
		outcome.Metrics, outcome.Facts = filled(outcome.Metrics, evidence.Metrics), filled(outcome.Facts, evidence.Facts)
		if outcome.Curve == nil {
			outcome.Curve = evidence.Curve
		}
	}
	return found
}

// unexamined finds the nodes on which a tool that sees only its own node printed nothing, though its command exited 0.
func (s *sighting) unexamined() *ruling {
	if format, _ := parse.Describe(s.step.Parser); !format.OfOneNode {
		return nil
	}
	if s.step.Workload.Launcher == plan.LauncherMPI && len(s.nodes) > 1 {
		return errored("mpirun merges the nodes' output, and parser " + s.step.Parser + " needs each node's own; use launcher exec")
	}
	var reason string
	var nodes []string
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.Evidence != nil && !pod.report.Evidence.Seen {
			reason = cmp.Or(reason, s.on(pod.node, strings.Join(pod.report.Evidence.Problems, "; ")))
			nodes = append(nodes, pod.node)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return errored(reason, nodes...)
}

func (s *sighting) violations(metrics map[string]float64) []string {
	format, _ := parse.Describe(s.step.Parser)
	var violations []string
	for _, source := range s.expect {
		rule, err := expect.Compile(source, format)
		if err != nil {
			violations = append(violations, fmt.Sprintf("expect %q: %v", source, err))
		} else if violation := rule.Violation(metrics, len(s.nodes)); violation != "" {
			violations = append(violations, violation)
		}
	}
	return violations
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func filled[V any](kept, more map[string]V) map[string]V {
	if len(more) == 0 {
		return kept
	}
	merged := maps.Clone(more)
	maps.Copy(merged, kept)
	return merged
}
