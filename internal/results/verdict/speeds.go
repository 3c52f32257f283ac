package verdict

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/text"
)

// judgeSpeeds compares gangs with their peers, and adds what the verdict step learned from other runs.
func (j *judge) judgeSpeeds() {
	limits := j.outline.Outliers
	j.OutliersFail, j.Tolerance, j.FailsPast = limits.Fail, history.Round(100*limits.Share()), history.Round(100*limits.FailingShare())
	findingOf := j.measure()
	j.Outliers = history.AmongPeers(j.Measures, limits.Share())
	if j.ending != nil && j.run.Survey != nil {
		j.addComparison(j.ending.Comparison)
	}
	for i := range j.Outliers {
		outlier := &j.Outliers[i]
		outlier.Fails = limits.Fail || (!limits.OnlyWarn && outlier.Value < outlier.Expected*(1-limits.FailingShare()))
		at, found := findingOf[history.Key{Kind: outlier.Kind, Subject: outlier.Subject}]
		if !found {
			continue
		}
		f := &j.Findings[at]
		f.Slow = true
		if outlier.Fails && !j.run.Header.IsFormat1() {
			slow := cause.New(cause.Outlier, "%s", j.shortfall(*outlier))
			if outlier.GangNodes == 1 {
				slow.Node = outlier.Node
			}
			f.Settle(f.Verdict, f.Causes.With(slow)...)
		}
	}
}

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

// measure fills j.Measures, and returns the index of the finding behind each.
func (j *judge) measure() map[history.Key]int {
	type checkInRack struct{ check, rack string }
	var measured []int
	gangs := map[checkInRack]int{}
	for i, f := range j.Findings {
		if f.Role == plan.RoleCheck && len(f.Nodes) > 0 && f.Ran != nil && (f.Verdict == results.Passed || f.Verdict == results.Failed) {
			measured = append(measured, i)
			gangs[checkInRack{f.Step, f.Rack}]++
		}
	}
	findingOf := map[history.Key]int{}
	for _, i := range measured {
		f := &j.Findings[i]
		for _, m := range j.measuresOf(f, gangs[checkInRack{f.Step, f.Rack}] == 1) {
			j.Measures = append(j.Measures, m)
			findingOf[m.Key] = i
		}
	}
	return findingOf
}

func (j *judge) measuresOf(f *Finding, aloneInRack bool) []history.Measure {
	var members []fleet.Identity
	var trays []witness.Tray
	racks := sets.New[string]()
	for _, node := range f.Ran.Nodes {
		members, trays = append(members, j.seats[node].Identity), append(trays, j.trays.of(node))
		racks.Insert(j.seats[node].rack)
	}
	// A whole rack stays the same subject when one of its trays is swapped.
	subject := results.Subject{Rack: f.Rack}
	if len(members) == 1 || !aloneInRack {
		subject.Node, subject.Hardware, subject.GPUSet = f.Ran.Nodes[0], history.Hardware(members...), history.GPUSet(trays...)
	}
	var measures []history.Measure
	for _, metric := range slices.Sorted(maps.Keys(f.Metrics)) {
		if formats.IsSpeed(metric) {
			kind := results.Kind{Check: f.Step, Metric: metric, GangNodes: len(members), GangRacks: len(racks), MessageBytes: int64(f.Metrics[evidence.MetricMessageBytes])}
			measures = append(measures, history.Measure{Key: history.Key{Kind: kind, Subject: subject}, Value: f.Metrics[metric], Passed: f.Verdict == results.Passed})
		}
	}
	return measures
}
