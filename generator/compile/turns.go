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
		c.report.Errorf(s.at.At("queueTimeout"), "this could take longer than a year; lower its queueTimeout or retries")
	}
}

// resolveContract makes a validator exclusive, since some start GPU pods on nodes of their own choosing.
func (c *compiler) resolveContract(s *step, settings recipe.Settings) {
	if settings.Contract == "" {
		return
	}
	s.Exclusive, s.Workload.Contract = true, plan.Contract(settings.Contract)
	if s.Scope != plan.ScopeOnce {
		c.report.Errorf(s.at.At("scope"), "an AICR validator is one pod, so it needs scope once")
	}
	if settings.ServiceAccountName == "" && s.Skip == "" {
		c.report.Errorf(s.at, "an AICR validator needs wide rights; give this check the serviceAccountName of an account that has them")
	}
	c.refuseFields(s.at, []string{"verify", "parser"}, "cannot be used with an AICR validator, whose exit code is its verdict")
}
