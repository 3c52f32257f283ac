package burn

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	// lagPercent is how far a GPU may be behind its tray. Azure's healthy GB300 trays spread by under 3%, and it replaces
	// a node at 7%; gpu-fryer fails a GPU at 10% below the best.
	lagPercent = 8
	// leastPeers keeps one fast GPU from making its neighbour look slow.
	leastPeers = 2
	// decayPercent is generous, since it needs no peer and healthy GPUs also slow down until they reach their power limit.
	decayPercent = 15
)

// speed sums a GPU's windows by quarters of the planned time. The first quarter is warm-up.
type speed struct {
	planned, elapsed float64
	windows          int
	teraflops        [4]float64
}

// add takes a window by the time of its end, and reports whether that follows the last one's.
func (s *speed) add(end, tflops float64) bool {
	if end <= s.elapsed || tflops == 0 {
		return false
	}
	for i := range s.teraflops {
		from, to := s.planned*float64(i)/4, s.planned*float64(i+1)/4
		s.teraflops[i] += tflops * max(0, min(end, to)-max(s.elapsed, from))
	}
	s.elapsed = end
	s.windows++
	return true
}

func (s *speed) sustained() float64 { return slices.Min(s.teraflops[1:]) / (s.planned / 4) }

func (s *speed) decay() float64 { return percentBelow(s.teraflops[3], s.teraflops[1]) }

func percentBelow(value, reference float64) float64 { return max(0, 100*(1-value/reference)) }

func (p *burn) judgeSpeeds(gpus []*gpu) {
	if len(gpus) == 0 {
		return
	}
	var worstDecay float64
	for _, g := range gpus {
		own, decay := rounded(g.sustained()), g.decay()
		p.Lowest(metricTFLOPS, own)
		p.OfPart(cause.Part{Kind: cause.GPU, ID: g.Part.ID}, metricTFLOPS, own)
		worstDecay = max(worstDecay, decay)

		switch usual := rounded(medianOfPeers(g, gpus)); {
		case usual > 0 && percentBelow(own, usual) > lagPercent:
			detail := fmt.Sprintf("GPU %s sustains %g TFLOPS, %.0f%% below the %g of the others in its tray", g.Part.ID, own, percentBelow(own, usual), usual)
			if decay > lagPercent {
				detail += fmt.Sprintf("; it lost %.0f%% as it ran", decay)
			}
			p.Found(cause.New(cause.SlowGPU, "%s", detail).At(g.Part))
		case decay > decayPercent:
			p.Found(cause.New(cause.TooSlow, "GPU %s lost %.0f%% of its speed after warm-up, down to %g TFLOPS; the limit is %d%%", g.Part.ID, decay, own, decayPercent).At(g.Part))
		}
	}
	p.Metric(metricDecay, math.Round(worstDecay*10)/10)
	p.Metric(evidence.MetricGPUs, float64(len(gpus)))
}

// medianOfPeers is 0 if there are too few. Of two middle values it takes the lower.
func medianOfPeers(g *gpu, gpus []*gpu) float64 {
	var speeds []float64
	for _, peer := range gpus {
		if peer != g && peer.Task == g.Task {
			speeds = append(speeds, peer.sustained())
		}
	}
	if len(speeds) < leastPeers {
		return 0
	}
	slices.Sort(speeds)
	return speeds[(len(speeds)-1)/2]
}

// rounded keeps five digits.
func rounded(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 5, 64), 64)
	return value
}
