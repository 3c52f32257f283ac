package report

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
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
func (j *judge) adviseRerun() {
	inRacks, across := j.whatDidNotPass()
	setupFailed := j.has(func(f Finding) bool { return f.Role == plan.RoleSetup && isRed(f) })
	if j.run.Survey == nil || setupFailed || len(inRacks.checks)+len(across.checks) == 0 {
		j.submit("start a new run", j.run.Header.Parameters)
		return
	}
	purpose := "test what did not pass in a new run"
	for _, part := range []*rerun{inRacks, across} {
		if len(part.checks) > 0 {
			j.submit(purpose, j.parameters(part))
			purpose = "follow that with the fleet checks"
		}
	}
}

func (j *judge) whatDidNotPass() (inRacks, across *rerun) {
	inRacks, across = newRerun(), newRerun()
	for _, f := range j.Findings {
		if !isRed(f) && (!f.Flaky || !j.outline.FailOnFlaky) {
			continue
		}
		check, _ := j.outline.Check(f.Step)
		switch {
		case f.Role == plan.RoleDiscover:
			inRacks.add(f.Nodes, j.selected(plan.ScopeNode, plan.ScopeRack)...)
			across.addEverywhere(j.selected(plan.ScopeFleet)...)
		case f.Role != plan.RoleCheck:
		case check.Scope != plan.ScopeFleet:
			inRacks.add(f.Nodes, f.Step)
		case check.NodesPerJob > 0 && f.ran != nil && f.Verdict == results.Failed:
			across.add(f.ran.Nodes, f.Step)
		default:
			across.addEverywhere(f.Step)
		}
	}
	return inRacks, across
}

// adviseUntested names the nodes that policy left out, if they are few.
func (j *judge) adviseUntested() {
	untested, cordoned := newRerun(), false
	for _, node := range j.LeftOut {
		untested.add([]string{node.Node}, j.selected(plan.ScopeNode, plan.ScopeRack)...)
		cordoned = cordoned || strings.HasSuffix(node.Reason, "cordoned")
	}
	if len(untested.checks) == 0 {
		return
	}
	parameters := j.parameters(untested)
	if !parameters.Narrows() {
		return
	}
	parameters.IncludeCordoned = parameters.IncludeCordoned || cordoned
	j.submit("test the nodes that were left out, once they are free", parameters)
}

// selected lists the run's checks of some scopes that are not skipped.
func (j *judge) selected(scopes ...plan.Scope) []string {
	var names []string
	for _, check := range j.outline.Checks {
		if check.Skip == "" && j.run.Header.Parameters.Selects(check.Name) && slices.Contains(scopes, check.Scope) {
			names = append(names, check.Name)
		}
	}
	return names
}

func (j *judge) parameters(r *rerun) results.Parameters {
	parameters := j.run.Header.Parameters
	all := j.selected(plan.ScopeOnce, plan.ScopeNode, plan.ScopeRack, plan.ScopeFleet)
	if len(r.checks) < len(all) {
		parameters.Checks = slices.DeleteFunc(all, func(check string) bool { return !r.checks.Has(check) })
	}
	nodes, racks := j.narrow(r.nodes, r.checks.HasAny(j.selected(plan.ScopeRack)...))
	if names := len(nodes) + len(racks); !r.whole && names > 0 && names <= mostNamesInCommand {
		parameters.Nodes, parameters.Racks = nodes, racks
	}
	return parameters
}

// narrow spells out some nodes, with their rack-mates if a rack check is to run. It gives nothing if they are not known.
func (j *judge) narrow(wanted sets.Set[string], withMates bool) (nodes, racks []string) {
	asked := j.run.Header.Parameters.Narrowing
	for _, rack := range j.NodesByRack() {
		name := rack[0].Rack
		if !slices.ContainsFunc(rack, func(n Node) bool { return wanted.Has(n.Name) }) {
			continue
		}
		if withMates && name == "" {
			return nil, nil
		}
		// A partner cannot be named, but comes back with the nodes that borrowed it.
		mates := withMates || slices.ContainsFunc(rack, func(n Node) bool { return n.Partner && wanted.Has(n.Name) })
		var chosen []string
		for _, node := range rack {
			if !node.Partner && j.changed[node.Name] != fleet.Gone && (wanted.Has(node.Name) || (mates && node.Verdict != results.LeftOut)) {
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
