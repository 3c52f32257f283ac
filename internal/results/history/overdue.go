package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// Hardware stands for some trays, and changes if any of them is swapped.
func Hardware(nodes ...fleet.Identity) string {
	var parts []string
	for _, node := range nodes {
		parts = append(parts, node.UID, node.Machine)
	}
	return text.Hash(parts...)
}

// GPUSet stands for the GPUs of some trays, and is empty unless those of each are known.
func GPUSet(trays ...witness.Tray) string {
	var uuids []string
	for _, tray := range trays {
		if len(tray.GPUs) == 0 || slices.ContainsFunc(tray.GPUs, func(gpu witness.GPU) bool { return gpu.UUID == "" }) {
			return ""
		}
		for _, gpu := range tray.GPUs {
			uuids = append(uuids, gpu.UUID)
		}
	}
	slices.Sort(uuids)
	// A digest has one for every node, and it need only differ from that node's last.
	return text.Hash(uuids...)[:8]
}

func swapped(before, now results.Subject) bool {
	return before.GPUSet != "" && now.GPUSet != "" && before.GPUSet != now.GPUSet
}

// Visit is what one run saw of its nodes.
type Visit struct {
	Started, Now     time.Time
	Tested, Untested []fleet.Identity
}

// forgetAfter is how long past the limit a node may be absent and still be remembered.
const forgetAfter = 30 * 24 * time.Hour

// Overdue adds a visit to the sightings, and lists its nodes that have gone untested for longer than limit, the longest first.
// A node that is new, or was swapped, has never been tested, and its time runs from now.
func Overdue(sightings results.Sightings, visit Visit, limit time.Duration) []results.Overdue {
	see := func(node fleet.Identity, tested int64) results.Sighting {
		sighting := sightings[node.Name]
		if hardware := Hardware(node); sighting.Hardware != hardware {
			sighting = results.Sighting{Hardware: hardware, First: visit.Now.Unix()}
		}
		sighting.Last, sighting.Tested = visit.Now.Unix(), max(sighting.Tested, tested)
		sightings[node.Name] = sighting
		return sighting
	}
	for _, node := range visit.Tested {
		see(node, visit.Started.Unix())
	}
	var overdue []results.Overdue
	for _, node := range visit.Untested {
		sighting := see(node, 0)
		if since := cmp.Or(sighting.Tested, sighting.First); visit.Now.Unix()-since > int64(limit.Seconds()) {
			overdue = append(overdue, results.Overdue{Node: node.Name, Since: time.Unix(since, 0).UTC(), Never: sighting.Tested == 0})
		}
	}
	maps.DeleteFunc(sightings, func(_ string, s results.Sighting) bool {
		return visit.Now.Sub(time.Unix(s.Last, 0)) > limit+forgetAfter
	})
	slices.SortStableFunc(overdue, func(a, b results.Overdue) int { return a.Since.Compare(b.Since) })
	return overdue
}
