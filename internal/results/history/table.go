package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/results"
)

// format is the version of a Table's JSON. Within it fields may be added, never changed.
const format = 1

// Table is a recipe's runs side by side. Each list of a rack has one entry for each run.
type Table struct {
	Format    int        `json:"format"`
	Recipe    string     `json:"recipe"`
	Runs      []Run      `json:"runs"`
	Offenders []Offender `json:"repeatOffenders,omitempty"`
	// KnownBad holds the trays with open faults, whichever recipe found them.
	KnownBad []results.KnownBad `json:"knownBad,omitempty"`
	Racks    []Rack             `json:"racks,omitempty"`
}

// Run is one column of a Table.
type Run struct {
	Name     string             `json:"name"`
	Started  time.Time          `json:"started"`
	Verdict  results.RunVerdict `json:"verdict"`
	Partial  bool               `json:"partial,omitempty"`
	Baseline bool               `json:"baseline,omitempty"`
	Tested   int                `json:"tested"`
	Targeted int                `json:"targeted"`
}

// Rack is one rack over time. The rack with no name holds the fleet checks.
type Rack struct {
	Name     string                `json:"name"`
	Verdicts []results.NodeVerdict `json:"verdicts"`
	Metrics  []results.Series      `json:"metrics,omitempty"`
}

// Offender is a node or rack that more than one run held something against.
type Offender struct {
	results.Subject
	Runs   []string `json:"runs"`
	Latest string   `json:"latest"`
}

// Tabulate takes digests that ByRack has shrunk, oldest first, and the UID of the pinned run.
func Tabulate(recipe string, digests []results.Digest, baselineUID string) Table {
	table := Table{Format: format, Recipe: recipe, Offenders: offendersOf(digests), Racks: racksOf(digests)}
	for _, d := range digests {
		table.Runs = append(table.Runs, Run{
			Name: d.Name, Started: d.Started, Verdict: d.Verdict, Partial: d.Partial,
			Baseline: baselineUID != "" && d.UID == baselineUID, Tested: d.Tested, Targeted: d.Targeted,
		})
	}
	return table
}

func racksOf(digests []results.Digest) []Rack {
	byName := map[string]*Rack{}
	rackOf := func(name string) *Rack {
		if byName[name] == nil {
			byName[name] = &Rack{Name: name, Verdicts: make([]results.NodeVerdict, len(digests))}
		}
		return byName[name]
	}
	for run := range digests {
		for name, verdict := range digests[run].Racks {
			rackOf(name).Verdicts[run] = verdict
		}
		for key, value := range Values(&digests[run]) {
			rack := rackOf(key.Rack)
			at := slices.IndexFunc(rack.Metrics, func(s results.Series) bool { return s.Kind == key.Kind })
			if at < 0 {
				at = len(rack.Metrics)
				rack.Metrics = append(rack.Metrics, results.Series{Kind: key.Kind, Values: make([]float64, len(digests))})
			}
			rack.Metrics[at].KeepWorst(run, value)
		}
	}
	var racks []Rack
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		racks = append(racks, *byName[name])
	}
	return racks
}

// offendersOf puts the most frequent first.
func offendersOf(digests []results.Digest) []Offender {
	var all []*Offender
	latest := map[results.Subject]*Offender{}
	for _, d := range digests {
		for _, offence := range d.Offences {
			place := offence.Subject
			place.GPUSet = ""
			offender := latest[place]
			if offender == nil || swapped(offender.Subject, offence.Subject) {
				offender = &Offender{Subject: offence.Subject}
				all, latest[place] = append(all, offender), offender
			}
			offender.Runs, offender.Latest, offender.GPUSet = append(offender.Runs, d.Name), offence.What, cmp.Or(offence.GPUSet, offender.GPUSet)
		}
	}
	var repeated []Offender
	for _, offender := range all {
		if len(offender.Runs) > 1 {
			repeated = append(repeated, *offender)
		}
	}
	return slices.SortedStableFunc(slices.Values(repeated), func(a, b Offender) int {
		return cmp.Or(len(b.Runs)-len(a.Runs), cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Hardware, b.Hardware))
	})
}
