package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/plan"
)

const stallCheck = time.Second / 2

// seesProgress reports whether the last rank, which alone prints training's progress, prints through this pod.
func (a *agent) seesProgress() bool {
	return a.Launcher == plan.LauncherMPI || a.nodeRank() == len(a.gang.members)-1
}

// watchSteps fails training that stops making steps.
func (a *agent) watchSteps(ctx context.Context, stepper evidence.Stepper) {
	steps, since := 0, time.Now()
	limit, detail := a.Stall.FirstStep, "stalled: no first training step within its firstStepTimeout of %s"
	ticker := time.NewTicker(stallCheck)
	defer ticker.Stop()
	for time.Since(since) < limit.Duration() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now := stepper.Steps(); now > steps {
			steps, since = now, time.Now()
			limit, detail = a.Stall.NextStep, "stalled: no training step within its stallTimeout of %s"
		}
	}
	a.fail(TimedOut, fmt.Sprintf(detail, limit))
	a.halt()
}
