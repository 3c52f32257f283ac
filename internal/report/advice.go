package report

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// mostNamesInCommand keeps a command short enough to read; past it the run's own nodes are rerun.
const mostNamesInCommand = 64

func (j *judge) advise() {
	if j.ending == nil {
		return
	}
	header := &j.run.Header
	leaked := j.has(func(f Finding) bool { return f.Role == plan.RoleTeardown && isRed(f) })
	if leaked || (j.ending.KeptEnvironment && header.OwesTeardown()) {
		j.Commands = append(j.Commands, Command{"tear down", header.TeardownCommand()})
	}
	if header.Parameters.TeardownOnly {
		return
	}
	if !j.Green() && j.retryHelps() {
		j.Commands = append(j.Commands, Command{"repeat what did not pass", "argo retry -n " + j.Namespace + " " + j.Run})
	}
	if j.failsOnOutliers() {
		// An outlier that ran alone would have no peers, and so would pass.
		j.submit("resubmit, since Retry does not rerun an outlier", header.Parameters)
		return
	}
	if before := len(j.Commands); !j.Green() {
		if j.adviseRerun(); len(j.Commands) == before {
			j.submit("start a new run", header.Parameters)
		}
	}
	j.adviseUntested()
}

func (j *judge) submit(purpose string, parameters results.Parameters) {
	line := j.run.Header.SubmitCommand(parameters)
	if !slices.ContainsFunc(j.Commands, func(c Command) bool { return c.Line == line }) {
		j.Commands = append(j.Commands, Command{purpose, line})
	}
}

// retryHelps is false wherever Argo's Retry would rerun nothing, or nothing that could turn the run green.
func (j *judge) retryHelps() bool {
	header := j.run.Header
	survey := j.run.Survey
	settledAtDiscovery := survey != nil && (len(survey.Failed)+len(survey.Problems) > 0 ||
		!j.outline.Target.Covers(survey.Targeted-len(survey.LeftOut), survey.Targeted))
	return j.ending.MainPhase != results.PhaseSucceeded && !header.Environment.Gone() && header.Halted == "" &&
		len(j.changed) == 0 && !j.capture.Memoized && j.capture.Interruption == "" && !settledAtDiscovery &&
		!j.failsOnOutliers() && len(j.Overdue) == 0
}

// rerun gathers what one command must cover. A run takes every check that it names to every node that it names.
type rerun struct {
	checks, nodes map[string]bool
	// whole asks for the run's own choice of nodes.
	whole bool
}

func newRerun() *rerun { return &rerun{checks: map[string]bool{}, nodes: map[string]bool{}} }

func (r *rerun) add(nodes []string, checks ...string) {
	for _, node := range nodes {
		r.nodes[node] = true
	}
	for _, check := range checks {
		r.checks[check] = true
	}
}

// adviseRerun gives fleet checks a command of their own, or they would take the other checks to every node.
func (j *judge) adviseRerun() {
	if j.run.Survey == nil || j.has(func(f Finding) bool { return f.Role == plan.RoleSetup && isRed(f) }) {
		return
	}
	inRacks, across := newRerun(), newRerun()
	for _, f := range j.Findings {
		if !isRed(f) && (!f.Flaky || !j.outline.FailOnFlaky) {
			continue
		}
		check, _ := j.outline.Check(f.Step)
		switch {
		case f.Role == plan.RoleDiscover:
			inRacks.add(f.Nodes, j.selected(plan.ScopeNode, plan.ScopeRack)...)
			across.add(nil, j.selected(plan.ScopeFleet)...)
			across.whole = true
		case f.Role != plan.RoleCheck:
		case check.Scope != plan.ScopeFleet:
			inRacks.add(f.Nodes, f.Step)
		case check.NodesPerJob > 0 && f.ran != nil && f.Verdict == results.Failed:
			across.add(f.ran.Nodes, f.Step)
		default:
			across.add(nil, f.Step)
			across.whole = true
		}
	}
	purpose := "test what did not pass in a new run"
	for _, part := range []*rerun{inRacks, across} {
		if len(part.checks) > 0 {
			j.submit(purpose, j.parameters(part))
			purpose = "follow that with the fleet checks"
		}
	}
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
		parameters.Checks = slices.DeleteFunc(all, func(check string) bool { return !r.checks[check] })
	}
	needsRacks := slices.ContainsFunc(j.selected(plan.ScopeRack), func(check string) bool { return r.checks[check] })
	if nodes, racks := j.narrow(r.nodes, needsRacks); !r.whole && len(nodes)+len(racks) > 0 && len(nodes)+len(racks) <= mostNamesInCommand {
		parameters.Nodes, parameters.Racks = nodes, racks
	}
	return parameters
}

// narrow spells out some nodes, with their rack-mates if a rack check is to run. It gives nothing if they are not known.
func (j *judge) narrow(wanted map[string]bool, withMates bool) (nodes, racks []string) {
	asked, gone := j.run.Header.Parameters.Narrowing, fleet.ChangeSince(fleet.Identity{}, nil)
	for rest := j.Nodes; len(rest) > 0; {
		name := rest[0].Rack
		size := slices.IndexFunc(rest, func(n Node) bool { return n.Rack != name })
		if size < 0 {
			size = len(rest)
		}
		rack := rest[:size]
		rest = rest[size:]
		if !slices.ContainsFunc(rack, func(n Node) bool { return wanted[n.Name] }) {
			continue
		}
		if withMates && name == "" {
			return nil, nil
		}
		// A partner cannot be named, but comes back with the nodes that borrowed it.
		mates := withMates || slices.ContainsFunc(rack, func(n Node) bool { return n.Partner && wanted[n.Name] })
		var chosen []string
		for _, node := range rack {
			if !node.Partner && j.changed[node.Name] != gone && (wanted[node.Name] || (mates && node.Verdict != results.LeftOut)) {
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
