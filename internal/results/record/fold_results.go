package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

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
		tray.Tested, tray.TestedBy = result.Occasion, result.Recipe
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
