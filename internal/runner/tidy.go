package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

// recipeRuns lists the recipe's runs, oldest first, and says by UID of each Workflow that exists whether it is still running.
func (r *runner) recipeRuns(ctx context.Context) (headers []results.Header, running map[string]bool, err error) {
	if headers, err = r.store.Headers(ctx, labels.Set{plan.LabelRecipe: r.run.Recipe}); err == nil {
		running, err = r.home.RunningWorkflows(ctx, "")
	}
	return headers, running, err
}

// latestLeak is the run that a teardown-only run stands in for. One teardown answers for one run,
// since setup may have named what it made after that run.
func latestLeak(headers []results.Header, running map[string]bool) results.ID {
	for _, header := range slices.Backward(headers) {
		if header.Leaked() && !running[header.UID] {
			return header.ID
		}
	}
	return results.ID{}
}

// tidy updates and prunes the recipe's other runs. Nothing here changes this run's verdict.
func (r *runner) tidy(ctx context.Context, header *results.Header) error {
	others, running, err := r.recipeRuns(ctx)
	if err != nil {
		return err
	}
	protected := map[string]bool{}
	for uid := range running {
		protected[uid] = true
	}
	for i := range others {
		other := &others[i]
		switch {
		case !other.Leaked():
		case other.UID == header.TearsDown.UID && header.Environment.TornDown:
			other.Environment.TeardownBegan, other.Environment.TornDown = true, true
			r.warn(r.store.PutHeader(ctx, other))
		default:
			protected[other.UID] = true // its record is all that says that something still stands
		}
	}
	if r.recordsLag {
		return nil
	}
	excess, err := r.store.Prune(ctx, store.Retention{Recipe: header.Recipe, KeepRuns: header.Outline.Results.KeepRuns, Current: header.UID, Protected: protected})
	if excess > 0 {
		err = errors.Join(err, fmt.Errorf("this recipe's results are %d MiB over their limit, in runs that cannot be pruned; delete old Workflows", excess>>20+1))
	}
	return err
}
