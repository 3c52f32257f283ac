package results

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// TrayState is a tray as one attempt left it.
type TrayState struct {
	Attempt *Attempt
	witness.Tray
}

// TrayHistory lists, for each node, what was known of its tray after each attempt that told something new, the oldest first.
func (r *Run) TrayHistory() map[string][]TrayState {
	ordered := make([]*Attempt, len(r.Attempts))
	for i := range r.Attempts {
		ordered[i] = &r.Attempts[i]
	}
	// Attempts on one node never overlap, and lie much further apart than runners' clocks.
	slices.SortStableFunc(ordered, func(a, b *Attempt) int { return cmp.Or(a.Started.Compare(b.Started), a.Number-b.Number) })
	history := map[string][]TrayState{}
	for _, attempt := range ordered {
		for _, gang := range attempt.Gangs {
			for _, seen := range gang.Witnessed {
				var known witness.Tray
				if earlier := history[seen.Node]; earlier != nil {
					known = earlier[len(earlier)-1].Tray
				}
				if !seen.Tray.IsZero() {
					history[seen.Node] = append(history[seen.Node], TrayState{attempt, known.Updated(seen.Tray)})
				}
			}
		}
	}
	return history
}

// Trays gives the latest that is known of each node's place and parts.
func (r *Run) Trays() map[string]witness.Tray {
	trays := map[string]witness.Tray{}
	for node, history := range r.TrayHistory() {
		trays[node] = history[len(history)-1].Tray
	}
	return trays
}
