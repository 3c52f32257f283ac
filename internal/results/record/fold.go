package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Fold takes in a run that has ended, and gives the record of each of its nodes. Runs may come in any order, and more than once.
// The records must have been read with their Past. live is all the cluster's nodes as they are now, or nil if they are not at hand.
func (r *Records) Fold(run *results.Run, decision *verdict.Decision, live []fleet.Node) map[string]*Tray {
	f := newFolding(run, decision)
	sightings, cluster := sightingsOf(run.Survey, decision, live), run.Header.Outline.Target.KubeconfigSecret
	x := r.index(cluster)
	found := x.match(sightings)
	r.see(cluster, x, sightings, found, f.occasion(run.Header.Started))
	for _, tray := range found {
		if slices.ContainsFunc(tray.Faults, func(fault results.Fault) bool { return fault.Bars != nil }) {
			f.lagging++
		}
	}
	trays := make(map[string]*Tray, len(found))
	for i, node := range decision.Nodes {
		trays[node.Name] = found[i]
		f.into(found[i], node)
	}
	// A tray that the run left alone learns too that its fault's check is gone.
	for _, tray := range r.Trays {
		f.markOrphans(tray)
	}
	return trays
}

// sightingsOf takes from the cluster the identity of a node that discovery turned away, unless it has been replaced since.
func sightingsOf(survey *fleet.Survey, decision *verdict.Decision, live []fleet.Node) []sighting {
	now, known, inRun := fleet.ByName(live), machinesOf(live), bearers{}
	for _, node := range decision.Nodes {
		inRun.add(node.Identity)
	}
	sightings := make([]sighting, len(decision.Nodes))
	for i, node := range decision.Nodes {
		sightings[i] = sighting{name: node.Name, gpus: node.Tray.GPUs}
		switch {
		case node.UID == "":
			sightings[i].machine = known.of(now[node.Name])
			if then := survey.FailedMachines[node.Name]; then != "" && sightings[i].machine != "" && !known.shared(then) {
				sightings[i].machine = then
			}
		case inRun[node.Machine] != "" && !known.shared(node.Machine):
			sightings[i].machine = node.Machine
		}
	}
	return sightings
}

// folding is a run, indexed by node.
type folding struct {
	run      *results.Run
	header   *results.Header
	decision *verdict.Decision
	states   map[string][]results.TrayState
	findings map[string][]*verdict.Finding
	charges  map[string][]verdict.Charge
	// own holds the values that were measured of one node, the worst of each metric. outliers holds those that fail it.
	own      map[checkOnNode]map[string]float64
	outliers map[checkOnNode][]results.Outlier
	unread   map[checkOnNode][]witness.Unread
	// measured counts the nodes that each check has values of, and lagging those that came into the run as outliers.
	measured map[string]int
	lagging  int
}

type checkOnNode struct{ check, node string }

func newFolding(run *results.Run, decision *verdict.Decision) *folding {
	f := &folding{
		run: run, header: &run.Header, decision: decision, states: run.TrayHistory(),
		findings: map[string][]*verdict.Finding{}, charges: map[string][]verdict.Charge{}, measured: map[string]int{},
		own: map[checkOnNode]map[string]float64{}, outliers: map[checkOnNode][]results.Outlier{}, unread: map[checkOnNode][]witness.Unread{},
	}
	for i := range decision.Findings {
		finding := &decision.Findings[i]
		if finding.Role != plan.RoleCheck {
			continue
		}
		for _, node := range finding.Nodes {
			f.findings[node] = append(f.findings[node], finding)
		}
		for _, seen := range finding.Witnessed {
			if seen.Unread != nil {
				f.unread[checkOnNode{finding.Step, seen.Node}] = seen.Unread
			}
		}
		if len(finding.Metrics) > 0 {
			f.measured[finding.Step] += len(finding.Nodes)
		}
	}
	for _, bad := range decision.BadNodes {
		f.charges[bad.Node] = bad.Charges()
	}
	for _, m := range decision.Measures {
		if key := (checkOnNode{m.Check, m.Node}); m.PartKind != "" {
			if f.own[key] == nil {
				f.own[key] = map[string]float64{}
			}
			if worst, measured := f.own[key][m.Metric]; measured {
				m.Value = m.Better().Worse(worst, m.Value)
			}
			f.own[key][m.Metric] = m.Value
		}
	}
	for _, o := range decision.Outliers {
		if key := (checkOnNode{o.Check, o.Node}); o.PartKind != "" || o.GangNodes == 1 {
			f.outliers[key] = append(f.outliers[key], o)
		}
	}
	return f
}

func (f *folding) occasion(at time.Time) results.Occasion {
	return results.Occasion{Run: f.header.Name, UID: f.header.UID, At: cmp.Or(at, f.header.Started)}
}

func (f *folding) into(tray *Tray, node verdict.Node) {
	isLatest := !f.header.Started.Before(tray.Seen)
	if isLatest || tray.Rack == "" {
		tray.Rack = cmp.Or(node.Rack, tray.Rack)
	}
	for _, state := range f.states[node.Name] {
		tray.read(state.Tray, f.occasion(state.Attempt.Started))
	}
	for _, finding := range f.findings[node.Name] {
		f.noteResult(tray, node.Name, finding)
		f.noteFacts(tray, finding)
	}
	if node.Verdict.Tested() && len(f.header.Parameters.Checks) == 0 && f.header.Started.After(tray.Covered) {
		tray.Covered = f.header.Started
	}
	tray.completeSwap()
	f.notePlan(tray, isLatest)
	f.noteCounters(tray, node)

	tray.settle()
	// A Retry may have moved the blame, as to a switch. The run no longer speaks for a node that has changed.
	if f.decision.Changed[node.Name] == nil {
		tray.Faults = slices.DeleteFunc(tray.Faults, func(fault results.Fault) bool {
			return fault.First.UID == f.header.UID && fault.Latest.UID == f.header.UID && !f.stillCharges(node.Name, fault)
		})
	}
	for _, charge := range f.charges[node.Name] {
		tray.charge(f.faultOf(node.Name, charge))
	}
	tray.Proven = tray.isProven()
}

func (f *folding) stillCharges(node string, fault results.Fault) bool {
	return slices.ContainsFunc(f.charges[node], func(c verdict.Charge) bool {
		return c.Finding.Step == fault.Check && c.Suspect == fault.Suspect
	})
}

var ofMembers = map[results.Verdict]results.NodeVerdict{
	results.Passed: results.NodePassed, results.Failed: results.NodeInconclusive, results.Error: results.NodeError,
	results.NotEvaluated: results.NodeNotEvaluated, results.LeftOut: results.NodeLeftOut,
}

func (f *folding) verdictOf(node string, finding *verdict.Finding) results.NodeVerdict {
	at := slices.IndexFunc(f.charges[node], func(c verdict.Charge) bool { return c.Finding.Step == finding.Step })
	outliers := f.outliers[checkOnNode{finding.Step, node}]
	switch {
	case at >= 0 && f.charges[node][at].Suspect:
		return results.NodeSuspect
	case at >= 0:
		return results.NodeFailed
	case finding.Verdict != results.Passed:
	case slices.ContainsFunc(outliers, func(o results.Outlier) bool { return o.Fails }),
		slices.ContainsFunc(finding.Causes, func(c cause.Cause) bool { return c.Node == "" }):
		// It is too slow along with others, for which nobody is blamed.
		return results.NodeInconclusive
	case finding.Slow || outliers != nil:
		return results.NodeSlow
	}
	return ofMembers[finding.Verdict]
}

func (f *folding) noteResult(tray *Tray, node string, finding *verdict.Finding) {
	check, _ := f.header.Outline.Check(finding.Step)
	result := Result{Recipe: f.header.Recipe, Check: check.Name, Scope: check.Scope, Occasion: f.occasion(finding.Started), Verdict: f.verdictOf(node, finding)}
	at := tray.Past.find(result.Recipe, result.Check)
	if !result.Verdict.Tested() || result.Verdict == "" {
		if result.Verdict != "" && check.Scope.InRack() && (at < 0 || !tray.Past.Results[at].Verdict.Tested()) {
			tray.Past.put(result)
		}
		return
	}
	result.Values = f.valuesOf(node, finding, check)
	if result.Passed() {
		// A verdict that held the failure against the tray means that the pass is a Retry by hand.
		wasJudged := slices.ContainsFunc(tray.Faults, func(fault results.Fault) bool { return fault.Latest.UID == f.header.UID && fault.Check == check.Name }) ||
			at >= 0 && tray.Past.Results[at].UID == f.header.UID && tray.Past.Results[at].Passed() && !tray.Past.Results[at].Flaky
		result.Flaky = finding.Flaky && len(finding.Answered) > 0 && !wasJudged
		result.Rigor, result.Named, result.Compared = f.rigorOn(node, check), len(f.header.Parameters.Nodes) > 0, f.measured[check.Name] > 2*max(1, f.lagging)
	}
	tray.Past.put(result)
	if !result.At.Before(tray.Tested.At) {
		tray.Tested, tray.TestedBy, tray.InstanceID = result.Occasion, result.Recipe, f.header.Outline.InstanceID
	}
	for _, metric := range slices.Sorted(maps.Keys(result.Values)) {
		if better := results.BetterOf(check, metric); better != "" {
			tray.Past.plot(Trend{Recipe: result.Recipe, Check: result.Check, Metric: metric, Better: better}, result.At, result.Values[metric])
		}
	}
}

func (p *Past) find(recipe, check string) int {
	return slices.IndexFunc(p.Results, func(r Result) bool { return r.Recipe == recipe && r.Check == check })
}

// put keeps the later of two results, and any verdict before none.
func (p *Past) put(result Result) {
	switch at := p.find(result.Recipe, result.Check); {
	case at < 0:
		p.Results = append(p.Results, result)
	case !result.At.Before(p.Results[at].At), result.Verdict.Tested() && !p.Results[at].Verdict.Tested():
		p.Results[at] = result
	}
}

// valuesOf puts the compared metrics first, if there are too many, and leaves out the witness's counts of zero.
func (f *folding) valuesOf(node string, finding *verdict.Finding, check plan.Summary) map[string]float64 {
	values := map[string]float64{}
	maps.Copy(values, finding.Metrics)
	maps.Copy(values, f.own[checkOnNode{check.Name, node}])
	maps.DeleteFunc(values, func(metric string, value float64) bool {
		return value == 0 && witness.Gives(metric) && metric != witness.MetricXids && metric != witness.MetricTempMargin
	})
	if len(values) > mostValues {
		names := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
			return cmp.Or(cmp.Compare(results.BetterOf(check, b), results.BetterOf(check, a)), cmp.Compare(a, b))
		})
		for _, metric := range names[mostValues:] {
			delete(values, metric)
		}
	}
	for metric, value := range values {
		if results.BetterOf(check, metric) != "" {
			values[metric] = history.Round(value)
		}
	}
	return values
}

// depthOfSource gives the depths that a check loses where the witness cannot read a source.
var depthOfSource = map[string]string{witness.KernelLog: plan.DepthKernelLog, witness.GPUState: plan.DepthWitness}

func (f *folding) rigorOn(node string, check plan.Summary) plan.Rigor {
	rigor := check.Rigor
	if rigor.Test == "" {
		rigor.Depth = map[string]int{plan.DepthGPUs: check.GPUsPerNode}
	}
	for _, unread := range f.unread[checkOnNode{check.Name, node}] {
		rigor.Depth = maps.Clone(rigor.Depth)
		delete(rigor.Depth, depthOfSource[unread.Source])
	}
	return rigor
}

func (f *folding) noteFacts(tray *Tray, finding *verdict.Finding) {
	if len(tray.Parts.GPUs) > 0 || !finding.Alone() || finding.Started.Before(tray.Tested.At) && tray.Tested.UID != f.header.UID {
		return
	}
	for fact, value := range finding.Facts {
		if fact == evidence.FactGPUName || strings.HasSuffix(fact, "Serials") || strings.HasSuffix(fact, "Version") {
			if tray.Facts == nil {
				tray.Facts = map[string]string{}
			}
			tray.Facts[fact] = value
		}
	}
}

// notePlan gives the tray a result for each of the recipe's node and rack checks, so that a part of them proves nothing,
// and drops those of checks that the recipe has lost.
func (f *folding) notePlan(tray *Tray, isLatest bool) {
	past, outline := &tray.Past, f.header.Outline
	for _, check := range outline.Checks {
		if check.Scope.InRack() && check.Skip == "" && past.find(f.header.Recipe, check.Name) < 0 && (isLatest || tray.Tested.UID == f.header.UID) {
			past.put(Result{Recipe: f.header.Recipe, Check: check.Name, Scope: check.Scope, Occasion: f.occasion(f.header.Started), Verdict: results.NodeNotEvaluated})
		}
	}
	past.Results = slices.DeleteFunc(past.Results, func(r Result) bool {
		check, exists := outline.Check(r.Check)
		return r.Recipe == f.header.Recipe && (!exists || check.Skip != "") && r.At.Before(f.header.Started)
	})
	// Whole recipes go, or what is left of one could pass for all of it.
	for len(past.Results) > mostResults {
		last := map[string]int64{}
		for _, r := range past.Results {
			last[r.Recipe] = max(last[r.Recipe], r.At.Unix())
		}
		if delete(last, f.header.Recipe); len(last) == 0 {
			return
		}
		stalest := slices.MinFunc(slices.Sorted(maps.Keys(last)), func(a, b string) int { return cmp.Compare(last[a], last[b]) })
		past.Results = slices.DeleteFunc(past.Results, func(r Result) bool { return r.Recipe == stalest })
	}
}

func (f *folding) noteCounters(tray *Tray, node verdict.Node) {
	counts := map[string]float64{}
	for _, gpu := range node.Tray.GPUs {
		counts[LifetimeUncorrectedECC] += float64(gpu.Lifetime.UncorrectedECC)
		counts[LifetimeCorrectedECC] += float64(gpu.Lifetime.CorrectedECC)
		counts[LifetimeRemappedRows] += float64(gpu.Lifetime.RemappedRows)
	}
	for _, finding := range f.findings[node.Name] {
		for metric, value := range finding.Metrics {
			switch before, counted := counts[metric]; {
			case !finding.Alone() || !witness.Gives(metric):
			case metric == witness.MetricTempMargin && counted:
				counts[metric] = min(before, value)
			default:
				counts[metric] += value
			}
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(counts)) {
		like := Trend{Metric: metric, Better: plan.Lower}
		if metric == witness.MetricTempMargin {
			like.Better = plan.Higher
		}
		tray.Past.plot(like, f.header.Started, counts[metric])
	}
}

// ofNodeObject holds for the causes that no workload gives, though a check may be the one to find them.
func ofNodeObject(c cause.Cause) bool {
	return c.Code == cause.NodeNotReady || c.Code == cause.GPUsNotOffered
}

// faultOf dates a failure by its attempt's end, and a result by its start, since an attempt may have waited for another run.
func (f *folding) faultOf(node string, charge verdict.Charge) results.Fault {
	finding, outline := charge.Finding, f.header.Outline
	when := f.occasion(cmp.Or(finding.Finished, finding.Started))
	if finding.Role == plan.RoleCapture && f.run.Ending != nil {
		when.At = f.run.Ending.Finished
	}
	fault := results.Fault{
		Recipe: f.header.Recipe, Check: finding.Step, First: when, Latest: when, Suspect: charge.Suspect,
		Reason: text.Line(charge.Reason, longestText), Borrows: outline.Target.Partners > 0, InstanceID: outline.InstanceID,
	}
	causes := charge.Causes.Faults()
	for _, c := range causes[:min(len(causes), mostCauses)] {
		c.Node, c.Detail = "", text.Line(c.Detail, longestText)
		fault.Causes = append(fault.Causes, c)
	}
	check, _ := outline.Check(finding.Step)
	if finding.Role != plan.RoleCheck || len(causes) > 0 && len(causes.Where(ofNodeObject)) == len(causes) {
		// A pass of any check that holds as many GPUs answers it.
		fault.Rigor.Depth = map[string]int{plan.DepthGPUs: outline.GPUsPerNode()}
		if at := slices.IndexFunc(outline.Checks, func(c plan.Summary) bool {
			return c.Scope == plan.ScopeNode && c.Skip == "" && c.GPUsPerNode >= outline.GPUsPerNode()
		}); at >= 0 {
			fault.Via = outline.Checks[at].Name
		}
		return fault
	}
	fault.Scope, fault.Rigor = check.Scope, f.rigorOn(node, check)
	for _, o := range f.outliers[checkOnNode{check.Name, node}] {
		if o.Fails && len(fault.Bars) < mostCauses {
			share := o.Tolerance(outline.Outliers.Share())
			if !outline.Outliers.Fail {
				share *= 2
			}
			fault.Bars = append(fault.Bars, results.Bar{Metric: o.Metric, Better: o.Better(), Value: history.Round(o.Better().Limit(o.Expected, share))})
		}
	}
	return fault
}

func (f *folding) markOrphans(tray *Tray) {
	for i := range tray.Faults {
		if fault := &tray.Faults[i]; fault.Recipe == f.header.Recipe && fault.Latest.At.Before(f.header.Started) {
			check, exists := f.header.Outline.Check(fault.Check)
			fault.Orphaned = fault.Scope != "" && (!exists || check.Skip != "" || !f.rigorOn("", check).AsDeepAs(fault.Rigor))
		}
	}
}

// isProven looks for a recipe of which the tray's present parts have passed every node and rack check or, if it has none, a fleet check.
func (t *Tray) isProven() bool {
	passed, lacking := map[string]bool{}, map[string]bool{}
	for _, r := range t.Past.Results {
		if r.Passed() && len(t.swapsAfter(r.At)) == 0 {
			passed[r.Recipe] = true
		} else if r.Scope.InRack() {
			lacking[r.Recipe] = true
		}
	}
	maps.DeleteFunc(passed, func(recipe string, _ bool) bool { return lacking[recipe] })
	return len(passed) > 0
}
