package results

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

// Rounds is how far a gang has come under repeat or duration.
type Rounds struct {
	Passed int `json:"passed"`
	// Seconds is the time of the rounds that passed, with the changeovers between them. It is what counts towards duration.
	Seconds int `json:"seconds"`
	// Interrupted counts the rounds that ended as errors, and so did not count.
	Interrupted int `json:"interrupted,omitempty"`
	// GaveUp says that the attempt has used up its retries on them.
	GaveUp bool `json:"gaveUp,omitempty"`
	// Trend holds the compared metrics over time.
	Trend []Moment `json:"trend,omitempty"`
}

// Moment is the worst of the rounds that ended since the moment before it.
type Moment struct {
	Seconds int                `json:"seconds"`
	Metrics map[string]float64 `json:"metrics"`
}

// After joins a round, which took so many seconds, to the gang's earlier ones. The verdict is the new round's.
// The measurements are the worst of all, and the witness's counts their sum.
func (g Gang) After(round Gang, seconds int, check plan.Summary) Gang {
	var rounds Rounds
	if g.Rounds != nil {
		rounds = *g.Rounds
	}
	joined := round
	joined.Answers = joinAnswers(g.Answers, round.Answers)
	joined.Rounds, joined.Witnessed = &rounds, joinWitnessed(g.Witnessed, round.Witnessed, rounds.Seconds)
	if round.Verdict != Passed && round.Verdict != Failed {
		joined.Metrics, joined.Parts, joined.Curve, joined.LoadSeconds = g.Metrics, g.Parts, g.Curve, g.LoadSeconds
		return joined
	}
	compared := maps.Clone(round.Metrics)
	maps.DeleteFunc(compared, func(metric string, _ float64) bool { return BetterOf(check, metric) == "" })
	if len(compared) > 0 {
		rounds.Trend = trendWithin(append(slices.Clip(rounds.Trend), Moment{rounds.Seconds + seconds, compared}), witness.MostPoints, check)
	}
	if round.Verdict == Passed {
		rounds.Passed, rounds.Seconds = rounds.Passed+1, rounds.Seconds+seconds
	}
	// What is not compared, such as the curve, comes from the slowest round too.
	other := g
	if round.Verdict == Passed && len(compared) > 0 && !g.worsenedBy(compared, check) {
		joined.Metrics, joined.Parts, joined.Curve, other = g.Metrics, g.Parts, g.Curve, round
	}
	joined.KeepWorst(other, check)
	maps.Copy(joined.Metrics, witness.Total(g.Metrics, round.Metrics))
	joined.LoadSeconds += g.LoadSeconds
	for _, note := range g.Notes {
		if len(joined.Notes) < mostNotes && !slices.Contains(joined.Notes, note) {
			joined.Notes = append(slices.Clip(joined.Notes), note)
		}
	}
	return joined
}

// mostNotes keeps the notes of a thousand rounds within a gang's room.
const mostNotes = 12

func (g Gang) worsenedBy(metrics map[string]float64, check plan.Summary) bool {
	for metric, value := range metrics {
		if own, measured := g.Metrics[metric]; !measured || BetterOf(check, metric).Worse(own, value) != own {
			return true
		}
	}
	return false
}

// Coarser keeps at most so many moments.
func (r Rounds) Coarser(moments int, check plan.Summary) *Rounds {
	r.Trend = trendWithin(r.Trend, moments, check)
	return &r
}

func trendWithin(trend []Moment, moments int, check plan.Summary) []Moment {
	if len(trend) <= moments {
		return trend
	}
	return witness.Thin(trend, moments, func(m Moment) int { return m.Seconds }, func(before, m Moment) Moment {
		worst := Gang{Metrics: m.Metrics}
		worst.KeepWorst(Gang{Metrics: before.Metrics}, check)
		return Moment{m.Seconds, worst.Metrics}
	})
}

func joinWitnessed(earlier, later []witness.Observed, offset int) []witness.Observed {
	joined, at := slices.Clone(earlier), map[string]int{}
	for i, seen := range earlier {
		at[seen.Node] = i
	}
	for _, seen := range later {
		i, known := at[seen.Node]
		if !known {
			i, joined = len(joined), append(joined, witness.Observed{Node: seen.Node})
		}
		joined[i] = joined[i].Then(seen, offset)
	}
	return joined
}

// GaveUp reports a burn-in that was interrupted more often than it may be.
func (g *Gang) GaveUp() bool { return g.Rounds != nil && g.Rounds.GaveUp }
