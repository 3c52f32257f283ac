package results

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
)

// BetterOf says which way a check's metric improves. It is empty for one that is not compared.
func BetterOf(check plan.Summary, metric string) plan.Better {
	if better, declared := check.Compare[metric]; declared || !IsSpeed(check, metric) {
		return better
	}
	return plan.Higher
}

// IsSpeed reports whether a check's metric is a parser's speed. A user's own is one only under a name that has always been compared.
func IsSpeed(check plan.Summary, metric string) bool {
	return formats.IsSpeed(metric) && (!check.OwnMetrics || slices.Contains(Format1Speeds, metric))
}

// KeepWorst takes in the measurements of another pod or round. Of a metric that is not compared, the gang keeps its own value.
func (g *Gang) KeepWorst(other Gang, check plan.Summary) {
	worse := func(metric string, own, others float64) float64 {
		if better := BetterOf(check, metric); better != "" {
			return better.Worse(own, others)
		}
		return own
	}
	if len(other.Metrics) > 0 {
		merged := maps.Clone(other.Metrics)
		for metric, own := range g.Metrics {
			if others, both := merged[metric]; both {
				own = worse(metric, own, others)
			}
			merged[metric] = own
		}
		g.Metrics = merged
	}
	g.Answers = joinAnswers(g.Answers, other.Answers)
	at := make(map[evidence.PartValue]int, len(g.Parts))
	unvalued := func(p evidence.PartValue) evidence.PartValue { p.Value = 0; return p }
	g.Parts = slices.Clone(g.Parts)
	for i, part := range g.Parts {
		at[unvalued(part)] = i
	}
	for _, part := range other.Parts {
		if i, both := at[unvalued(part)]; both {
			g.Parts[i].Value = worse(part.Metric, g.Parts[i].Value, part.Value)
		} else {
			g.Parts = append(g.Parts, part)
		}
	}
}
