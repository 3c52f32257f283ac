package runner

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

const noLongerReady = "the node is no longer Ready"

// muster decides which gangs an attempt runs. It is a pure function of stored results and the nodes as they are now.
type muster struct {
	step   *plan.Step
	run    *results.Run
	ledger *results.Ledger
	now    map[string]*fleet.Node
	// keepFailures holds when Argo is retrying an error by itself. A failure beside it must not get a second chance.
	keepFailures bool
}

// gangs returns those to run, which have no verdict yet, and those that are settled without running.
func (m *muster) gangs() (toRun, settled []results.Gang) {
	if m.step.Scope == plan.ScopeOnce {
		if m.isDone([]string{results.NoNode}) {
			return nil, nil
		}
		return []results.Gang{{}}, nil
	}
	pools, settled := m.pools()
	for _, p := range pools {
		for _, nodes := range m.cut(p.nodes) {
			if m.isDone(nodes) {
				continue
			}
			gang := results.Gang{Rack: p.rack, Nodes: nodes, Reason: m.misfit(len(nodes))}
			if gang.Reason == "" {
				toRun = append(toRun, gang)
			} else {
				gang.Verdict = m.tooFew(p)
				settled = append(settled, gang)
			}
		}
	}
	return toRun, settled
}

// pools sorts the nodes into those that can run the check, and those that an obstacle settles.
func (m *muster) pools() (pools []pool, settled []results.Gang) {
	pools = []pool{{}}
	needs := m.needs()
	for _, rack := range m.run.Racks() {
		if m.step.Scope != plan.ScopeFleet {
			pools = append(pools, pool{rack: rack.Name})
		}
		current := &pools[len(pools)-1]
		for _, node := range rack.Nodes {
			verdict, reason := m.obstacle(node, needs)
			switch verdict {
			case "":
				current.nodes = append(current.nodes, node.Name)
				continue
			case results.LeftOut:
				current.leftOut = true
			default:
				current.held = true
			}
			if m.ledger.Verdict(m.step.Name, node.Name) != results.Passed || fleet.ChangeSince(node, m.now[node.Name]) != "" {
				settled = join(settled, results.Gang{Rack: rack.Name, Nodes: []string{node.Name}, Verdict: verdict, Reason: reason})
			}
		}
	}
	return pools, settled
}

// misfit says why the check cannot run on so many nodes, if it cannot.
func (m *muster) misfit(nodes int) string {
	gpus, parallel := nodes*m.step.GPUsPerNode, max(1, m.step.Demands.TensorParallel)
	switch {
	case m.step.Scope != plan.ScopeNode && nodes < m.step.MinNodes:
		return fmt.Sprintf("only %s could run it, and minNodes is %d", words.Count(nodes, "node"), m.step.MinNodes)
	case gpus%parallel != 0:
		return fmt.Sprintf("tensorParallel %d does not divide the %d GPUs of this gang; set nodesPerJob", parallel, gpus)
	}
	return ""
}

// pool is the nodes of a rack, or of the fleet, that can run the check, and why others cannot.
type pool struct {
	rack          string
	nodes         []string
	held, leftOut bool
}

func (m *muster) cut(nodes []string) [][]string {
	if m.step.Scope == plan.ScopeNode {
		return fleet.Chunks(nodes, 1, 1)
	}
	return fleet.Chunks(nodes, m.step.NodesPerJob, m.step.MinNodes)
}

// tooFew counts a gang against coverage if policy alone made it too small, as on a busy cluster.
func (m *muster) tooFew(p pool) results.Verdict {
	leftOut := p.leftOut || slices.ContainsFunc(m.run.Survey.LeftOut, func(node fleet.Exclusion) bool { return p.rack == "" || node.Rack == p.rack })
	if leftOut && !p.held {
		return results.LeftOut
	}
	return results.NotEvaluated
}

func (m *muster) isDone(nodes []string) bool {
	has := func(wanted func(results.Verdict) bool) bool {
		return slices.ContainsFunc(nodes, func(node string) bool { return wanted(m.ledger.Verdict(m.step.Name, node)) })
	}
	if m.keepFailures && has(func(v results.Verdict) bool { return v == results.Failed }) {
		return true
	}
	return !has(func(v results.Verdict) bool { return v != results.Passed })
}

// needs lists the checks that a node must have passed. The workflow's edges see to the once checks.
func (m *muster) needs() []string {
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
func (m *muster) obstacle(node fleet.Identity, needs []string) (results.Verdict, string) {
	now := m.now[node.Name]
	if change := fleet.ChangeSince(node, now); change != "" {
		return results.NotEvaluated, change + " since this run began; test it in a new run"
	}
	if !now.Ready {
		return results.NotEvaluated, noLongerReady
	}
	for _, need := range needs {
		if verdict := m.ledger.Verdict(need, node.Name); verdict.Red() {
			return results.NotEvaluated, fmt.Sprintf("it needs %s, which has not passed there (%s)", need, verdict)
		}
	}
	for _, need := range needs {
		if m.ledger.Verdict(need, node.Name) == results.LeftOut {
			return results.LeftOut, "it needs " + need + ", which left it out"
		}
	}
	if reason := now.Unavailable(m.run.Header.IncludesCordoned()); reason != "" {
		return results.LeftOut, reason
	}
	return "", ""
}

// join adds a node to the last gang if it is settled for the same reason.
func join(settled []results.Gang, gang results.Gang) []results.Gang {
	if n := len(settled) - 1; n >= 0 && settled[n].Rack == gang.Rack && settled[n].Reason == gang.Reason {
		settled[n].Nodes = append(settled[n].Nodes, gang.Nodes...)
		return settled
	}
	return append(settled, gang)
}
