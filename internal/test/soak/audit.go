package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// Run is a plan and what came of it.
type Run struct {
	Plan
	Journal Journal
	// Struck is the pod that the blow removed, if it found one.
	Struck string
	// Outage says that the API server was away during the run, by this plan or another's.
	Outage bool

	Report *verdict.Decision
	Logs   []store.Log
	// Succeeded is Argo's word on the run.
	Succeeded bool
	// Left lists what was still in the namespace afterwards.
	Left []string
}

// Rule is a way for a run to go wrong.
type Rule string

// The first five hold for every run. The others keep a run from meeting those by being red and naming nobody.
const (
	FalseGreen      Rule = "false green"
	FalseConviction Rule = "healthy tray convicted"
	NeedlessSuspect Rule = "healthy tray suspected without need"
	LostLog         Rule = "log lost"
	LeftBehind      Rule = "left behind"
	FalseRed        Rule = "false red"
	Unnamed         Rule = "fault not named"
	HeldUp          Rule = "healthy tray held up"
)

var rules = []Rule{FalseGreen, FalseConviction, NeedlessSuspect, LostLog, LeftBehind, FalseRed, Unnamed, HeldUp}

// Breach is a rule that a run broke.
type Breach struct {
	Rule   Rule
	Detail string
}

type audit struct {
	*Run
	breaches []Breach
}

func (a *audit) forbid(broken bool, rule Rule, format string, args ...any) {
	if broken {
		a.breaches = append(a.breaches, Breach{rule, fmt.Sprintf(format, args...)})
	}
}

// Audit lists all that is wrong with a run.
func (r *Run) Audit() []Breach {
	a := &audit{Run: r}
	if r.Succeeded || r.Report.Green() {
		a.green()
	}
	a.accusations()
	a.logs()
	a.forbid(len(r.Left) > 0, LeftBehind, "%v", r.Left)
	if !r.disturbed() {
		a.names()
		a.rackMates()
	}
	return a.breaches
}

// disturbed includes a taint that came only after the tray's first pod.
func (r *Run) disturbed() bool {
	return r.Struck != "" || r.Outage || len(r.Journal.on(r.Setup.Tray)) > 0
}

// tookEffect reports whether the tool began with the fault in place.
func (r *Run) tookEffect(f Fault) bool {
	return slices.ContainsFunc(r.Journal.Of(f.Check).on(f.Tray), func(e Entry) bool { return !f.Fleeting || e.Attempt == 1 })
}

func (r *Run) healthy(tray string) bool {
	return !slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Tray == tray && r.tookEffect(f) })
}

// mayBeMissed holds for a fleeting fault that may never have shown: its tool was cut short, or the witness's own pod was removed.
func (r *Run) mayBeMissed(f Fault) bool {
	judged := r.Blow.Check == NodeCheck || r.Blow.Pod > len(r.Trays)
	seen := f.Kind.witnessed() && !slices.ContainsFunc(r.Journal.on(f.Tray), r.struck)
	return f.Fleeting && r.Struck != "" && !seen && (f.Check == NodeCheck || !judged)
}

func (r *Run) struck(e Entry) bool { return strings.HasPrefix(r.Struck, e.Host+"-") }

func (r *Run) accused(tray string) *verdict.BadNode {
	if at := slices.IndexFunc(r.Report.BadNodes, func(bad verdict.BadNode) bool { return bad.Node == tray }); at >= 0 {
		return &r.Report.BadNodes[at]
	}
	return nil
}

// named reports whether the tray is convicted, with the fault's own cause.
func (r *Run) named(f Fault) bool {
	bad := r.accused(f.Tray)
	return bad != nil && !bad.Suspect && bad.Causes.Has(signs[f.Kind].codes...)
}

func (r *Run) setupNamed() bool {
	return r.Report.Has(func(f verdict.Finding) bool {
		here := f.Step == r.Setup.Check || slices.Contains(f.Nodes, r.Setup.Tray)
		return here && f.Verdict == results.Error && f.Causes.Has(signs[r.Setup.Kind].codes...)
	})
}

// unexplained reports a fault that failed the whole gang, and whose tray was not found.
func (r *Run) unexplained() bool {
	return slices.ContainsFunc(r.gangFaults(), func(f Fault) bool { return !r.named(f) })
}

func (r *Run) gangFaults() []Fault { return where(r.faultsIn(RackCheck), r.tookEffect) }

func (a *audit) green() {
	a.forbid(!a.Report.Green(), FalseGreen, "Argo says Succeeded, and the report says %s", a.Report.Verdict)
	for _, f := range a.Faults {
		a.forbid(a.tookEffect(f) && !a.mayBeMissed(f), FalseGreen, "despite %s", f)
	}
	for _, check := range checks {
		for _, tray := range a.Trays {
			a.forbid(len(a.Journal.Of(check).on(tray)) == 0, FalseGreen, "%s never ran on %s", check, tray)
		}
	}
}

func (a *audit) accusations() {
	for _, bad := range a.Report.BadNodes {
		if a.healthy(bad.Node) {
			a.forbid(!bad.Suspect, FalseConviction, "%s: %v", bad.Node, bad.Reasons)
			a.forbid(bad.Suspect && !a.unexplained(), NeedlessSuspect, "%s: %v", bad.Node, bad.Reasons)
		}
	}
}

// logs asks for the log of every pod of an undisturbed run, and otherwise for those that a pass or a failure rests on.
func (a *audit) logs() {
	stored := func(check, tray, words string) bool {
		return slices.ContainsFunc(a.Logs, func(l store.Log) bool {
			return l.Step == check && l.Node() == tray && strings.Contains(string(l.Text), words)
		})
	}
	kept := func(e Entry) bool { return stored(e.Check, e.Tray, e.line()) || a.struck(e) }
	for _, e := range a.Journal {
		a.forbid(!a.disturbed() && !kept(e), LostLog, "that of pod %s on %s", e.Host, e.Tray)
	}
	for _, f := range a.Report.Findings {
		if f.Verdict != results.Passed && f.Verdict != results.Failed {
			continue
		}
		for _, tray := range f.Nodes {
			ran := where(a.Journal.Of(f.Step).on(tray), func(e Entry) bool { return e.Attempt == f.Attempt })
			a.forbid(len(ran) > 0 && !slices.ContainsFunc(ran, kept), LostLog, "that of %s on %s, which %s", f.Step, tray, f.Verdict)
		}
	}
	for _, f := range a.Faults {
		words := signs[f.Kind].words
		lost := a.named(f) && !stored(f.Check, f.Tray, words) && !slices.ContainsFunc(a.Journal.on(f.Tray), a.struck)
		a.forbid(lost, LostLog, "no log says %q of %s", words, f)
	}
}

// findable reports whether the manual promises to name a fault that took effect.
// One that only the rack check's tool sees needs isolation, with a proven partner for each tray of a bad pair.
func (r *Run) findable(f Fault) bool {
	faults := r.gangFaults()
	if f.Check == NodeCheck || f.Kind.witnessed() {
		return true
	}
	if slices.ContainsFunc(faults, func(other Fault) bool { return other.Kind.witnessed() }) {
		return false
	}
	var proven, doubted []string
	for pair := range slices.Chunk(r.untainted(), 2) {
		if len(pair) == 2 && !slices.ContainsFunc(faults, func(f Fault) bool { return slices.Contains(pair, f.Tray) }) {
			proven = append(proven, pair...)
		} else {
			doubted = append(doubted, pair...)
		}
	}
	return slices.Index(doubted, f.Tray) < len(proven)
}

func (a *audit) names() {
	spoiled := a.Setup.Kind != ""
	a.forbid(!spoiled && !slices.ContainsFunc(a.Faults, a.tookEffect) && (!a.Report.Green() || !a.Succeeded), FalseRed, "nothing was wrong")
	for _, f := range a.Faults {
		a.forbid(a.tookEffect(f) && a.findable(f) && !a.named(f), Unnamed, "%s", f)
	}
	a.forbid(spoiled && a.setupReached() && !a.setupNamed(), Unnamed, "%s", a.Setup.Kind)
}

// setupReached is false if a fault may have kept every tray from the spoiled check.
func (r *Run) setupReached() bool { return r.Setup.Check != NodeCheck || !r.unexplained() }

// rackMates holds a bad or tainted tray to costing one tray.
func (a *audit) rackMates() {
	mates := where(a.untainted(), func(tray string) bool {
		return !slices.ContainsFunc(a.gangFaults(), func(f Fault) bool { return f.Tray == tray })
	})
	if a.Setup.Check != "" || a.unexplained() || len(mates) < 2 {
		return
	}
	for _, tray := range mates {
		passed := slices.ContainsFunc(a.Report.Nodes, func(n verdict.Node) bool { return n.Name == tray && n.Verdict == results.NodePassed })
		a.forbid(len(a.Journal.Of(NodeCheck).on(tray)) == 0, HeldUp, "%s never ran on %s", NodeCheck, tray)
		a.forbid(a.healthy(tray) && !passed, HeldUp, "%s did not end as passed", tray)
	}
}
