package verdict

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// Node is the worst that the run found of one node. One that discovery turned away has only a name.
type Node struct {
	fleet.Identity
	Rack    string              `json:"rack,omitempty"`
	Verdict results.NodeVerdict `json:"verdict"`
	Partner bool                `json:"partner,omitempty"`
	// Tray is the latest that the witness saw of its place and parts.
	Tray witness.Tray `json:"tray,omitzero"`
	// Label is the value for results.labelNodes. It is empty for a node whose label must stay as it is.
	Label string `json:"-"`
}

// judgeNodes fills in Nodes, and BadNodes with the proven before the suspects.
func (j *judge) judgeNodes() {
	bad := j.blame()
	j.addFacts(bad)
	verdicts := j.nodeVerdicts(bad)
	for name, seat := range j.seats {
		j.Nodes = append(j.Nodes, Node{Identity: seat.Identity, Rack: seat.rack, Verdict: cmp.Or(verdicts[name], results.NodeNotEvaluated), Partner: seat.partner, Tray: j.trays.of(name)})
	}
	if survey := j.run.Survey; survey != nil {
		for _, node := range slices.Concat(survey.Failed, survey.LeftOut) {
			j.Nodes = append(j.Nodes, Node{Identity: fleet.Identity{Name: node.Node}, Rack: node.Rack, Verdict: cmp.Or(verdicts[node.Node], results.NodeLeftOut)})
		}
	}
	j.labelNodes()
	for fault, rack := range j.switchRacks {
		if j.Has(func(f Finding) bool { return f.Verdict == results.Failed && slices.Contains(f.Causes, fault) }) {
			j.badSwitches = append(j.badSwitches, rack)
		}
	}
	slices.Sort(j.badSwitches)
	slices.SortFunc(j.Nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Name, b.Name)) })

	for _, suspects := range []bool{false, true} {
		for _, node := range j.Nodes {
			if entry := bad[node.Name]; entry != nil && entry.Suspect == suspects {
				entry.Rack, entry.Tray = node.Rack, node.Tray
				j.BadNodes = append(j.BadNodes, *entry)
			}
		}
	}
}

// ofMembers is what a gang's verdict makes of its nodes. A failed gang fails only those that are blamed for it.
var ofMembers = map[results.Verdict]results.NodeVerdict{
	results.Passed: results.NodePassed, results.Failed: results.NodeInconclusive, results.Error: results.NodeError,
	results.NotEvaluated: results.NodeNotEvaluated, results.LeftOut: results.NodeLeftOut,
}

// nodeVerdicts takes the worst of each node's findings.
func (j *judge) nodeVerdicts(bad accused) map[string]results.NodeVerdict {
	verdicts := map[string]results.NodeVerdict{}
	for _, f := range j.Findings {
		verdict := ofMembers[f.Verdict]
		if f.Slow && f.Rack != "" {
			verdict = results.NodeSlow
		}
		for _, node := range f.Nodes {
			verdicts[node] = verdicts[node].OrWorse(verdict)
		}
	}
	for node := range j.slowNodes {
		verdicts[node] = verdicts[node].OrWorse(results.NodeSlow)
	}
	for name, node := range bad {
		switch {
		case node.Suspect:
			verdicts[name] = results.NodeSuspect
		case !node.failed:
			verdicts[name] = results.NodeSlow
		default:
			verdicts[name] = results.NodeFailed
		}
	}
	return verdicts
}

// labelNodes gives no node `passed` for a pass of only some checks, which proves too little to replace a label.
func (j *judge) labelNodes() {
	flaky, tooSlow := sets.New[string](), sets.New[string]()
	for _, f := range j.Findings {
		if f.Flaky && j.outline.FailOnFlaky {
			flaky.Insert(f.Nodes...)
		}
		if f.Slow && slices.ContainsFunc(f.Causes, func(c cause.Cause) bool { return c.Code == cause.Outlier && !isOutlierPart(c) }) {
			tooSlow.Insert(f.Nodes...)
		}
	}
	stillBad := sets.New[string]()
	if j.ending != nil && j.ending.Comparison != nil {
		for _, tray := range j.ending.Comparison.KnownBad {
			if !tray.Suspect {
				stillBad.Insert(tray.Node)
			}
		}
	}
	for i := range j.Nodes {
		node := &j.Nodes[i]
		switch passed := node.Verdict == results.NodePassed || node.Verdict == results.NodeSlow; {
		case !node.Verdict.Tested():
		case !passed:
			node.Label = string(node.Verdict)
		case tooSlow.Has(node.Name) || j.slowNodes[node.Name]:
			node.Label = string(results.NodeSlow)
		case stillBad.Has(node.Name):
			node.Label = string(results.NodeFailed)
		case flaky.Has(node.Name):
			node.Label = "flaky"
		case len(j.run.Header.Parameters.Checks) == 0:
			node.Label = string(results.NodePassed)
		}
	}
}

// NodesByRack cuts Nodes into one list for each rack. The nodes of no rack come first.
func (d *Decision) NodesByRack() [][]Node {
	return text.Stretches(d.Nodes, func(a, b Node) bool { return a.Rack == b.Rack })
}

// RackVerdicts gives each rack the worst verdict of its gangs and nodes. It is left out only if all of them are.
func (d *Decision) RackVerdicts() map[string]results.NodeVerdict {
	racks := map[string]results.NodeVerdict{}
	for _, node := range d.Nodes {
		switch worst := racks[node.Rack]; {
		case worst == "", worst == results.NodeLeftOut:
			racks[node.Rack] = node.Verdict
		case node.Verdict != results.NodeLeftOut:
			racks[node.Rack] = worst.OrWorse(node.Verdict)
		}
	}
	for _, f := range d.Findings {
		if f.Verdict == results.Failed {
			racks[f.Rack] = results.NodeFailed
		}
	}
	for _, rack := range d.badSwitches {
		racks[rack] = results.NodeFailed
	}
	delete(racks, "")
	return racks
}
