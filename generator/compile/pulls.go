package compile

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
)

// defaultPull is enough for 20 GB at 20 MB/s.
const defaultPull plan.Seconds = 20 * 60

func (c *compiler) resolvePulling(s *step, pulling recipe.Pulling) {
	if s.Scope == plan.ScopeOnce {
		return
	}
	format, _ := formats.Describe(s.Parser)
	fitted := s.Clock.Worst() <= longestStep
	s.Quiet, s.Clock.Pull = !ptr.Deref(pulling.PullAhead, !format.MeasuresHost), pulling.PullTimeout.Or(0)
	if fitted && s.Clock.Worst() > longestStep {
		c.messages.Errorf(s.at.At("pullTimeout"), "this could take longer than a year; lower its pullTimeout or retries")
	}
}

// allowForPulls gives the checks that set no pullTimeout the default, or as much of it as maxDuration has room for.
// It reports whether that is enough to pull ahead: a pull cannot be broken off, so the next check must have time to outwait it.
func (c *compiler) allowForPulls(p *plan.Plan) bool {
	var clocks []*plan.Clock
	attempts := 0
	for i, check := range p.Checks {
		if check.Clock.Pull == 0 && len(check.Pulls()) > 0 {
			clocks, attempts = append(clocks, &p.Checks[i].Clock), attempts+check.Clock.Attempts()
		}
	}
	each := defaultPull
	if limit := c.spec.MaxDuration.Or(0); limit > 0 && attempts > 0 {
		room := max(0, limit-newBudget(*p).Total()) / plan.Seconds(attempts)
		each = min(each, room-room%60)
	}
	for _, clock := range clocks {
		clock.Pull = each
	}
	return each >= defaultPull/2
}

// pullsOf lists each image once for each way to fetch it. With only one there is nothing to pull ahead.
func pullsOf(checks []plan.Step) (pulls []plan.Pull) {
	for _, check := range checks {
		for _, pull := range check.Pulls() {
			at := slices.IndexFunc(pulls, func(p plan.Pull) bool {
				return p.Image == pull.Image && p.Account == pull.Account && slices.Equal(p.Secrets, pull.Secrets)
			})
			if at < 0 {
				pulls = append(pulls, pull)
			} else {
				pulls[at].Checks = append(pulls[at].Checks, check.Name)
			}
		}
	}
	if len(pulls) == 1 {
		return nil
	}
	return pulls
}
