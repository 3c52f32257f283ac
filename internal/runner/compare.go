package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// historyTime leaves the verdict step time to store its verdict when other runs cannot be read.
	historyTime = time.Minute
	// mostStored keeps the ending within its ConfigMap when a whole fleet has drifted or is overdue.
	mostStored = 1000
)

// compare works out all that depends on other runs. What cannot be worked out is a problem if the verdict rests on it.
func (r *runner) compare(ctx context.Context, run *results.Run) *results.Comparison {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	outline, alone, found := run.Header.Outline, verdict.Decide(run), &results.Comparison{}
	if err := r.findOverdue(ctx, run, alone, found); err != nil {
		found.Problems = append(found.Problems, "target.testedWithin could not be judged: "+err.Error())
	}
	if err := r.findDrift(ctx, outline, alone.Measures, found); err != nil && !outline.Outliers.OnlyWarn {
		found.Problems = append(found.Problems, "drift could not be judged: "+err.Error())
	} else if err != nil {
		found.Notices = append(found.Notices, "drift could not be judged: "+err.Error())
	}
	return found
}

func (r *runner) findDrift(ctx context.Context, outline plan.Outline, measures []history.Measure, found *results.Comparison) error {
	if len(measures) == 0 {
		return nil
	}
	recipe := cmp.Or(outline.Outliers.Baseline, r.run.Recipe)
	pinned, err := r.store.Pinned(ctx, recipe)
	if err != nil {
		return err
	}
	var baseline *results.Digest
	switch {
	case pinned == nil && outline.Outliers.Baseline != "" && outline.Outliers.Fail:
		return fmt.Errorf("recipe %s has no baseline; pin one with `seatrial baseline RUN`, or correct outliers.baseline", recipe)
	case pinned == nil && outline.Outliers.Baseline != "":
		found.Notices = append(found.Notices, fmt.Sprintf("recipe %s has no baseline, so drift is judged against recent runs; pin one with `seatrial baseline RUN`", recipe))
	case pinned != nil && pinned.UID != r.run.UID:
		if baseline, err = r.store.Baseline(ctx, recipe); err != nil {
			return err
		}
		if baseline == nil || !baseline.CanBeBaseline() {
			return fmt.Errorf("baseline %s is no longer a stored, green run; pin another with `seatrial baseline RUN`", pinned.Name)
		}
		found.Baseline = pinned.Name
	}
	recent, err := r.store.RecentGreen(ctx, r.run, history.RecentRuns)
	if err != nil {
		return err
	}
	// On a first run there is nothing to compare with, and no need to say so.
	if alone := history.Uncompared(measures, append([]*results.Digest{baseline}, recent...)); len(alone) > 0 && (baseline != nil || len(recent) > 0) {
		found.Notices = append(found.Notices, "no peer or earlier run has a gang of the same size to compare with "+text.Some(alone, 10))
	}
	drift := history.Drift(measures, baseline, recent, outline.Outliers.Share())
	found.Drift, found.DriftCount = drift[:min(len(drift), mostStored)], len(drift)
	return nil
}

func (r *runner) findOverdue(ctx context.Context, run *results.Run, judged *verdict.Decision, found *results.Comparison) error {
	header := &run.Header
	limit := header.Outline.Target.TestedWithin
	// A run of only some of the node and rack checks says nothing of whether a node has been tested.
	if limit == 0 || slices.ContainsFunc(header.Outline.Checks, func(c plan.Summary) bool {
		return c.Scope.InRack() && c.Skip == "" && !header.Parameters.Selects(c.Name)
	}) {
		return nil
	}
	// Discovery keeps only the names of the nodes that it turned away.
	var now map[string]*fleet.Node
	if len(run.Survey.LeftOut)+len(run.Survey.Failed) > 0 {
		_, nodes, err := r.targetNodes(ctx, header)
		if err != nil {
			return err
		}
		now = fleet.ByName(nodes)
	}
	visit := history.Visit{Started: header.Started, Now: run.Ending.Finished}
	for _, node := range judged.Nodes {
		if live := now[node.Name]; node.UID == "" && live != nil {
			node.Identity = live.Identity
		}
		switch {
		case node.UID == "": // it has left the cluster
		case node.Verdict.Tested():
			visit.Tested = append(visit.Tested, node.Identity)
		case !node.Partner && !judged.Excuses(node.Name):
			visit.Untested = append(visit.Untested, node.Identity)
		}
	}
	return r.store.UpdateSightings(ctx, header.Recipe, func(sightings results.Sightings) {
		overdue := history.Overdue(sightings, visit, limit.Duration())
		found.Overdue, found.OverdueCount = overdue[:min(len(overdue), mostStored)], len(overdue)
	})
}
