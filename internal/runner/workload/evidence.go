package workload

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// toolOutput is what the parsers of a gang's pods add up to.
type toolOutput struct {
	causes   cause.List
	complete bool
}

// telling keeps what explains a bad ending, and drops the gaps and the poor figures that only follow from one.
func (f toolOutput) telling() cause.List {
	return f.causes.Where(func(c cause.Cause) bool {
		return !slices.Contains([]cause.Code{cause.EvidenceMissing, cause.TooSlow, cause.ExpectationUnmet}, c.Code)
	})
}

// evidence judges every pod that printed the tool's format, and copies the measurements into the outcome.
func (s *observation) evidence(outcome *results.Gang, testimony testimony) toolOutput {
	if s.step.Parser == "" {
		return toolOutput{}
	}
	all := slices.DeleteFunc(slices.Clone(s.pods), func(p podState) bool { return p.result == nil || p.result.Evidence == nil })
	if len(all) == 0 {
		return toolOutput{causes: cause.List{cause.New(cause.EvidenceMissing, "no pod reported the tool's output")}}
	}
	seen := slices.DeleteFunc(slices.Clone(all), func(p podState) bool { return !p.result.Evidence.Seen })
	if len(seen) == 0 {
		seen = all[:1]
	}
	format, _ := formats.Describe(s.step.Parser)
	found := toolOutput{complete: true}
	for _, pod := range seen {
		evidence := *pod.result.Evidence
		evidence.Metrics = filled(evidence.Metrics, testimony.metrics)
		found.complete = found.complete && evidence.Complete
		for _, c := range expect.Judge(evidence, testimony.toolRules, len(s.nodes)) {
			// Only mpirun brings other nodes' lines into a pod's log.
			own := format.OfOneNode || (c.Code == cause.GPUFault && s.step.Workload.Launcher != plan.LauncherMPI)
			if c = s.inNodeNames(c); own && c.Node == "" {
				c = s.locate(c, pod.node)
			}
			found.causes = found.causes.With(c)
		}
		outcome.Notes = appendNew(outcome.Notes, evidence.Notes...)
		measured := results.Gang{Metrics: pod.result.Evidence.Metrics}
		for _, part := range evidence.Parts {
			part.Node = cmp.Or(part.Node, s.named(pod.node))
			measured.Parts = append(measured.Parts, part)
		}
		for _, answer := range evidence.Answers {
			answer.Node = s.named(pod.node)
			measured.Answers = append(measured.Answers, answer)
		}
		// Of what is not compared, the value of the lowest index is kept.
		outcome.KeepWorst(measured, s.step.Summary)
		outcome.Facts = filled(outcome.Facts, evidence.Facts)
		if outcome.Curve == nil {
			outcome.Curve = evidence.Curve
		}
	}
	return found
}

// inNodeNames turns the host that a log names, which is a pod's unless it shares its node's network, into a node of the gang.
func (s *observation) inNodeNames(c cause.Cause) cause.Cause {
	if c.Node == "" {
		return c
	}
	host, _, _ := strings.Cut(c.Node, ".")
	var nodes []string
	for _, pod := range s.pods {
		if short, _, _ := strings.Cut(pod.node, "."); host == pod.host || host == short {
			nodes = append(nodes, pod.node)
		}
	}
	switch {
	case slices.Contains(s.nodes, c.Node):
		return c
	case len(nodes) != 1 || len(s.nodes) == 0:
		return c.On("")
	}
	c.Detail = regexp.MustCompile(`\b`+regexp.QuoteMeta(c.Node)+`\b`).ReplaceAllLiteralString(c.Detail, nodes[0])
	return c.On(nodes[0])
}

// unexamined finds the nodes on which a tool that sees only its own node printed nothing, though its command exited 0.
func (s *observation) unexamined() *ruling {
	if format, _ := formats.Describe(s.step.Parser); !format.OfOneNode {
		return nil
	}
	if s.step.Workload.Launcher == plan.LauncherMPI && len(s.nodes) > 1 {
		return ruled(cause.New(cause.CannotApply, "mpirun merges the nodes' output, and parser %s needs each node's own; use launcher exec", s.step.Parser))
	}
	var causes cause.List
	for _, pod := range s.pods {
		if pod.result != nil && pod.result.Evidence != nil && !pod.result.Evidence.Seen {
			own := pod.result.Evidence.Causes
			if !own.Blames(cause.Hardware) {
				own = cause.List{cause.New(cause.NotStarted, "%s", own)}
			}
			for _, c := range own {
				causes = append(causes, s.locate(c, pod.node))
			}
		}
	}
	if causes == nil {
		return nil
	}
	return ruled(causes...)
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
