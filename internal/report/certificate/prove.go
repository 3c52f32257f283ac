package certificate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// gap is what keeps one tray, or the cluster, from being certified.
type gap struct {
	check, why string
	// fault is set where it takes a retest by the recipe that found it.
	fault *results.Fault
	// repair marks a failure of the tray's own, after which a part may be swapped. withRack asks for the check on the whole rack.
	repair, withRack bool
}

func faultGap(fault results.Fault, why string) gap {
	return gap{check: fault.Check, why: why + ": " + fault.Reason, fault: &fault, repair: true}
}

// prove gives each tray, for each check of the acceptance run, a pass or a gap.
func (j *join) prove() {
	for _, check := range j.outline.Checks {
		switch {
		case check.Skip != "":
		case check.Scope == plan.ScopeOnce:
			j.proveOn(j.cluster, check)
		default:
			for _, t := range j.trays {
				j.proveOn(t, check)
			}
		}
	}
	j.findOtherFailures(j.cluster)
	for _, t := range j.trays {
		j.findOtherFailures(t)
		j.findUnseenSwap(t)
		if len(t.gaps) == 0 && !slices.ContainsFunc(t.passes, func(o outcome) bool { return o.finding.Verdict == results.Passed }) {
			t.gaps = append(t.gaps, gap{why: "every check was skipped, so nothing tested it"})
		}
	}
}

// proveOn looks back for a pass that counts, but never past a failure of that check or a change of hardware.
func (j *join) proveOn(t *tray, check plan.Summary) {
	if t.absent != "" {
		t.gaps = append(t.gaps, gap{check: check.Name, why: t.absent + ", and no tray has passed in its place"})
		return
	}
	var objected, untested string
	for _, o := range slices.Backward(t.outcomes) {
		f := o.finding
		if f.Step != check.Name || f.Role != plan.RoleCheck {
			continue
		}
		if o.at().Before(t.changed) {
			break
		}
		if o.failure() != "" {
			objected = cmp.Or(objected, o.told())
			break
		}
		if f.Verdict != results.Passed && (f.Verdict != results.Skipped || !f.Causes.Has(cause.Skipped) && len(f.Causes) > 0) {
			untested = cmp.Or(untested, untestedIn(o))
			continue
		}
		objection := j.objection(t, check, o)
		if objection == "" {
			t.passes = append(t.passes, o)
			return
		}
		if objected = cmp.Or(objected, "its pass in run "+o.run.Name+" does not count: "+objection); len(f.Answered) > 0 {
			break
		}
	}
	t.gaps = append(t.gaps, gap{check: check.Name, why: cmp.Or(objected, untested, t.change, t.whyUntested())})
}

// untestedIn has one wording for all the checks that a failure held up, so that they share a line.
func untestedIn(o outcome) string {
	if f := o.finding; !f.Causes.Has(cause.NotReached) {
		return fmt.Sprintf("%s in run %s: %s", f.Verdict, o.run.Name, f.Reason)
	}
	return "not reached in run " + o.run.Name
}

func (t *tray) whyUntested() string {
	for _, v := range slices.Backward(t.visits) {
		for _, node := range v.run.decision.LeftOut {
			if node.Node == v.Name {
				return "left out of run " + v.run.Name + ": " + node.Reason
			}
		}
	}
	return "no run has tested it"
}

// subjects lists what the run may have measured for an outcome: the node's parts, and its gang by either name.
func (o outcome) subjects() []measured {
	f := o.finding
	subjects := []measured{{check: f.Step, node: o.Name, parts: true}, {check: f.Step, rack: f.Rack}}
	if members := f.Members(); len(members) > 0 {
		subjects = append(subjects, measured{check: f.Step, node: members[0]})
	}
	return subjects
}

// failure is why the tray failed, or took part in a failure. An outlier that failed its run is one.
func (o outcome) failure() string {
	switch o.finding.Verdict {
	case results.Failed:
		return cmp.Or(o.finding.Reason, string(results.Failed))
	case results.Passed:
		for _, of := range o.subjects() {
			if outlier, found := o.run.tooSlow[of]; found {
				return o.run.decision.Describe(outlier)
			}
		}
	default:
	}
	return ""
}

// told words a failure so that it accuses no tray that only took part.
func (o outcome) told() string {
	switch charge := o.charge(); {
	case charge != nil && charge.Suspect:
		return "a suspect in run " + o.run.Name + ": " + charge.Reason
	case charge != nil:
		return "failed in run " + o.run.Name + ": " + charge.Reason
	case o.finding.Explained:
		return "not at fault, but in a gang that another tray failed in run " + o.run.Name
	case o.Name == "":
		return "failed in run " + o.run.Name + ": " + o.failure()
	}
	return "failed in run " + o.run.Name + ", with no tray to blame: " + o.failure()
}

// objection says why a pass is not the one that the acceptance run asks for.
func (j *join) objection(t *tray, check plan.Summary, o outcome) string {
	if why := cmp.Or(o.run.doubt(), j.shortfall(check, o.run, o.attempt().Terms)); why != "" {
		return why
	}
	switch f := o.finding; {
	case f.Verdict == results.Skipped && t.placeHasRun(check.Name):
		return "its tool skipped it, though it has run in this place: " + f.Reason
	case f.Flaky && j.outline.FailOnFlaky:
		return "it took a retry, and failOnFlaky is set"
	case !j.spans(t, check, o):
		return fmt.Sprintf("it ran on %s, and not on the whole %s as it is now", text.Count(len(f.Members()), "tray"), check.Scope)
	}
	return ""
}

// placeHasRun reports whether a check has passed or failed on the tray, or on one whose place it took.
func (t *tray) placeHasRun(check string) bool {
	return t != nil && (t.before.placeHasRun(check) || slices.ContainsFunc(t.outcomes, func(o outcome) bool {
		return o.finding.Step == check && (o.finding.Verdict == results.Passed || o.finding.Verdict == results.Failed)
	}))
}

// coverage is one check of one run on a rack, or on the fleet. The gang is nil for a check that is cut into several.
type coverage struct {
	run         *run
	gang        *results.Gang
	check, rack string
}

// spans reports whether a gang was as wide as the check asks. 17 trays of 18 prove neither the links to the last, nor the rack under its full load.
func (j *join) spans(t *tray, check plan.Summary, o outcome) bool {
	f, wanted, key := o.finding, j.trays, coverage{run: o.run, check: check.Name}
	switch {
	case check.Scope == plan.ScopeOnce, check.Scope == plan.ScopeNode:
		return true
	case check.NodesPerJob == 0:
		key.gang = f.Ran
	case len(f.Members()) >= check.NodesPerJob && (check.Scope == plan.ScopeRack || !o.run.Parameters.Narrows()):
		return true
	case len(f.Without) > 0:
		return false
	}
	if check.Scope == plan.ScopeRack {
		wanted, key.rack = j.racks[t.rack], t.rack
	}
	if _, known := j.covered[key]; !known {
		took := o.run.tookPart(key)
		j.covered[key] = !slices.ContainsFunc(wanted, func(t *tray) bool { return !took[t.Tray] })
	}
	return j.covered[key]
}

func (r *run) tookPart(in coverage) map[*record.Tray]bool {
	var names []string
	if in.gang != nil {
		names = in.gang.Nodes
	} else {
		for _, f := range r.decision.Findings {
			if f.Step == in.check && (f.Verdict == results.Passed || f.Verdict == results.Failed || f.Verdict == results.Skipped) {
				names = append(names, f.Nodes...)
			}
		}
	}
	took := map[*record.Tray]bool{}
	for _, name := range names {
		took[r.records[name]] = true
	}
	return took
}

// findOtherFailures finds those that the acceptance run's checks have not answered. A record has the ones that blame its tray.
// The others, such as a switch's, stand until their own check passes.
func (j *join) findOtherFailures(t *tray) {
	for _, fault := range t.Faults {
		found := faultGap(fault, "failed in run "+fault.Latest.Run)
		if slices.ContainsFunc(t.gaps, func(g gap) bool { return g.check == fault.Check }) {
			found.why = "" // the check's own gap has the words
		}
		t.gaps = append(t.gaps, found)
	}
	settled, passedSince := map[string]bool{}, false
	for _, o := range slices.Backward(t.outcomes) {
		f, failure := o.finding, o.failure()
		passed := failure == "" && f.Verdict == results.Passed && o.run.doubt() == ""
		unblamed := failure != "" && !f.Explained && o.charge() == nil && !settled[f.Step]
		switch own, asked := j.outline.Check(f.Step); {
		case !unblamed:
		case f.Role != plan.RoleCheck:
			if !passedSince {
				t.gaps = append(t.gaps, gap{why: o.told()})
			}
		case !asked || own.Skip != "":
			check, _ := o.run.Outline.Check(f.Step)
			fault := results.Fault{Recipe: o.run.Recipe, Check: f.Step, Scope: check.Scope, Borrows: o.run.Outline.Target.Partners > 0}
			t.gaps = append(t.gaps, gap{check: f.Step, why: o.told(), fault: &fault})
		}
		settled[f.Step], passedSince = settled[f.Step] || passed || unblamed, passedSince || passed
	}
}

// charge is what the run held against the tray itself for this outcome, or nil.
func (o outcome) charge() *verdict.Charge {
	charges := o.run.charges[o.Name]
	if at := slices.IndexFunc(charges, func(c verdict.Charge) bool { return c.Finding == o.finding }); at >= 0 {
		return &charges[at]
	}
	return nil
}

// findUnseenSwap wants a tray's parts read when it passes what it had failed, or later, since a repair is when one is swapped.
func (j *join) findUnseenSwap(t *tray) {
	var mended *run
	failed := map[string]bool{}
	for _, o := range t.outcomes {
		if step := o.finding.Step; o.charge() != nil {
			failed[step] = true
		} else if failed[step] && o.finding.Verdict == results.Passed {
			mended, failed[step] = o.run, false
		}
	}
	if mended == nil || len(t.gaps) > 0 {
		return
	}
	needsGPUs, needsNICs := len(t.Parts.GPUs) > 0, len(t.Parts.NICs) > 0
	for _, v := range t.visits {
		if !v.run.Started.Before(mended.Started) {
			needsGPUs, needsNICs = needsGPUs && len(v.Tray.GPUs) == 0, needsNICs && len(v.Tray.NICs) == 0
		}
	}
	if needsGPUs || needsNICs {
		t.gaps = append(t.gaps, gap{check: j.readerOf(t), why: "the witness has not read its parts since it failed, so run " + mended.Name + " would not have seen a swap"})
	}
}

// readerOf is the acceptance run's first check in which the witness read all of a tray. It is empty if there is none.
func (j *join) readerOf(t *tray) string {
	for _, o := range t.passes {
		if check, _ := j.outline.Check(o.finding.Step); check.GPUsPerNode > 0 && len(o.unread()) == 0 {
			return check.Name
		}
	}
	return ""
}
