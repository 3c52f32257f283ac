package verdict

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// How many trays of a rack point at its switches. Links of one number end at one switch, whichever GPU they leave.
const (
	traysWithFarEnd = 2
	traysWithLink   = 3
)

// followsALink lists what a healthy tray shows once one of its links has fallen.
var followsALink = []cause.Code{
	cause.GPUNeedsReset, cause.NVLinkFault, cause.TrafficLost, cause.GPUUnusable, cause.Crashed, cause.Hung,
	cause.ToolFailed, cause.DaemonLost, cause.EvidenceMissing, cause.TooSlow, cause.ExpectationUnmet,
}

// linkFault is a stored cause that may lie at either end of a link.
type linkFault struct {
	cause.Cause
	node string
	gang *results.Gang
}

func isOfALink(c cause.Cause) bool {
	return c.Code == cause.NVLinkFarEnd || c.Code == cause.NVLinkErrors && c.Part.Link() != ""
}

// rackWide says what most trays of a rack show when a switch restarts, its manager stops, or the rack's cooling or power falls short. It is empty for any other cause.
func rackWide(c cause.Cause) string {
	switch {
	case c.Code == cause.FabricUnhealthy:
		return "the NVLink fabric was unhealthy"
	case c.Code == cause.GPUSlowdown:
		return "heat or a power brake slowed GPUs"
	case c.Code == cause.PortErrors && c.Part.ID != "":
		return "port " + c.Part.ID + " had errors"
	}
	return ""
}

// mayBeASwitchs leaves the bad nodes of a run without the witness as they were stored.
func (j *judge) mayBeASwitchs(c cause.Cause) bool {
	return isOfALink(c) || len(j.trays) > 0 && rackWide(c) != ""
}

// blameSwitches gives the run's attempts, with what several trays show of one switch held against that switch.
// A tray's faults count beside others' until it is tested again. A later pass of one tray convicts no other.
func (j *judge) blameSwitches() []results.Attempt {
	hasLinkFaults := func(a results.Attempt) bool {
		return slices.ContainsFunc(a.Gangs, func(g results.Gang) bool { return slices.ContainsFunc(g.Causes, j.mayBeASwitchs) })
	}
	// Other machines have their switches to themselves.
	if model, known := gpus.OfType(j.outline.Hardware.GPU); known && !model.RackFabric || !slices.ContainsFunc(j.run.Attempts, hasLinkFaults) {
		return j.run.Attempts
	}
	attempts := results.CloneAttempts(j.run.Attempts)
	slices.SortStableFunc(attempts, func(a, b results.Attempt) int { return cmp.Compare(a.Number, b.Number) })
	type place struct{ check, rack string }
	open, trays := map[place][]linkFault{}, map[string]int{}
	for _, seat := range j.seats {
		trays[seat.rack]++
	}
	for _, attempt := range attempts {
		racks := sets.New[string]()
		for i := range attempt.Gangs {
			gang := &attempt.Gangs[i]
			if gang.Verdict != results.Passed && gang.Verdict != results.Failed {
				continue
			}
			for _, node := range gang.Nodes {
				if at := (place{attempt.Step, j.seats[node].rack}); open[at] != nil {
					open[at] = slices.DeleteFunc(open[at], func(f linkFault) bool { return f.node == node })
				}
			}
			for _, c := range gang.Causes.Where(j.mayBeASwitchs) {
				if seat, seated := j.seats[gang.NodeOf(c)]; seated {
					at := place{attempt.Step, seat.rack}
					open[at] = append(open[at], linkFault{c, seat.Name, gang})
					racks.Insert(seat.rack)
				}
			}
		}
		for _, rack := range sets.List(racks) {
			shared := sharedFaults(open[place{attempt.Step, rack}], trays[rack])
			j.blameSlowdown(rack, slices.DeleteFunc(slices.Clone(shared), func(f linkFault) bool { return f.Code != cause.GPUSlowdown }))
			j.blameSwitch(rack, slices.DeleteFunc(shared, func(f linkFault) bool { return f.Code == cause.GPUSlowdown }))
		}
	}
	return attempts
}

// sharedFaults keeps those that too many trays have for it to be their own.
func sharedFaults(faults []linkFault, traysOfRack int) []linkFault {
	farEnds, onLink, showing := sets.New[string](), map[string]sets.Set[string]{}, map[string]sets.Set[string]{}
	for _, f := range faults {
		if sign := rackWide(f.Cause); sign != "" {
			showing[sign] = showing[sign].Union(sets.New(f.node))
		}
		if f.Code == cause.NVLinkFarEnd {
			farEnds.Insert(f.node)
		}
		if link := f.Part.Link(); link != "" {
			onLink[link] = onLink[link].Union(sets.New(f.node))
		}
	}
	return slices.DeleteFunc(slices.Clone(faults), func(f linkFault) bool {
		if trays := len(showing[rackWide(f.Cause)]); trays > 0 {
			return trays < traysWithLink || 2*trays <= traysOfRack
		}
		return len(onLink[f.Part.Link()]) < traysWithLink && (f.Code != cause.NVLinkFarEnd || len(farEnds) < traysWithFarEnd)
	})
}

// blameSlowdown holds against a rack's cooling or power that most of its trays slowed down.
func (j *judge) blameSlowdown(rack string, shared []linkFault) {
	trays := sets.New[string]()
	for _, f := range shared {
		trays.Insert(f.node)
	}
	for _, f := range shared {
		fault := cause.New(cause.RackSlowdown, "%s on %s of rack %s (%s), which points at its cooling or power",
			rackWide(f.Cause), text.Count(len(trays), "tray"), rack, text.Some(sets.List(trays), MostNodesInLine))
		j.switchRacks[fault] = rack
		rest := f.gang.Causes.Where(func(c cause.Cause) bool {
			ofSlowness := c.Code == cause.GPUSlowdown || c.Code == cause.ExpectationUnmet || cause.List{c}.OnlySlow()
			return (c.Code != cause.RackSlowdown || j.switchRacks[c] != rack) && (f.gang.NodeOf(c) != f.node || !ofSlowness)
		})
		f.gang.Settle(results.Failed, cause.List{fault}.With(rest...)...)
		if rest.About(f.node) == nil {
			f.gang.Suspects = slices.DeleteFunc(slices.Clone(f.gang.Suspects), func(node string) bool { return node == f.node })
		}
	}
}

func (j *judge) blameSwitch(rack string, shared []linkFault) {
	if len(shared) == 0 {
		return
	}
	fault := switchFault(rack, shared)
	j.switchRacks[fault] = rack
	for _, f := range shared {
		gang := f.gang
		ofTray := func(c cause.Cause) bool {
			return gang.NodeOf(c) == f.node && (c.Node != "" || c.Code != cause.SwitchFault)
		}
		rest := gang.Causes.Where(func(c cause.Cause) bool {
			sameLink := f.Part.Link() != "" && c.Part.Link() == f.Part.Link() && (c.Code == cause.NVLinkErrors || c.Code == cause.NVLinkDown)
			return j.switchRacks[c] != rack && c != f.Cause && (!ofTray(c) || !sameLink)
		})
		if !slices.ContainsFunc(rest.Faults(), func(c cause.Cause) bool { return ofTray(c) && !slices.Contains(followsALink, c.Code) }) {
			rest = rest.Where(func(c cause.Cause) bool { return !ofTray(c) || !slices.Contains(followsALink, c.Code) })
			gang.Victims = sets.List(sets.New(gang.Victims...).Insert(f.node))
			gang.Culprits = slices.DeleteFunc(slices.Clone(gang.Culprits), func(node string) bool { return node == f.node })
		}
		// The switch explains whatever made a tray of its rack look guilty.
		gang.Suspects = slices.DeleteFunc(slices.Clone(gang.Suspects), func(node string) bool {
			return j.seats[node].rack == rack && !slices.ContainsFunc(rest.About(node), func(c cause.Cause) bool { return !slices.Contains(followsALink, c.Code) })
		})
		gang.Settle(results.Failed, cause.List{fault}.With(rest...)...)
	}
}

func switchFault(rack string, shared []linkFault) cause.Cause {
	trays, links, what := sets.New[string](), map[string]bool{}, "had errors"
	signs := sets.New[string]()
	for _, f := range shared {
		trays.Insert(f.node)
		if sign := rackWide(f.Cause); sign != "" {
			signs.Insert(sign)
			continue
		}
		links[f.Part.Link()] = true
		if f.Code == cause.NVLinkFarEnd {
			what = "fell at the far end"
		}
	}
	ofLinks := len(links) > 0
	delete(links, "")
	numbers := slices.SortedFunc(maps.Keys(links), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	named := "NVLink links"
	if len(numbers) == 1 {
		named = "NVLink link " + numbers[0]
	} else if len(numbers) > 1 {
		named = "NVLink links " + text.Some(numbers, 18)
	}
	if ofLinks {
		signs.Insert(named + " " + what)
	}
	return cause.New(cause.SwitchFault, "%s on %s of rack %s (%s), which points at a switch",
		text.Some(sets.List(signs), 4), text.Count(len(trays), "tray"), rack, text.Some(sets.List(trays), MostNodesInLine)).At(cause.Part{Kind: cause.Switch})
}

// liesElsewhere holds for a cause that no node is to blame for. A machine with a switch of its own is named.
func liesElsewhere(c cause.Cause) bool {
	return c.Node == "" && slices.Contains([]cause.Code{cause.SwitchFault, cause.FabricSlow, cause.RackSlowdown, cause.TrafficLost, cause.AwaitsReset}, c.Code)
}

// Blameless reports a failure that its nodes only suffered.
func (f Finding) Blameless() bool {
	faults := f.Causes.Faults()
	own := faults.Where(func(c cause.Cause) bool { return !liesElsewhere(c) })
	victims := len(f.Nodes) == 1 && slices.Contains(f.Victims, f.Nodes[0])
	return len(own) < len(faults) && (own == nil || victims && !own.Blames(cause.Hardware))
}
