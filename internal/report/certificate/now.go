package certificate

import (
	"cmp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results/record"
)

// Now is what a cluster knows beyond the runs. It can only lead to a refusal. Either part may be nil.
type Now struct {
	Records *record.Records
	Nodes   []fleet.Node
}

// records falls back on the open faults that the last run to end was told of.
func (j *join) records(now Now) map[string]*record.Tray {
	if now.Records != nil {
		return now.Records.ByNode(j.outline.Target.KubeconfigSecret)
	}
	known, last := map[string]*record.Tray{}, j.acceptance.stored
	for _, r := range j.runs {
		if endOf(r.stored).After(endOf(last)) && r.stored.Ending.Comparison != nil {
			last = r.stored
		}
	}
	if last.Ending != nil && last.Ending.Comparison != nil {
		for _, bad := range last.Ending.Comparison.KnownBad {
			known[bad.Node] = &record.Tray{Faults: bad.Faults}
		}
	}
	return known
}

// holdAgainst takes in what the cluster knows of the trays since the runs.
func (j *join) holdAgainst(now Now) {
	nodes, records := fleet.ByName(now.Nodes), j.records(now)
	for _, t := range j.trays {
		afterAll := t.Tested.At.Add(time.Nanosecond)
		switch node, tested := nodes[t.Node], t.identified(); {
		case now.Nodes == nil:
		case node == nil:
			t.absent = "the cluster has no such node now"
		case tested.UID != "" && (node.Machine != tested.Machine || node.UID != tested.UID && t.Machine == ""):
			t.changedAt(afterAll, "the cluster now has another node of that name, which has not passed")
		}
		stored := cmp.Or(records[t.Node], &record.Tray{})
		for _, swap := range stored.Swaps {
			if swap.At.After(t.Tested.At) {
				t.changedAt(afterAll, "its record has new hardware since these runs ("+Describe(swap)+")"+seenBy(swap.Run))
			}
		}
		for _, fault := range stored.Faults {
			if !slices.ContainsFunc(j.runs, func(r *run) bool { return r.UID == fault.Latest.UID }) {
				t.gaps = append(t.gaps, faultGap(fault, "its record has an open fault"+seenBy(fault.Latest.Run)))
			}
		}
	}
}

func seenBy(run string) string {
	if run == "" {
		return ""
	}
	return " from run " + run + ", which was not given"
}
