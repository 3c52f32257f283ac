package burn

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// judgeResults holds each GPU to its own first result, and that to the tray's. The rack's vote comes later, from the Answers.
func (p *burn) judgeResults(gpus []*gpu) {
	if len(gpus) == 0 {
		return
	}
	// A library that does not repeat itself must not condemn every GPU of a fleet.
	noneRepeats := len(gpus) > 1 && !slices.ContainsFunc(gpus, func(g *gpu) bool { return g.wrong == 0 })
	poll, wrong := evidence.Poll{}, 0
	for _, g := range gpus {
		wrong += g.wrong
		if g.notFinite > 0 {
			p.Found(cause.New(cause.NotFinite, "the first result of GPU %s has a NaN or an infinity in %d of its values", g.Part.ID, g.notFinite).At(g.Part))
		}
		switch {
		case noneRepeats:
			p.Fail(cause.ToolFailed, "none of the %d GPUs repeats its own first result, so the fault is in what they share: the tray or the image", len(gpus))
		case g.wrong > 0:
			p.Found(cause.New(cause.ResultUnstable, "%d of the %d results of GPU %s differ from its first, for the same input", g.wrong, g.results, g.Part.ID).At(g.Part))
		default:
			poll.Add(g.Answer)
			p.Answers = append(p.Answers, g.Answer)
		}
	}
	p.Metric(metricWrong, float64(wrong))
	for _, answer := range p.Answers {
		if c, dissents := poll.Dissent(answer, "tray"); dissents {
			p.Found(c)
		}
	}
}
