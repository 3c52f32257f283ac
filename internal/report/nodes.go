package report

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

// Verdicts that only a node or rack can have.
const (
	// Suspect is a node that the evidence points at, without proof.
	Suspect results.Verdict = "suspect"
	// Inconclusive is a node of a failed gang that nothing points at.
	Inconclusive results.Verdict = "inconclusive"
	// Slow is a node that passed, alone or with its rack, as an outlier.
	Slow results.Verdict = "slow"
)

// NodeVerdicts lists what a node can be, the worst first.
var NodeVerdicts = []results.Verdict{results.Failed, Suspect, Inconclusive, results.Error, results.NotEvaluated, results.LeftOut, Slow, results.Passed}

// worse returns the worse of two verdicts of nodes. Any is worse than none.
func worse(a, b results.Verdict) results.Verdict {
	if at := slices.Index(NodeVerdicts, b); at >= 0 && (a == "" || at < slices.Index(NodeVerdicts, a)) {
		return b
	}
	return a
}

// Node is the worst that the run found of one node. One that discovery turned away has only a name.
type Node struct {
	fleet.Identity
	Rack    string          `json:"rack,omitempty"`
	Verdict results.Verdict `json:"verdict"`
	Partner bool            `json:"partner,omitempty"`
}

// Tested reports whether the checks came to a verdict on the node.
func (n Node) Tested() bool {
	return n.Verdict != results.Error && n.Verdict != results.NotEvaluated && n.Verdict != results.LeftOut
}

// judgeNodes fills in Nodes, and BadNodes with the proven before the suspects.
func (j *judge) judgeNodes() {
	bad := j.blame()
	j.addFacts(bad)
	verdicts := j.nodeVerdicts(bad)
	for name, seat := range j.seats {
		j.Nodes = append(j.Nodes, Node{seat.Identity, seat.rack, cmp.Or(verdicts[name], results.NotEvaluated), seat.partner})
	}
	if survey := j.run.Survey; survey != nil {
		for _, node := range slices.Concat(survey.Failed, survey.LeftOut) {
			j.Nodes = append(j.Nodes, Node{Identity: fleet.Identity{Name: node.Node}, Rack: node.Rack, Verdict: cmp.Or(verdicts[node.Node], results.LeftOut)})
		}
	}
	slices.SortFunc(j.Nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Name, b.Name)) })

	for _, suspects := range []bool{false, true} {
		for _, node := range j.Nodes {
			if entry := bad[node.Name]; entry != nil && entry.Suspect == suspects {
				entry.Rack = node.Rack
				j.BadNodes = append(j.BadNodes, *entry)
			}
		}
	}
}

// nodeVerdicts takes the worst of each node's findings. A failed gang fails only the nodes that are blamed for it.
func (j *judge) nodeVerdicts(bad map[string]*BadNode) map[string]results.Verdict {
	verdicts := map[string]results.Verdict{}
	for _, f := range j.Findings {
		verdict := f.Verdict
		switch {
		case verdict == results.Failed:
			verdict = Inconclusive
		case f.Slow && f.Rack != "":
			verdict = Slow
		}
		for _, node := range f.Nodes {
			verdicts[node] = worse(verdicts[node], verdict)
		}
	}
	for name, node := range bad {
		verdicts[name] = results.Failed
		if node.Suspect {
			verdicts[name] = Suspect
		}
	}
	return verdicts
}

// NodesByRack cuts Nodes into one list for each rack. The nodes of no rack come first.
func (r *Report) NodesByRack() [][]Node {
	return stretches(r.Nodes, func(a, b Node) bool { return a.Rack == b.Rack })
}

// stretches cuts a list wherever two neighbours are not alike.
func stretches[T any](list []T, alike func(a, b T) bool) [][]T {
	var all [][]T
	start := 0
	for end := 1; end <= len(list); end++ {
		if end == len(list) || !alike(list[end-1], list[end]) {
			all, start = append(all, list[start:end:end]), end
		}
	}
	return all
}

// RackVerdicts gives each rack the worst verdict of its gangs and nodes. It is left out only if all of them are.
func (r *Report) RackVerdicts() map[string]results.Verdict {
	racks := map[string]results.Verdict{}
	for _, node := range r.Nodes {
		switch worst := racks[node.Rack]; {
		case worst == "", worst == results.LeftOut:
			racks[node.Rack] = node.Verdict
		case node.Verdict != results.LeftOut:
			racks[node.Rack] = worse(worst, node.Verdict)
		}
	}
	for _, f := range r.Findings {
		if f.Verdict == results.Failed {
			racks[f.Rack] = results.Failed
		}
	}
	delete(racks, "")
	return racks
}
