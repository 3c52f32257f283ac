package verdict

import (
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

// trayHistory is a run's TrayHistory.
type trayHistory map[string][]results.TrayState

// of is the latest that is known of a node.
func (h trayHistory) of(node string) witness.Tray {
	if states := h[node]; len(states) > 0 {
		return states[len(states)-1].Tray
	}
	return witness.Tray{}
}
