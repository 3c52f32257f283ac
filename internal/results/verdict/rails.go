package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/results"
)

// loopback is a tray that tested its NICs by itself.
type loopback struct {
	gang *results.Gang
	// faults are by rail, which is a NIC's place in PCI order.
	faults map[int]cause.Cause
}

func isOfARail(c cause.Cause) bool {
	return (c.Code == cause.NICSlow || c.Code == cause.PortDown) && c.Part.Address != ""
}

func loopsBack(g results.Gang) bool {
	_, measured := g.Metrics[perftest.MetricPercent]
	return len(g.Nodes) == 1 && measured && (g.Verdict == results.Passed || g.Verdict == results.Failed)
}

func loopbackOf(gang *results.Gang) loopback {
	faults, addresses := gang.Causes.Where(isOfARail), sets.New[string]()
	for _, value := range gang.Parts {
		addresses.Insert(value.Part.Address)
	}
	for _, c := range faults {
		addresses.Insert(c.Part.Address)
	}
	tray := loopback{gang, map[int]cause.Cause{}}
	for _, c := range faults {
		tray.faults[slices.Index(sets.List(addresses), c.Part.Address)] = c
	}
	return tray
}

// blameRails gives the attempts, with a rail that is slow on every tested tray of a rack held against its switch.
// A gang of several trays sees that by itself, so this is for those that ran alone.
func (j *judge) blameRails(attempts []results.Attempt) []results.Attempt {
	hasFaults := func(a results.Attempt) bool {
		return slices.ContainsFunc(a.Gangs, func(g results.Gang) bool { return loopsBack(g) && slices.ContainsFunc(g.Causes, isOfARail) })
	}
	if !slices.ContainsFunc(attempts, hasFaults) {
		return attempts
	}
	attempts = results.CloneAttempts(attempts)
	slices.SortStableFunc(attempts, func(a, b results.Attempt) int { return cmp.Compare(a.Number, b.Number) })
	type place struct{ check, rack string }
	latest := map[place]map[string]loopback{}
	for _, attempt := range attempts {
		tested := sets.New[place]()
		for i, gang := range attempt.Gangs {
			if !loopsBack(gang) {
				continue
			}
			at := place{attempt.Step, j.seats[gang.Nodes[0]].rack}
			if latest[at] == nil {
				latest[at] = map[string]loopback{}
			}
			latest[at][gang.Nodes[0]] = loopbackOf(&attempt.Gangs[i])
			tested.Insert(at)
		}
		for at := range tested {
			j.blameRail(at.rack, latest[at])
		}
	}
	return attempts
}

func (j *judge) blameRail(rack string, byNode map[string]loopback) {
	first := byNode[slices.Min(slices.Collect(maps.Keys(byNode)))]
	trays := slices.Collect(maps.Values(byNode))
	for _, rail := range slices.Sorted(maps.Keys(first.faults)) {
		if len(trays) < 2 || slices.ContainsFunc(trays, func(t loopback) bool { return t.faults[rail].Code == "" }) {
			continue
		}
		fault := cause.New(cause.FabricSlow, "rail %d (%s) of rack %s is slow or down on all %d trays, which points at its switch or at a setting that they share",
			rail, first.faults[rail].Part.ID, rack, len(trays)).At(cause.Part{Kind: cause.Switch, ID: "rail " + strconv.Itoa(rail)})
		j.switchRacks[fault] = rack
		for _, t := range trays {
			own := t.faults[rail]
			// Its speed is not the NIC's own, so it is no outlier either.
			t.gang.Parts = slices.DeleteFunc(slices.Clone(t.gang.Parts), func(p evidence.PartValue) bool { return p.Part.Address == own.Part.Address })
			t.gang.Settle(results.Failed, cause.List{fault}.With(t.gang.Causes.Where(func(c cause.Cause) bool { return c != own && c.Part != fault.Part })...)...)
		}
	}
}
