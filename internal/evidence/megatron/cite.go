package megatron

import (
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// cite finds the step at which training diverged, the slowest after warm-up, and the last.
func cite(q *evidence.Quotation) {
	var slowest trainingStep
	slowestAt, last, steps, diverged := -1, -1, 0, false
	for i, text := range q.Texts {
		step, ok := readTrainingStep(text)
		if !ok {
			continue
		}
		var judged megatron
		if judged.judgeNumerics(step); judged.diverged && !diverged && q.Has(cause.NotFinite) {
			diverged = true
			q.Cite(i, last)
		}
		if step.skipped > 0 && len(q.Broken) > 0 && q.Missed(metricSkippedIterations, metricGoodput) {
			q.Cite(i)
		}
		if steps++; steps <= warmUpLines+1 || step.seconds > slowest.seconds {
			slowest, slowestAt = step, i
		}
		last = i
	}
	if q.Missed(metricTFLOPs, metricStepTime, metricGoodput) {
		q.Cite(slowestAt, last)
	}
	if !diverged && q.Has(cause.Hung, cause.EvidenceMissing) {
		q.Cite(last)
	}
}
