package certificate

import (
	"cmp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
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
			// A later check may not have read that part.
			if swap.At.After(t.Tested.At) || has(t.Parts, swap.Old) && !has(stored.Parts, swap.Old) {
				t.changedAt(afterAll, "its record has new hardware since these runs ("+Describe(swap)+")"+seenBy(swap.Run))
			}
		}
		for _, fault := range stored.Faults {
			if !slices.ContainsFunc(j.runs, func(r *run) bool { return r.UID == fault.Latest.UID }) {
				t.gaps = append(t.gaps, faultGap(fault, "its record has an open fault"+seenBy(fault.Latest.Run)))
			}
		}
		// The records lack what a run that is under way has found.
		if node := nodes[t.Node]; node != nil && node.Quarantined() && len(t.Faults)+len(t.gaps) == 0 {
			t.gaps = append(t.gaps, gap{why: "it is quarantined now; its node's condition SeatrialFault says by which run"})
		}
	}
}

func has(tray witness.Tray, part cause.Part) bool {
	if part.Kind == cause.NIC {
		return slices.ContainsFunc(tray.NICs, func(nic witness.NIC) bool { return nic.GUID == part.Serial })
	}
	return part.Kind == cause.GPU && slices.ContainsFunc(tray.GPUs, func(gpu witness.GPU) bool { return gpu.UUID == part.UUID })
}

func seenBy(run string) string {
	if run == "" {
		return ""
	}
	return " from run " + run + ", which was not given"
}
