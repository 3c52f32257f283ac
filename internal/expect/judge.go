package expect

import (
	"slices"

	"github.com/seatrial/seatrial/internal/cause"
	"github.com/seatrial/seatrial/internal/parse"
)

// Judge lists everything that keeps one log's evidence from being a pass. A run and `seatrial judge` both ask it.
func Judge(evidence parse.Evidence, rules []*Rule, nodes int) cause.List {
	causes := evidence.Causes
	if !evidence.Seen && len(causes) > 0 {
		return causes
	}
	for _, rule := range rules {
		code := cause.ExpectationUnmet
		if slices.ContainsFunc(rule.metrics, parse.MeasuresSpeed) {
			code = cause.TooSlow
		}
		if violation := rule.Violation(evidence.Metrics, nodes); violation != "" {
			causes = causes.With(cause.New(code, "%s", violation))
		}
	}
	return causes
}
