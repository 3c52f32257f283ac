package record

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

func (f *folding) stillCharges(node string, fault results.Fault) bool {
	return slices.ContainsFunc(f.charges[node], func(c verdict.Charge) bool {
		return c.Finding.Step == fault.Check && c.Suspect == fault.Suspect
	})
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
