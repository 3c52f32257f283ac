package report

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// mostNamesInCommand keeps a command short enough to read; past it the run's own nodes are rerun.
const mostNamesInCommand = 64

// rerun gathers what one command must cover. A run takes every check that it names to every node that it names.
type rerun struct {
	checks, nodes sets.Set[string]
	// whole asks for the run's own choice of nodes.
	whole bool
}

func newRerun() *rerun { return &rerun{checks: sets.New[string](), nodes: sets.New[string]()} }

func (r *rerun) add(nodes []string, checks ...string) {
	r.nodes.Insert(nodes...)
	r.checks.Insert(checks...)
}

func (r *rerun) addEverywhere(checks ...string) {
	r.checks.Insert(checks...)
	r.whole = true
}

// adviseRerun gives fleet checks a command of their own, or they would take the other checks to every node.
func (a *advisor) adviseRerun() {
	inRacks, across := a.whatDidNotPass(a.Findings)
	setupFailed := a.Has(func(f verdict.Finding) bool { return f.Role == plan.RoleSetup && f.Red() })
	if a.run.Survey == nil || setupFailed || (len(inRacks.checks)+len(across.checks) == 0 && !a.Has(a.askedForTooFew)) {
		a.submit("start a new run", a.run.Header.Parameters)
		return
	}
	purpose := "test what did not pass in a new run"
	for _, part := range []*rerun{inRacks, across} {
		if len(part.checks) > 0 {
			a.submit(purpose, a.parameters(part))
			purpose = "follow that with the fleet checks"
		}
	}
}

// retest gives the commands that repeat, for some nodes, those of their findings that did not pass.
func (r *Report) retest(findings []verdict.Finding, afterRepair bool, nodes ...string) []string {
	if r.Verdict == results.RunUnfinished {
		return nil
	}
	a, header := r.advisor(), &r.run.Header
	if slices.ContainsFunc(findings, func(f verdict.Finding) bool { return f.Causes.Has(cause.Outlier) && f.Isolation == "" }) {
		// An outlier needs its peers. Those of one that isolation found are in its gang.
		return []string{header.SubmitCommand(header.Parameters)}
	}
	inRacks, across := a.whatDidNotPass(findings)
	inRacks.nodes = sets.New(nodes...)
	var lines []string
	for _, part := range []*rerun{inRacks, across} {
		if len(part.checks) > 0 {
			// Whoever repairs a tray cordons it first.
			parameters := a.parameters(part)
			parameters.IncludeCordoned = parameters.IncludeCordoned || afterRepair && parameters.Narrows()
			lines = append(lines, header.SubmitCommand(parameters))
		}
	}
	return lines
}

func (a *advisor) whatDidNotPass(findings []verdict.Finding) (inRacks, across *rerun) {
	inRacks, across = newRerun(), newRerun()
	for _, f := range findings {
		if !f.Red() && (!f.Flaky || !a.outline.FailOnFlaky) {
			continue
		}
		check, _ := a.outline.Check(f.Step)
		switch {
		case f.Role == plan.RoleDiscover, f.Role == plan.RoleCapture:
			inRacks.add(f.Nodes, a.selected(plan.ScopeNode, plan.ScopeRack)...)
			across.addEverywhere(a.selected(plan.ScopeFleet)...)
		case f.Role != plan.RoleCheck:
		case a.askedForTooFew(f) && !a.run.Header.Parameters.MayLackNodesOf(f.Rack):
		case check.Scope != plan.ScopeFleet:
			inRacks.add(f.Nodes, f.Step)
		case check.NodesPerJob > 0 && f.Ran != nil && f.Verdict == results.Failed:
			across.add(f.Ran.Nodes, f.Step)
		default:
			across.addEverywhere(f.Step)
		}
	}
	return inRacks, across
}

// askedForTooFew reports a gang that was too small although it had all the run's nodes of its rack, or of the fleet.
func (a *advisor) askedForTooFew(f verdict.Finding) bool {
	if f.Verdict != results.NotEvaluated || !f.Causes.Has(cause.TooFewNodes, cause.CannotApply) {
		return false
	}
	return !slices.ContainsFunc(a.Nodes, func(n verdict.Node) bool {
		return (f.Rack == "" || n.Rack == f.Rack) && !slices.Contains(f.Nodes, n.Name)
	})
}

// lacksNodes also reports a check that was not reached, and for which the run's nodes would have been too few.
func (a *advisor) lacksNodes(f verdict.Finding, check plan.Summary) bool {
	pool := 0
	for _, node := range a.Nodes {
		if check.Scope == plan.ScopeFleet || node.Rack == f.Rack {
			pool++
		}
	}
	gang := check.Scope == plan.ScopeFleet || (check.Scope == plan.ScopeRack && len(f.Nodes) > 0)
	return a.askedForTooFew(f) || (gang && check.Skip == "" && pool < check.MinNodes)
}

// widen gives a command the rack, or the fleet, that one of its checks was too small without.
func (a *advisor) widen(parameters results.Parameters) results.Parameters {
	racks := sets.New(parameters.Racks...)
	for _, f := range a.Findings {
		check, _ := a.outline.Check(f.Step)
		switch {
		case !parameters.Narrows() || !parameters.Selects(f.Step) || !a.lacksNodes(f, check):
		case check.Scope == plan.ScopeFleet, f.Rack == "":
			parameters.Nodes, parameters.Racks = nil, nil
		case slices.ContainsFunc(f.Nodes, sets.New(parameters.Nodes...).Has):
			parameters.Nodes = slices.DeleteFunc(slices.Clone(parameters.Nodes), sets.New(f.Nodes...).Has)
			parameters.Racks = sets.List(racks.Insert(f.Rack))
		}
	}
	return parameters
}

// adviseUntested names the nodes that policy left out, if they are few.
func (a *advisor) adviseUntested() {
	untested, cordoned := newRerun(), false
	for _, node := range a.LeftOut {
		if a.Excuses(node.Node) {
			continue
		}
		untested.add([]string{node.Node}, a.selected(plan.ScopeNode, plan.ScopeRack)...)
		cordoned = cordoned || node.Causes.Has(cause.NodeCordoned)
	}
	if len(untested.checks) == 0 {
		return
	}
	parameters := a.parameters(untested)
	if !parameters.Narrows() {
		return
	}
	parameters.IncludeCordoned = parameters.IncludeCordoned || cordoned
	a.submit("test the nodes that were left out, once they are free", parameters)
}

// selected lists the run's checks of some scopes that are not skipped.
func (a *advisor) selected(scopes ...plan.Scope) []string {
	var names []string
	for _, check := range a.outline.Checks {
		if check.Skip == "" && a.run.Header.Parameters.Selects(check.Name) && slices.Contains(scopes, check.Scope) {
			names = append(names, check.Name)
		}
	}
	return names
}

func (a *advisor) parameters(r *rerun) results.Parameters {
	parameters := a.run.Header.Parameters
	all := a.selected(plan.ScopeOnce, plan.ScopeNode, plan.ScopeRack, plan.ScopeFleet)
	if len(r.checks) < len(all) {
		parameters.Checks = slices.DeleteFunc(all, func(check string) bool { return !r.checks.Has(check) })
	}
	nodes, racks := a.narrow(r.nodes, r.checks.HasAny(a.selected(plan.ScopeRack)...))
	if names := len(nodes) + len(racks); !r.whole && names > 0 && names <= mostNamesInCommand {
		parameters.Nodes, parameters.Racks = nodes, racks
	}
	return a.widen(parameters)
}

// narrow spells out some nodes, with their rack-mates if a rack check is to run. It gives nothing if they are not known.
func (a *advisor) narrow(wanted sets.Set[string], withMates bool) (nodes, racks []string) {
	asked := a.run.Header.Parameters.Narrowing
	for _, rack := range a.NodesByRack() {
		name := rack[0].Rack
		if !slices.ContainsFunc(rack, func(n verdict.Node) bool { return wanted.Has(n.Name) }) {
			continue
		}
		if withMates && name == "" {
			return nil, nil
		}
		// A partner cannot be named, but comes back with the nodes that borrowed it.
		mates := withMates || slices.ContainsFunc(rack, func(n verdict.Node) bool { return n.Partner && wanted.Has(n.Name) })
		var chosen []string
		for _, node := range rack {
			if !node.Partner && !a.Changed[node.Name].Has(cause.NodeGone) && (wanted.Has(node.Name) || (mates && node.Verdict != results.NodeLeftOut)) {
				chosen = append(chosen, node.Name)
			}
		}
		// A rack's name would also bring in nodes that this run was not asked for, or had to leave out.
		if name != "" && len(chosen) == len(rack) && (!asked.Narrows() || slices.Contains(asked.Racks, name)) {
			racks = append(racks, name)
		} else {
			nodes = append(nodes, chosen...)
		}
	}
	return nodes, racks
}
