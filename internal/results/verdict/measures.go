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
)

// measure fills j.Measures, and returns the finding behind each, by its origin.
func (j *judge) measure() map[history.Key]*Finding {
	type checkInRack struct{ check, rack string }
	var measured []*Finding
	gangs := map[checkInRack]int{}
	for i, f := range j.Findings {
		if f.Role == plan.RoleCheck && f.Ran != nil && (f.Verdict == results.Passed || f.Verdict == results.Failed) {
			measured = append(measured, &j.Findings[i])
			gangs[checkInRack{f.Step, f.Rack}]++
		}
	}
	checks := map[string]plan.Summary{}
	for _, check := range j.outline.Checks {
		checks[check.Name] = check
	}
	findingOf := map[history.Key]*Finding{}
	var undeclared []history.Measure
	for _, f := range measured {
		check := checks[f.Step]
		for _, m := range j.measuresOf(f, check, gangs[checkInRack{f.Step, f.Rack}] == 1) {
			better := results.BetterOf(check, m.Metric)
			switch {
			case j.run.Header.IsFormat1() && !slices.Contains(results.Format1Speeds, m.Metric):
			case len(f.Nodes) == 0 && check.Compare[m.Metric] == "":
			case better != "":
				m.LowerIsBetter = better == plan.Lower
				j.Measures, findingOf[originOf(m.Kind, m.Subject)] = append(j.Measures, m), f
			case m.Passed && (check.OwnMetrics || !formats.Gives(m.Metric)) && !witness.Gives(m.Metric):
				undeclared = append(undeclared, m)
			}
		}
	}
	j.suggestCompare(undeclared)
	return findingOf
}

// originOf is the same for all that one finding measured on a node, which keeps a large fleet's index small.
func originOf(kind results.Kind, subject results.Subject) history.Key {
	kind.Metric, kind.Model, kind.LowerIsBetter, subject.Part = "", "", false, cause.Part{}
	return history.Key{Kind: kind, Subject: subject}
}

// strikingShare is far above the tolerance, since a metric that nobody declared may well be meant to vary.
const strikingShare = 0.25

// suggestCompare tells of one value of each of a user's metrics that is far from its peers, either way.
func (j *judge) suggestCompare(undeclared []history.Measure) {
	far := history.AmongPeers(undeclared, strikingShare)
	for i := range undeclared {
		undeclared[i].LowerIsBetter = true
	}
	told := sets.New[[2]string]()
	for _, o := range append(far, history.AmongPeers(undeclared, strikingShare)...) {
		if metric := [2]string{o.Check, o.Metric}; !told.Has(metric) {
			told.Insert(metric)
			j.Notices = append(j.Notices, fmt.Sprintf("%s, %s: %s is %g where its peers have %g; to have that judged, give the check `compare: {%[3]s: higher}`, or `lower` if less is better",
				o.Check, history.Name(o.Subject, o.GangNodes), o.Metric, history.Round(o.Value), history.Round(o.Expected)))
		}
	}
}

// measuresOf has a metric's parts in the place of the metric itself, which is only the worst of them.
func (j *judge) measuresOf(f *Finding, check plan.Summary, aloneInRack bool) []history.Measure {
	racks := sets.New[string]()
	for _, node := range f.Ran.Nodes {
		racks.Insert(j.seats[node].rack)
	}
	kind := results.Kind{Check: f.Step, GangNodes: len(f.Ran.Nodes), GangRacks: len(racks), MessageBytes: int64(f.Metrics[evidence.MetricMessageBytes])}
	// A whole rack stays the same subject when one of its trays is swapped.
	subject := results.Subject{Rack: f.Rack}
	if len(f.Ran.Nodes) == 1 || !aloneInRack {
		subject = j.subjectOf(f.Rack, f.Ran.Nodes...)
	}
	measures, whole := j.partsOf(f, check, kind), maps.Clone(f.Metrics)
	for _, m := range measures {
		delete(whole, m.Metric)
	}
	for _, kind.Metric = range slices.Sorted(maps.Keys(whole)) {
		measures = append(measures, history.Measure{Key: history.Key{Kind: kind, Subject: subject}, Value: whole[kind.Metric], Passed: f.Verdict == results.Passed})
	}
	return measures
}

func (j *judge) subjectOf(rack string, nodes ...string) results.Subject {
	var members []fleet.Identity
	var trays []witness.Tray
	for _, node := range nodes {
		members, trays = append(members, j.seats[node].Identity), append(trays, j.trays.of(node))
	}
	return results.Subject{Rack: rack, Node: nodes[0], Hardware: history.Hardware(members...), GPUSet: history.GPUSet(trays...)}
}

func (j *judge) partsOf(f *Finding, check plan.Summary, ofGang results.Kind) (measures []history.Measure) {
	byNode := map[string][]evidence.PartValue{}
	for _, p := range f.Parts {
		node := f.Ran.NodeOf(cause.Cause{Node: p.Node})
		byNode[node] = append(byNode[node], p)
	}
	// After a crash or a hang, no value is held against a part.
	sound := f.Verdict == results.Passed || len(f.Causes) > 0 && !slices.ContainsFunc(f.Causes, func(c cause.Cause) bool {
		return c.Part.Kind == "" && c.Code != cause.TooSlow && c.Code != cause.ExpectationUnmet
	})
	for _, node := range f.Nodes {
		if byNode[node] == nil {
			continue
		}
		entry, _ := j.ledger.Find(f.Step, node)
		subject := j.subjectOf(j.seats[node].rack, node)
		own := f.Causes.Where(func(c cause.Cause) bool { return f.Ran.NodeOf(c) == node })
		judged := sound && !slices.Contains(f.Victims, node) && !slices.Contains(f.Culprits, node)
		for _, p := range byNode[node] {
			subject.Part = results.Completed(p.Part, j.trays[node], entry.Attempt)
			failed := slices.ContainsFunc(own, func(c cause.Cause) bool { return covers(c.Part, subject.Part) })
			measures = append(measures, history.Measure{Key: history.Key{Kind: kindOfPart(check, ofGang, p), Subject: subject}, Value: p.Value, Passed: judged && !failed})
		}
	}
	return measures
}

// kindOfPart knows that our own tools measure a part alike in any gang of several nodes, or of several racks. A user's may not.
func kindOfPart(check plan.Summary, kind results.Kind, p evidence.PartValue) results.Kind {
	kind.Metric, kind.PartKind, kind.Model = p.Metric, p.Part.Kind, p.Model
	if results.IsSpeed(check, p.Metric) && kind.GangNodes > 1 {
		kind.GangNodes = 0
		if kind.GangRacks > 1 {
			kind.GangRacks = 0
		}
	}
	return kind
}

// covers reports whether a cause's part is the measured one, or leaves open which it is.
func covers(named, measured cause.Part) bool {
	return named.Kind == "" || named.Kind == measured.Kind && (named.ID == "" || named.ID == measured.ID)
}
