package record

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/results"
)

// KnownBad lists the trays that are present and have open faults: the bad before the suspects, and then the oldest fault first.
func (r *Records) KnownBad(wanted func(*Tray) bool) []results.KnownBad {
	var list []results.KnownBad
	for _, tray := range r.Trays {
		if len(tray.Faults) == 0 || !tray.Present() || !wanted(tray) {
			continue
		}
		faults := slices.Clone(tray.Faults)
		slices.SortStableFunc(faults, func(a, b results.Fault) int { return falseFirst(a.Suspect, b.Suspect) })
		list = append(list, results.KnownBad{
			Node: tray.Node, Rack: tray.Rack, Slot: tray.Parts.Slot, Service: tray.Service, Suspect: faults[0].Suspect, Since: faults[0].First.At, Faults: faults,
		})
	}
	slices.SortFunc(list, func(a, b results.KnownBad) int {
		return cmp.Or(falseFirst(a.Suspect, b.Suspect), a.Since.Compare(b.Since), cmp.Compare(a.Node, b.Node))
	})
	return list
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// MostUrgent orders trays for testing: those with open faults, and then the longest untested. nil is a tray without a record.
func MostUrgent(a, b *Tray) int {
	a, b = cmp.Or(a, noRecord), cmp.Or(b, noRecord)
	return cmp.Or(falseFirst(len(a.Faults) == 0, len(b.Faults) == 0), a.Covered.Compare(b.Covered))
}

var noRecord = &Tray{}
