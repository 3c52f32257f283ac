package verdict

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/text"
)

// judgeSpeeds compares gangs and parts with their peers, and adds what the verdict step learned from other runs.
func (j *judge) judgeSpeeds() {
	limits := j.outline.Outliers
	j.OutliersFail, j.Tolerance, j.FailsPast = limits.Fail, history.Round(100*limits.Share()), history.Round(100*limits.FailingShare())
	findingOf := j.measure()
	j.Outliers = history.AmongPeers(j.Measures, limits.Share())
	if j.ending != nil && j.run.Survey != nil {
		j.addComparison(j.ending.Comparison)
	}
	found := map[*Finding]cause.List{}
	named, shared := map[results.Subject]sets.Set[string]{}, map[string][]string{}
	for i := range j.Outliers {
		o := &j.Outliers[i]
		o.Fails = limits.Fail || (!limits.OnlyWarn && o.Better().Lags(o.Value, o.Expected, o.FailingShare(limits)))
		f := findingOf[originOf(o.Kind, o.Subject)]
		if f == nil {
			continue
		}
		if o.PartKind == "" || f.Alone() {
			f.Slow = true
		}
		if o.PartKind != "" {
			j.slowNodes[o.Node] = j.slowNodes[o.Node] || o.Fails
		}
		switch {
		case !o.Fails || j.run.Header.IsFormat1() || named[o.Subject].Has(o.Check):
		case o.Shared:
			shared[o.Check] = append(shared[o.Check], o.Node)
		case o.PartKind != "":
			// One cause is enough for a part, however many of its metrics lag.
			named[o.Subject] = named[o.Subject].Union(sets.New(o.Check))
			found[f] = append(found[f], cause.New(cause.Outlier, "%s of %s %s", o.Metric, history.PartName(o.Part), j.shortfall(*o)).On(o.Node).At(o.Part))
		case o.GangNodes == 1:
			found[f] = append(found[f], cause.New(cause.Outlier, "%s %s", o.Metric, j.shortfall(*o)).On(o.Node))
		default:
			found[f] = append(found[f], cause.New(cause.Outlier, "%s %s", o.Metric, j.shortfall(*o)))
		}
	}
	for f, causes := range found {
		f.Settle(f.Verdict, slices.Concat(f.Causes, causes)...)
	}
	for _, check := range slices.Sorted(maps.Keys(shared)) {
		j.problem("in %s the same parts lag on %s, a whole rack or more: what they share is the likely cause", check, text.Count(len(sets.New(shared[check]...)), "node"))
	}
}

// isOutlierPart holds for a cause that convicts its node, since the part was measured by itself.
func isOutlierPart(c cause.Cause) bool { return c.Code == cause.Outlier && c.Part.Kind != "" }

func (j *judge) addComparison(past *results.Comparison) {
	limit := j.outline.Target.TestedWithin
	if past == nil {
		if j.OutliersFail || limit > 0 {
			j.problem("the run was not compared with earlier ones, as outliers.fail and target.testedWithin need")
		}
		return
	}
	j.Baseline, j.Overdue = past.Baseline, past.Overdue
	j.Outliers = append(j.Outliers, past.Drift...)
	j.Problems = append(j.Problems, past.Problems...)
	j.Notices = append(j.Notices, past.Notices...)
	if past.DriftCount > len(past.Drift) {
		j.Notices = append(j.Notices, fmt.Sprintf("%d measures have drifted, of which only the worst %d are listed", past.DriftCount, len(past.Drift)))
	}
	if past.OverdueCount > 0 {
		j.problem("%s went untested for longer than target.testedWithin of %s", text.Count(past.OverdueCount, "node"), limit)
	}
}
