package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results/record"
)

// TrayHistory is one tray over time.
type TrayHistory struct {
	Format    int       `json:"format"`
	Namespace string    `json:"namespace"`
	At        time.Time `json:"at"`
	*TrayStatus
	Parts witness.Tray      `json:"tray,omitzero"`
	Facts map[string]string `json:"facts,omitempty"`
	record.Past
	Swaps  []record.Swap   `json:"swaps,omitempty"`
	Closed []record.Closed `json:"closedFaults,omitempty"`
	// Others have had its name, or the part that was asked for.
	Others  []*TrayStatus `json:"others,omitempty"`
	Notices []string      `json:"notices,omitempty"`
}

// How well a tray fits what was asked for.
const (
	unlike = iota
	hadPart
	hasPart
	hasName
)

// likeness takes a node's name, a record's ID, or the serial or UUID of the tray or of a part.
func likeness(t *record.Tray, sought string) int {
	among := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.EqualFold(mark, sought) })
	}
	was := func(part cause.Part) bool { return among(part.UUID) || among(strings.Split(part.Serial, ",")...) }
	switch {
	case among(t.Node, t.ID):
		return hasName
	case among(t.Machine), among(strings.Split(t.Serials(), ",")...),
		slices.ContainsFunc(t.Parts.GPUs, func(gpu witness.GPU) bool { return among(gpu.UUID) }),
		slices.ContainsFunc(t.Parts.NICs, func(nic witness.NIC) bool { return among(nic.GUID) }):
		return hasPart
	case slices.ContainsFunc(t.Swaps, func(swap record.Swap) bool { return was(swap.Old) }):
		return hadPart
	}
	return unlike
}

// History finds a tray by what ReadFleet sought, which must not be empty. It gives nil if there is none.
func (f *Fleet) History(sought string) *TrayHistory {
	trays := f.Trays()
	found := slices.DeleteFunc(slices.Clone(trays), func(t *TrayStatus) bool { return likeness(t.record, sought) == unlike })
	if len(found) == 0 {
		return nil
	}
	seen := func(t *TrayStatus) time.Time { return cmp.Or(t.LastSeen, f.At) }
	latestFirst := func(a, b *TrayStatus) int {
		// A part that was moved is in the tray that was read last.
		return cmp.Or(seen(b).Compare(seen(a)), b.record.Read.Compare(a.record.Read))
	}
	t := slices.MinFunc(found, func(a, b *TrayStatus) int {
		return cmp.Or(likeness(b.record, sought)-likeness(a.record, sought), latestFirst(a, b))
	})
	others := slices.DeleteFunc(trays, func(other *TrayStatus) bool {
		return other == t || other.Node != t.Node && !slices.Contains(found, other)
	})
	slices.SortStableFunc(others, latestFirst)
	return &TrayHistory{
		Format: statusFormat, Namespace: f.Namespace, At: f.At, TrayStatus: t, Others: others, Notices: f.notices([]*TrayStatus{t}),
		Parts: t.record.Parts, Facts: t.record.Facts, Past: t.record.Past, Swaps: t.record.Swaps, Closed: t.record.Closed,
	}
}
