package verdict

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

// Unfit is a node that should take no work.
type Unfit struct {
	// Identity has only a name if discovery turned the node away.
	fleet.Identity
	Causes cause.List
	// Certainty says how much the rest of the run could still change that.
	Certainty Certainty
}

// Certainty orders the evidence against a node by how soon it can be acted on.
type Certainty int

// The certainties, the least first.
const (
	// OnceJudged needs the whole run, since the node passed and is only slower than others.
	OnceJudged Certainty = iota
	// OncePeersPass is a failure that points at no hardware, and that every node may yet share.
	OncePeersPass
	// OncePeersEnd holds unless the nodes that ran beside it show the same, as when a switch fails.
	OncePeersEnd
	// AtOnce is evidence of a fault in the node's own hardware.
	AtOnce
)

// Unfitting keeps the causes for which a node that they convict should take no work. The others are put right with
// a setting, or by a pod that has to be scheduled on the node.
func Unfitting(causes cause.List) cause.List {
	return causes.Faults().Where(func(c cause.Cause) bool {
		return c.Action != cause.FixSetup && c.Code != cause.DiffersFromRack && c.Code != cause.GPUsNotOffered
	})
}

// Unfit lists the convicted nodes that have such a cause. A suspect is not among them.
func (d *Decision) Unfit() []Unfit {
	var unfit []Unfit
	identities, passed, failed := map[string]fleet.Identity{}, map[string]bool{}, map[string][]*Finding{}
	for _, node := range d.Nodes {
		identities[node.Name] = node.Identity
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		passed[f.Step] = passed[f.Step] || f.Verdict == results.Passed
		if f.Verdict == results.Failed {
			for _, node := range f.Nodes {
				failed[node] = append(failed[node], f)
			}
		}
	}
	for _, bad := range d.BadNodes {
		node := Unfit{Identity: identities[bad.Node], Causes: Unfitting(bad.Causes)}
		standsOut := func(f *Finding) bool { return slices.Contains(f.Culprits, bad.Node) || (f.Alone() && passed[f.Step]) }
		switch hardware := node.Causes.Blames(cause.Hardware); {
		case bad.Suspect || node.Causes == nil:
			continue
		case hardware && !slices.ContainsFunc(node.Causes, mayBeShared):
			node.Certainty = AtOnce
		case !bad.failed:
		case hardware || slices.ContainsFunc(failed[bad.Node], standsOut):
			node.Certainty = OncePeersEnd
		default:
			node.Certainty = OncePeersPass
		}
		unfit = append(unfit, node)
	}
	return unfit
}

// mayBeShared holds for a cause that is moved to a switch, or to the rack, if enough trays show it.
func mayBeShared(c cause.Cause) bool { return isOfALink(c) || rackWide(c) != "" || isOfARail(c) }
