package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

// racks gives racks a, b, ... these values.
func racks(values ...float64) []Measure {
	var measures []Measure
	for i, value := range values {
		kind := results.Kind{Check: "nccl", Metric: "GBps", GangNodes: 18, GangRacks: 1}
		measures = append(measures, Measure{Key{kind, results.Subject{Rack: string(rune('a' + i))}}, value, true})
	}
	return measures
}

func green(name string, measures []Measure) *results.Digest {
	digest := &results.Digest{ID: results.ID{Name: name, UID: name}, Verdict: results.RunPassed}
	Record(digest, measures)
	return digest
}

func expected(outliers []results.Outlier) map[string]float64 {
	found := map[string]float64{}
	for _, o := range outliers {
		found[o.Rack+" against "+string(o.Against)] = o.Expected
	}
	return found
}

func TestAmongPeers(t *testing.T) {
	changed := func(change func(*Measure)) []Measure {
		measures := racks(900, 810)
		change(&measures[1])
		return measures
	}
	for name, test := range map[string]struct {
		measures []Measure
		want     map[string]float64
	}{
		"alone":                {racks(100), map[string]float64{}},
		"one of two":           {racks(900, 810), map[string]float64{"b against peers": 900}},
		"at the tolerance":     {racks(1000, 950), map[string]float64{}},
		"half the fleet":       {racks(810, 900, 810, 910), map[string]float64{"a against peers": 900, "c against peers": 900}},
		"a fast rack":          {racks(900, 900, 900, 1200), map[string]float64{}},
		"another size":         {changed(func(m *Measure) { m.GangNodes-- }), map[string]float64{}},
		"another span":         {changed(func(m *Measure) { m.GangRacks++ }), map[string]float64{}},
		"another message size": {changed(func(m *Measure) { m.MessageBytes++ }), map[string]float64{}},
		"already a failure":    {changed(func(m *Measure) { m.Passed = false }), map[string]float64{}},
	} {
		assert.Equal(t, test.want, expected(AmongPeers(test.measures, 0.05)), name)
	}
}

func TestDriftPrefersTheBaseline(t *testing.T) {
	now := racks(800, 800)
	recent := []*results.Digest{green("1", racks(800, 880)), green("2", racks(800, 900)), green("3", racks(800, 2000))}
	assert.Equal(t, map[string]float64{"b against recent runs": 900}, expected(Drift(now, nil, recent, 0.05)))

	baseline := green("0", racks(950))
	assert.Equal(t, map[string]float64{"a against baseline": 950, "b against recent runs": 900}, expected(Drift(now, baseline, recent, 0.05)))

	now[0].Hardware = "swapped"
	assert.Empty(t, Drift(now, baseline, nil, 0.05))

	baseline.Partial, recent[1].Verdict, recent[2].Verdict = true, results.RunFailed, results.RunError
	assert.Equal(t, map[string]float64{"b against recent runs": 880}, expected(Drift(racks(800, 800), baseline, recent, 0.05)))
}

func TestOverdue(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) }
	sightings := results.Sightings{}
	visit := func(n int, tested, untested []fleet.Identity) []results.Overdue {
		return Overdue(sightings, Visit{day(n), day(n), tested, untested}, 72*time.Hour)
	}
	a, b := fleet.Identity{Name: "a", UID: "1"}, fleet.Identity{Name: "b", UID: "2"}
	both := []fleet.Identity{a, b}
	assert.Empty(t, visit(1, both[:1], both[1:]))
	assert.Empty(t, visit(4, nil, both))
	assert.Equal(t, []results.Overdue{{Node: "a", Since: day(1)}, {Node: "b", Since: day(1), Never: true}}, visit(5, nil, both))
	assert.Empty(t, visit(6, both, nil))

	both[0].Machine = "another tray"
	assert.Empty(t, visit(7, nil, both))
	assert.Equal(t, []results.Overdue{{Node: "a", Since: day(7), Never: true}}, visit(11, both[1:], both[:1]))

	visit(90, both[1:], nil)
	assert.NotContains(t, sightings, "a", "a node that has long gone")
}

func TestTableShowsRacksAndRepeatOffenders(t *testing.T) {
	first, second := green("night-1", racks(900, 905)), green("night-2", racks(810))
	first.Racks, second.Racks = map[string]results.NodeVerdict{"a": "passed", "b": "passed"}, map[string]results.NodeVerdict{"a": "slow"}
	tray, swapped := results.Subject{Rack: "a", Node: "n1", Hardware: "x"}, results.Subject{Rack: "a", Node: "n2", Hardware: "old"}
	first.Offences = []results.Offence{{Subject: tray, What: "flaky"}, {Subject: swapped, What: "failed"}}
	swapped.Hardware = "new"
	second.Offences = []results.Offence{{Subject: tray, What: "slow"}, {Subject: swapped, What: "failed"}}

	table := Tabulate("night", []results.Digest{ByRack(first), ByRack(second)}, "night-1")
	require.Equal(t, []Offender{{tray, []string{"night-1", "night-2"}, "slow"}}, table.Offenders)
	for _, line := range []string{`#1 +night-1 .* passed \(baseline\)`, `n1 \(rack a\) +in 2 of 2 runs`, `a +passed +slow\n +nccl GBps, 18 nodes +900 +810\n +b +passed +-\n`} {
		assert.Regexp(t, line, table.Text())
	}
}
