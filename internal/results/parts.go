package results

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// Before reports whether an attempt began before another on the same node.
func (a *Attempt) Before(other *Attempt) bool {
	return cmp.Or(a.Started.Compare(other.Started), a.Number-other.Number) < 0
}

// NodeOf is the node that one of the gang's causes concerns. A gang of one need not name it.
func (g *Gang) NodeOf(c cause.Cause) string {
	if c.Node == "" && len(g.Nodes) == 1 {
		return g.Nodes[0]
	}
	return c.Node
}

// CloneAttempts makes a copy whose gangs can be judged anew.
func CloneAttempts(attempts []Attempt) []Attempt {
	attempts = slices.Clone(attempts)
	for i := range attempts {
		attempts[i].Gangs = slices.Clone(attempts[i].Gangs)
	}
	return attempts
}

// withTrayEvidence adds to a copy of the attempts what their trays tell: which parts the causes mean, and the faults that no check saw.
func withTrayEvidence(attempts []Attempt) []Attempt {
	hasTrays := func(a Attempt) bool {
		return slices.ContainsFunc(a.Gangs, func(g Gang) bool { return len(g.Witnessed) > 0 })
	}
	if !slices.ContainsFunc(attempts, hasTrays) {
		return attempts
	}
	run := &Run{Attempts: CloneAttempts(attempts)}
	history := run.TrayHistory()
	faults := memoryFaults{}
	for i := range run.Attempts {
		attempt := &run.Attempts[i]
		for k := range attempt.Gangs {
			gang := &attempt.Gangs[k]
			gang.Causes = slices.Clone(gang.Causes)
			for n, c := range gang.Causes {
				node := gang.NodeOf(c)
				gang.Causes[n].Part = Completed(c.Part, history[node], attempt)
				faults.note(node, attempt, gang.Causes[n])
			}
		}
	}
	faults.addUnseen(history)
	return run.Attempts
}

// Completed adds to a part what was known of its tray by the time of an attempt.
func Completed(part cause.Part, states []TrayState, attempt *Attempt) cause.Part {
	return completed(part, trayAt(states, attempt))
}

// trayAt takes nothing from later attempts, by which a part may have been swapped.
func trayAt(states []TrayState, attempt *Attempt) (tray witness.Tray) {
	for _, state := range states {
		if !attempt.Before(state.Attempt) {
			tray = state.Tray
		}
	}
	return tray
}

// completed trusts a GPU's index only if nothing else identifies it, and only one GPU has had that index: a pod numbers the GPUs that it holds.
func completed(part cause.Part, tray witness.Tray) cause.Part {
	sought := part
	index, _, ofLink := strings.Cut(part.ID, "/")
	if part.UUID == "" && part.Address == "" && (part.Kind == cause.GPU || part.Kind == cause.NVLink && ofLink) {
		matches := slices.DeleteFunc(slices.Clone(tray.GPUs), func(gpu witness.GPU) bool { return strconv.Itoa(gpu.Index) != index })
		if len(matches) != 1 || part.Serial != "" && part.Serial != matches[0].Serial {
			return part
		}
		sought.UUID, sought.Address = matches[0].UUID, matches[0].Address
	}
	found := tray.Locate(sought)
	found.Serial = cmp.Or(found.Serial, part.Serial)
	return found
}
