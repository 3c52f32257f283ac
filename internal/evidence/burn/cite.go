package burn

import (
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// printed holds the lines of one GPU that can show a fault, by index.
type printed struct {
	id                        string
	first, wrong, last, worst int
	warmUp, tflops            float64
}

func cite(q *evidence.Quotation) {
	var gpus []*printed
	byID := map[string]*printed{}
	for i, text := range q.Texts {
		m := ownLine.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		if byID[m[1]] == nil {
			byID[m[1]] = &printed{id: m[1], first: -1, wrong: -1, last: -1, worst: -1}
			gpus = append(gpus, byID[m[1]])
		}
		byID[m[1]].take(i, m[2])
	}
	differs, slow := q.Has(cause.ResultDiffers, cause.RackDisagrees, cause.NotFinite), q.Missed(metricTFLOPS, metricDecay)
	for _, g := range gpus {
		if q.Has(cause.ResultUnstable, cause.ToolFailed) {
			q.Cite(g.wrong)
		}
		switch named := q.Concerns(cause.GPU, g.id); {
		case differs && named:
			q.Cite(g.first)
		case differs:
			q.Show(g.first)
		case slow && named:
			q.Cite(g.worst)
		case slow:
			q.Show(g.last)
		}
	}
}

func (g *printed) take(line int, text string) {
	if m := startLine.FindStringSubmatch(text); m != nil {
		g.warmUp = float64(evidence.Integer(m[3])) / float64(len(speed{}.teraflops))
	} else if firstLine.MatchString(text) {
		g.first = line
	}
	m := windowLine.FindStringSubmatch(text)
	if m == nil {
		return
	}
	if g.wrong < 0 && evidence.Integer(m[3]) > 0 {
		g.wrong = line
	}
	at, _ := evidence.Measurement(m[1])
	if tflops, _ := evidence.Measurement(m[2]); at > g.warmUp && (g.worst < 0 || tflops <= g.tflops) {
		g.worst, g.tflops = line, tflops
	}
	g.last = line
}
