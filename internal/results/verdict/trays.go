package verdict

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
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

// lastSwap is the latest attempt that found another GPU in the place of one, or nil.
func (h trayHistory) lastSwap(node string) (attempt *results.Attempt) {
	states := h[node]
	for i := 1; i < len(states); i++ {
		if slices.ContainsFunc(states[i-1].GPUs, func(gpu witness.GPU) bool { return gpu.UUID != "" && !holds(states[i].Tray, gpu.UUID) }) {
			attempt = states[i].Attempt
		}
	}
	return attempt
}

func holds(tray witness.Tray, uuid string) bool {
	return slices.ContainsFunc(tray.GPUs, func(gpu witness.GPU) bool { return gpu.UUID == uuid })
}

// hasLeft reports whether a cause is of a GPU that the node once had, and has no longer.
func (h trayHistory) hasLeft(node string, c cause.Cause) bool {
	uuid := c.Part.UUID
	return uuid != "" && !holds(h.of(node), uuid) && slices.ContainsFunc(h[node], func(s results.TrayState) bool { return holds(s.Tray, uuid) })
}

// answers reports whether swaps have taken away all the hardware of a node that some causes point at.
func (h trayHistory) answers(node string, causes cause.List) bool {
	own := causes.Faults().Where(func(c cause.Cause) bool { return c.Node == node || c.Node == "" && !liesElsewhere(c) })
	rest := own.Where(func(c cause.Cause) bool { return !h.hasLeft(node, c) })
	return len(rest) < len(own) && !rest.Blames(cause.Hardware) && !slices.ContainsFunc(causes, liesElsewhere)
}

// mostGPUsInLine is how many GPUs a notice names before it only counts them.
const mostGPUsInLine = 5

// noteLifetimes tells of the memory errors that a reset or a reboot has hidden.
func (j *judge) noteLifetimes() {
	answered := sets.New[string]()
	for _, f := range j.Findings {
		for _, c := range f.Answered {
			if f.Verdict == results.Passed && c.Part.UUID != "" && (c.Code == cause.GPUMemoryErrors || c.Code == cause.GPUDamaged) {
				answered.Insert(c.Part.UUID)
			}
		}
	}
	var reset, worn []string
	for _, node := range j.Nodes {
		for _, gpu := range node.Tray.GPUs {
			name, counts := fmt.Sprintf("%s GPU %d", node.Name, gpu.Index), gpu.Lifetime
			if answered.Has(gpu.UUID) {
				reset = append(reset, fmt.Sprintf("%s (in its lifetime: %s, %d corrected, %s)",
					name, text.Count(int(counts.UncorrectedECC), "uncorrected error"), counts.CorrectedECC, text.Count(int(counts.RemappedRows), "remapped row")))
			} else if counts.UncorrectedECC > 0 {
				worn = append(worn, fmt.Sprintf("%s (%d)", name, counts.UncorrectedECC))
			}
		}
	}
	if reset != nil {
		j.Notices = append(j.Notices, "a GPU that passed after a memory fault was reset and not replaced: "+text.Some(reset, mostGPUsInLine))
	}
	if worn != nil {
		j.Notices = append(j.Notices, fmt.Sprintf("the lifetime count of uncorrected memory errors is above zero on %s: %s", text.Count(len(worn), "GPU"), text.Some(worn, mostGPUsInLine)))
	}
}
