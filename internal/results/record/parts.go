package record

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

// Serials lists those of the tray's GPUs, separated by commas.
func (t *Tray) Serials() string {
	var serials []string
	for _, gpu := range t.Parts.GPUs {
		if gpu.Serial != "" && !slices.Contains(serials, gpu.Serial) {
			serials = append(serials, gpu.Serial)
		}
	}
	return cmp.Or(strings.Join(serials, ","), t.Facts[evidence.FactGPUSerials])
}

// identified lists the parts that can be told from their like.
func identified(tray witness.Tray) (parts []cause.Part) {
	for _, gpu := range tray.GPUs {
		parts = append(parts, gpu.Part())
	}
	for _, nic := range tray.NICs {
		part := nic.Part()
		part.Serial = nic.GUID
		parts = append(parts, part)
	}
	return slices.DeleteFunc(parts, func(p cause.Part) bool { return mark(p) == "" })
}

func mark(part cause.Part) string {
	if part.Kind == cause.NIC {
		return part.Serial
	}
	return part.UUID
}

func holds(parts []cause.Part, part cause.Part) bool {
	return slices.ContainsFunc(parts, func(p cause.Part) bool { return mark(p) == mark(part) })
}

// read takes in what the witness saw. A swap needs a part gone and a new one in its place: one that only fell off the bus, or changed its address, is none.
func (t *Tray) read(now witness.Tray, when results.Occasion) {
	before, after := identified(t.Parts), identified(now)
	if when.At.Before(t.Read) {
		// A run that ended later may have been the first to see a new part.
		for i := range t.Swaps {
			if swap := &t.Swaps[i]; swap.Replaces == "" && holds(after, swap.New) && when.At.Before(swap.At) {
				swap.Occasion = when
			}
		}
		return
	}
	for _, old := range before {
		at := slices.IndexFunc(after, func(p cause.Part) bool {
			return p.Kind == old.Kind && p.Address == old.Address && (p.Address != "" || p.ID == old.ID) && !holds(before, p)
		})
		if at >= 0 && !holds(after, old) {
			t.Swaps = latest(append(t.Swaps, Swap{Occasion: when, Old: old, New: after[at]}), mostSwaps)
		}
	}
	t.Parts.GPUs = slices.DeleteFunc(slices.Clone(t.Parts.GPUs), func(gpu witness.GPU) bool {
		return slices.ContainsFunc(now.GPUs, func(same witness.GPU) bool {
			return gpu.UUID != "" && same.UUID == gpu.UUID && same.Address != gpu.Address
		})
	})
	t.Parts, t.Read = t.Parts.Updated(now), when.At
	if t.Parts.NICs = latest(t.Parts.NICs, mostNICs); len(t.Parts.GPUs) > 0 {
		t.Facts = nil
	}
}

// completeSwap adds the serials of a tray that took another's place before they had been read.
func (t *Tray) completeSwap() {
	if len(t.Swaps) > 0 && t.Swaps[0].Replaces != "" && t.Swaps[0].New.Serial == "" {
		t.Swaps[0].New = t.asPart()
	}
}

// swapsAfter lists the parts that were swapped after a time.
func (t *Tray) swapsAfter(at time.Time) []Swap {
	return slices.DeleteFunc(slices.Clone(t.Swaps), func(s Swap) bool { return s.Replaces != "" || !s.At.After(at) })
}

// removes reports whether the swap took away the part that a cause names.
func (s Swap) removes(c cause.Cause) bool {
	part := c.Part
	switch {
	case part.Kind == cause.NIC:
		name, _, _ := strings.Cut(part.ID, "/") // without its port
		return s.Old.Kind == cause.NIC && (name != "" && name == s.Old.ID || part.Address != "" && part.Address == s.Old.Address)
	case part.UUID != "":
		return part.UUID == s.Old.UUID
	}
	return s.Old.Kind == cause.GPU && witness.SameDevice(part.Address, s.Old.Address)
}

// isAllNew holds if every GPU was swapped, and no firmware UUID says that the tray around them is the same.
func (t *Tray) isAllNew(swaps []Swap) bool {
	return t.Machine == "" && len(t.Parts.GPUs) > 0 && !slices.ContainsFunc(t.Parts.GPUs, func(gpu witness.GPU) bool {
		return !slices.ContainsFunc(swaps, func(s Swap) bool { return s.New.Kind == cause.GPU && s.New.UUID == gpu.UUID })
	})
}
