package compile

import (
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
)

// defaultQueue is long because the number of gangs is known only in the run.
const defaultQueue plan.Seconds = 24 * 3600

func (c *compiler) resolveQueue(s *step, queue recipe.Queue) {
	if queue.MaxConcurrent == nil || s.Scope == plan.ScopeOnce || !c.inRange(s.at.At("maxConcurrent"), queue.MaxConcurrent, 1, maxNodes) {
		return
	}
	fitted := s.Clock.Worst() <= longestStep
	s.MaxConcurrent, s.Clock.Queue = *queue.MaxConcurrent, queue.QueueTimeout.Or(defaultQueue)
	if fitted && s.Clock.Worst() > longestStep {
		c.messages.Errorf(s.at.At("queueTimeout"), "this could take longer than a year; lower its queueTimeout or retries")
	}
}
