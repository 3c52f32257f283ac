package results

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

// KnownBad is a tray with open faults, as its record had it when a run ended.
type KnownBad struct {
	Node    string        `json:"node"`
	Rack    string        `json:"rack,omitempty"`
	Slot    string        `json:"slot,omitempty"`
	Service fleet.Service `json:"service,omitempty"`
	// Suspect says that none of its faults is proven.
	Suspect bool      `json:"suspect,omitempty"`
	Since   time.Time `json:"since"`
	Faults  []Fault   `json:"faults"`
	// Fails is decided along with the run's verdict. Other trays are only listed.
	Fails bool `json:"fails,omitempty"`
}

// Standing is "bad since 2027-01-04", or the like for a suspect.
func (k KnownBad) Standing() string {
	word := "bad"
	if k.Suspect {
		word = "a suspect"
	}
	return word + " since " + k.Since.UTC().Format(time.DateOnly)
}

// IsRoutine holds for a run that watches over a fleet in use, as a nightly does. Any other is meant to prove its nodes.
func (h *Header) IsRoutine() bool {
	target := h.Outline.Target
	repairs := target.Partners > 0 || slices.ContainsFunc(target.Taints, func(t plan.Taint) bool { return t.Key == fleet.QuarantineTaint })
	return (h.Outline.Scheduled || target.IdleOnly) && !repairs && !h.Parameters.Partial()
}
