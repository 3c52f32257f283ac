package runner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// gangChooser decides which gangs an attempt runs. It is a pure function of stored results and the nodes as they are now.
type gangChooser struct {
	step   *plan.Step
	run    *results.Run
	ledger *results.Ledger
	now    map[string]*fleet.Node
	// keepFailures holds when Argo is retrying an error by itself. A failure beside it must not get a second chance,
	// and the budget has no room for a burn-in that gave up to go on after the others.
	keepFailures bool
}

// gangs returns those to run, which have no verdict yet, and those that are settled without running.
func (m *gangChooser) gangs() (toRun, settled []results.Gang) {
	if m.step.Scope == plan.ScopeOnce {
		if m.isDone([]string{results.NoNode}) {
			return nil, nil
		}
		return []results.Gang{{}}, nil
	}
	pools, settled := m.pools()
	// The gang of a remainder does not run whole, even if there is no time for the remainder.
	rackOf, taken := m.run.RackOf(), sets.New[string]()
	if m.keepFailures && m.step.Clock.GoesOn {
		spent := m.spent()
		toRun = m.remaining(slices.DeleteFunc(verdict.Remainders(m.run, m.step.Summary), func(rest verdict.Remainder) bool {
			tooLate := !rest.Erred && !m.step.Clock.HasRoomToGoOn(spent, rest.Done)
			if tooLate {
				taken.Insert(rest.Nodes...)
			}
			return tooLate
		}))
	}
	for _, gang := range toRun {
		taken.Insert(gang.Nodes...)
	}
	for _, p := range pools {
		for _, nodes := range m.cut(p.nodes) {
			if m.isDone(nodes) || taken.HasAny(nodes...) {
				continue
			}
			if gang := m.misfit(p, nodes, spanOf(nodes, rackOf)); gang.Verdict == "" {
				toRun = append(toRun, gang)
			} else {
				settled = append(settled, gang)
			}
		}
	}
	if m.step.MaxConcurrent > 0 {
		turns := fleet.TurnsOf(m.run.Racks())
		slices.SortStableFunc(toRun, func(a, b results.Gang) int { return turns.First(a.Nodes) - turns.First(b.Nodes) })
	}
	return toRun, settled
}

// pools sorts the nodes into those that can run the check, and those that an obstacle settles.
func (m *gangChooser) pools() (pools []pool, settled []results.Gang) {
	pools = []pool{{}}
	needs := m.needs()
	for _, rack := range m.run.Racks() {
		if m.step.Scope != plan.ScopeFleet {
			pools = append(pools, pool{rack: rack.Name})
		}
		current := &pools[len(pools)-1]
		for _, node := range rack.Nodes {
			gang := results.Gang{Rack: rack.Name, Nodes: []string{node.Name}}
			verdict, causes := m.obstacle(node, needs)
			switch gang.Settle(verdict, causes...); verdict {
			case "":
				current.nodes = append(current.nodes, node.Name)
				continue
			case results.LeftOut:
				current.leftOut = true
			default:
				current.held = true
			}
			if m.ledger.Verdict(m.step.Name, node.Name) != results.Passed || fleet.ChangeSince(node, m.now[node.Name]) != nil {
				settled = join(settled, gang)
			}
		}
	}
	return pools, settled
}

// misfit makes a gang of some nodes, with a verdict if the check cannot run on them.
func (m *gangChooser) misfit(p pool, nodes []string, span plan.Span) results.Gang {
	gang := results.Gang{Rack: p.rack, Nodes: nodes}
	gpus, parallel := len(nodes)*m.step.GPUsPerNode, max(1, m.step.Demands.TensorParallel)
	nic := m.run.Survey.NICs[m.step.Name]
	switch {
	case m.step.Scope != plan.ScopeNode && len(nodes) < m.step.MinNodes:
		tooFew := cause.New(cause.TooFewNodes, "only %s could run it, and minNodes is %d", text.Count(len(nodes), "node"), m.step.MinNodes)
		if m.run.Header.Parameters.MayLackNodesOf(p.rack) && !p.held && m.tooFew(p) != results.LeftOut {
			tooFew.Detail += "; name more nodes, or leave this check out with the parameter checks"
		}
		gang.Settle(m.tooFew(p), tooFew)
	case m.step.Scope == plan.ScopeFleet && m.step.NodesPerJob == 0 && span.Racks == 1 && m.hasSeveralRacks():
		gang.Settle(results.NotEvaluated, cause.New(cause.TooFewNodes, "it would have crossed no rack: only one could run it"))
		// The racks that policy left out already count against coverage.
		if m.tooFew(p) == results.LeftOut {
			gang.Verdict = results.Skipped
		}
	case gpus%parallel != 0:
		gang.Settle(m.tooFew(p), cause.New(cause.CannotApply, "tensorParallel %d does not divide the %d GPUs of this gang; set nodesPerJob", parallel, gpus))
	case m.step.Demands.RDMA.Expected(span, nic.Requested()) && fleet.NoNIC(m.step, nic) != nil:
		gang.Judge(fleet.NoNIC(m.step, nic)...)
	}
	return gang
}

// hasSeveralRacks counts the racks that the run was meant for. The groups of a fleet without racks are none.
func (m *gangChooser) hasSeveralRacks() bool {
	racks := sets.New[string]()
	for _, rack := range m.run.Racks() {
		if rack.Clique == "" && m.run.Header.Outline.Target.RackLabel == "" {
			return false
		}
		racks.Insert(rack.Name)
	}
	for _, node := range slices.Concat(m.run.Survey.Failed, m.run.Survey.LeftOut) {
		if node.Rack != "" && !node.Causes.Has(cause.OtherGPU) {
			racks.Insert(node.Rack)
		}
	}
	return len(racks) > 1
}

// pool is the nodes of a rack, or of the fleet, that can run the check, and why others cannot.
type pool struct {
	rack          string
	nodes         []string
	held, leftOut bool
}

func (m *gangChooser) cut(nodes []string) [][]string {
	if m.step.Scope == plan.ScopeNode {
		return fleet.Chunks(nodes, 1, 1)
	}
	return fleet.Chunks(nodes, m.step.NodesPerJob, m.step.MinNodes)
}

// tooFew counts a gang against coverage if policy alone made it too small, as on a busy cluster.
func (m *gangChooser) tooFew(p pool) results.Verdict {
	ofPool := func(node fleet.Exclusion) bool { return p.rack == "" || node.Rack == p.rack }
	survey := m.run.Survey
	leftOut := p.leftOut || slices.ContainsFunc(survey.LeftOut, ofPool) || slices.ContainsFunc(survey.Failed, ofPool)
	if leftOut && !p.held && !slices.ContainsFunc(survey.Failed, func(node fleet.Exclusion) bool { return ofPool(node) && !slices.Contains(survey.Sidelined, node.Node) }) {
		return results.LeftOut
	}
	return results.NotEvaluated
}

func (m *gangChooser) isDone(nodes []string) bool {
	stays := func(node string) bool {
		entry, found := m.ledger.Find(m.step.Name, node)
		return found && ((entry.Verdict == results.Failed && !entry.Retesting()) || cmp.Or(entry.Since, entry.Gang).GaveUp())
	}
	unproven := func(node string) bool { return m.ledger.Verdict(m.step.Name, node) != results.Passed }
	return (m.keepFailures && (slices.ContainsFunc(nodes, stays) || m.wentOn(nodes))) || !slices.ContainsFunc(nodes, unproven)
}

// wentOn reports a gang that has passed but for the nodes that could not start.
func (m *gangChooser) wentOn(nodes []string) bool {
	passed := 0
	for _, node := range nodes {
		switch entry, found := m.ledger.Find(m.step.Name, node); {
		case found && entry.Verdict == results.Passed:
			passed++
		case !found || !slices.Contains(entry.Unstarted, node):
			return false
		}
	}
	return passed > 0
}

// needs lists the checks that a node must have passed. The workflow's edges see to the once checks.
func (m *gangChooser) needs() []string {
	var needs []string
	for _, check := range m.run.Header.Outline.Checks {
		needed := slices.Contains(m.step.Needs, check.Name) || (m.step.Scope == plan.ScopeFleet && check.Scope.InRack())
		if needed && check.Scope != plan.ScopeOnce && check.Skip == "" && m.run.Header.Parameters.Selects(check.Name) {
			needs = append(needs, check.Name)
		}
	}
	return needs
}

// obstacle says why a node cannot run the check now. The verdict is empty if it can.
func (m *gangChooser) obstacle(node fleet.Identity, needs []string) (results.Verdict, cause.List) {
	// In a gang it could take healthy trays down with it, night after night.
	if m.step.Scope != plan.ScopeNode && slices.Contains(m.run.Survey.Sidelined, node.Name) {
		return results.LeftOut, cause.List{cause.New(cause.NodeSidelined, "bad and out of service, so it joins no gang")}
	}
	now := m.now[node.Name]
	if change := fleet.ChangeSince(node, now); change != nil {
		change[0].Detail += " since this run began; test it in a new run"
		return results.NotEvaluated, change
	}
	if unready := now.Unready(); unready.Has(cause.NodeRecentlyUnready) {
		return results.NotEvaluated, cause.List{cause.New(cause.NodeRecentlyUnready, "the node is no longer Ready")}
	} else if unready != nil {
		return results.Failed, unready
	}
	for _, need := range needs {
		if verdict := m.ledger.Verdict(need, node.Name); verdict.Red() {
			return results.NotEvaluated, cause.List{cause.New(cause.NotReached, "it needs %s, which has not passed there (%s)", need, verdict)}
		}
	}
	for _, need := range needs {
		if entry, _ := m.ledger.Find(need, node.Name); entry.Verdict == results.LeftOut {
			// The code stays, for the command that tests the node later.
			return results.LeftOut, cause.List{cause.New(cmp.Or(append(entry.Causes.Codes(), cause.NotReached)...), "it needs %s, which left it out", need)}
		}
	}
	unavailable := now.Unavailable(m.run.Header.IncludesCordoned())
	unfit := slices.Concat(now.GPUTrouble(m.step.PluginGPUs()), m.run.Survey.NICs[m.step.Name].Lacking(now))
	switch {
	case len(unfit.Faults()) > 0 && !unavailable.Has(cause.NodeCordoned):
		return results.Failed, unfit
	case unavailable != nil:
		return results.LeftOut, unavailable.On("")
	case len(unfit) > 0:
		return results.LeftOut, unfit.On("")
	}
	// The attempts share a burn-in's duration, so none but the first has room to start one.
	entry, found := m.ledger.Find(m.step.Name, node.Name)
	if found && m.keepFailures && m.step.Clock.Duration > 0 && (entry.Verdict == results.LeftOut || entry.Verdict == results.NotEvaluated) {
		return entry.Verdict, entry.Causes
	}
	return "", nil
}

// join adds a node to the last gang if it is settled for the same reason. A failure is its node's alone.
func join(settled []results.Gang, gang results.Gang) []results.Gang {
	if n := len(settled) - 1; n >= 0 && gang.Verdict != results.Failed && settled[n].Rack == gang.Rack && settled[n].Reason == gang.Reason {
		settled[n].Nodes = append(settled[n].Nodes, gang.Nodes...)
		return settled
	}
	return append(settled, gang)
}
