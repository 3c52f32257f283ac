package expect

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Judge lists everything that keeps one log's evidence from being a pass. A run and `seatrial judge` both ask it.
func Judge(shown evidence.Evidence, rules []*Rule, nodes int) cause.List {
	return shown.Causes.With(Violations(shown, rules, nodes)...)
}

// Violations has a cause for each rule that the evidence breaks.
func Violations(shown evidence.Evidence, rules []*Rule, nodes int) cause.List {
	var causes cause.List
	for _, rule := range rules {
		violation := rule.Violation(shown.Metrics, nodes)
		unreported := slices.ContainsFunc(rule.metrics, func(name string) bool {
			_, reported := shown.Metrics[name]
			return !reported
		})
		switch {
		case violation == "":
		case len(shown.Causes) > 0 && (unreported || !shown.Seen): // The causes already say why there is no figure.
		case unreported:
			causes = causes.With(cause.New(cause.EvidenceMissing, "%s", violation))
		case rule.onSpeed:
			causes = causes.With(rule.locate(rule.atPart(cause.New(cause.TooSlow, "%s", violation), shown, nodes), shown, nodes))
		default:
			causes = causes.With(rule.atPart(cause.New(cause.ExpectationUnmet, "%s", violation), shown, nodes))
		}
	}
	return causes
}

// atPart names the one part among several that breaks a rule on a lone node. In a gang, the comparison with its peers names it.
func (r *Rule) atPart(c cause.Cause, shown evidence.Evidence, nodes int) cause.Cause {
	if nodes > 1 || len(r.metrics) != 1 {
		return c
	}
	parts := slices.DeleteFunc(slices.Clone(shown.Parts), func(p evidence.PartValue) bool { return p.Metric != r.metrics[0] })
	breaking := slices.DeleteFunc(slices.Clone(parts), func(p evidence.PartValue) bool {
		return r.Violation(map[string]float64{p.Metric: p.Value}, nodes) == ""
	})
	if len(parts) < 2 || len(breaking) != 1 {
		return c
	}
	c.Detail = breaking[0].Part.String() + ": " + c.Detail
	return c.At(breaking[0].Part)
}

// locate names the one GPU, or else the one node, without which the rule would hold.
// If leaving out either end of a slow link would do, it cannot be told which is at fault.
func (r *Rule) locate(c cause.Cause, shown evidence.Evidence, nodes int) cause.Cause {
	for _, kind := range []cause.PartKind{cause.GPU, ""} {
		without := map[evidence.Suspect]map[string]float64{}
		for _, s := range shown.Suspects {
			place := evidence.Suspect{Node: s.Node, Part: s.Part}
			if without[place] == nil {
				without[place] = maps.Clone(shown.Metrics)
			}
			without[place][s.Metric] = s.Without
		}
		maps.DeleteFunc(without, func(s evidence.Suspect, metrics map[string]float64) bool {
			return s.Part.Kind != kind || r.Violation(metrics, nodes) != ""
		})
		if culprits := slices.Collect(maps.Keys(without)); len(culprits) == 1 {
			culprit := culprits[0]
			name := culprit.Node
			if kind == cause.GPU {
				name = strings.TrimSuffix("GPU "+culprit.Part.ID+" of "+name, " of ")
			}
			c.Detail += "; " + name + " is in every slow cell"
			return c.On(culprit.Node).At(culprit.Part)
		}
	}
	return c
}

// Broken names the metrics of those among a gang's stored rules that its values break.
func Broken(rules []string, metrics map[string]float64, nodes int) (names []string) {
	for _, source := range rules {
		if rule, err := Compile(source, evidence.Format{Open: true}); err == nil && rule.Violation(metrics, nodes) != "" {
			names = append(names, rule.metrics...)
		}
	}
	return names
}
