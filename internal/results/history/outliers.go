// Package history compares a run's nodes and racks with one another and with their own past. It does no I/O.
package history

import (
	"cmp"
	"iter"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

// RecentRuns is how many green runs stand in for a baseline.
const RecentRuns = 7

// Key is what a measure is matched by from run to run.
type Key struct {
	results.Kind
	results.Subject
}

// stored drops what a digest need not keep of a part. A GPU's identity is in GPUSet.
func (k Key) stored() Key {
	part := cause.Part{Kind: k.Part.Kind, ID: k.Part.ID}
	if part.Kind != cause.GPU {
		part.Serial = k.Part.Serial
	}
	k.Part = part
	return k
}

// whole is the key of the node that a part belongs to.
func (k Key) whole() Key {
	k.PartKind, k.Part = "", cause.Part{}
	return k
}

// Measure is one metric's value for one gang or part.
type Measure struct {
	Key
	Value float64
	// Passed is false for what has failed already, which counts as a peer and is never an outlier.
	Passed bool
}

// AmongPeers flags the passing measures that are more than a share worse than the median of the others of their kind.
func AmongPeers(measures []Measure, share float64) []results.Outlier {
	var outliers []results.Outlier
	for i, median := range PeerMedians(measures) {
		outliers = flag(outliers, measures[i], median, share, results.Peers)
	}
	return worstFirst(markShared(outliers, measures, share))
}

// PeerMedians yields the index of each measure that has peers, and their median.
// Leaving each out of its own median is what lets one of only two be flagged.
func PeerMedians(measures []Measure) iter.Seq2[int, float64] {
	kinds := map[results.Kind][]float64{}
	for _, m := range measures {
		kinds[m.Kind] = append(kinds[m.Kind], m.Value)
	}
	for _, values := range kinds {
		slices.Sort(values)
	}
	return func(yield func(int, float64) bool) {
		for i, m := range measures {
			if values := kinds[m.Kind]; len(values) > 1 && !yield(i, medianWithout(values, m.Value)) {
				return
			}
		}
	}
}

// Drift flags the passing measures that have become more than a share worse than the baseline, which may be nil.
// Where that has no such measure, the median of the recent runs serves.
func Drift(measures []Measure, baseline *results.Digest, recent []*results.Digest, share float64) []results.Outlier {
	pinned := valuesOf(measures, baseline)
	past := valuesOf(measures, recent...)
	var outliers []results.Outlier
	for i, m := range measures {
		if len(pinned[i]) > 0 {
			outliers = flag(outliers, m, pinned[i][0], share, results.Baseline)
		} else if len(past[i]) > 0 {
			outliers = flag(outliers, m, Median(past[i]), share, results.RecentRuns)
		}
	}
	return worstFirst(markShared(outliers, measures, share))
}

// Uncompared names the passing gangs that have neither a peer nor a past.
func Uncompared(measures []Measure, digests []*results.Digest) []string {
	peers := map[results.Kind]int{}
	for _, m := range measures {
		peers[m.Kind]++
	}
	var names []string
	for i, past := range valuesOf(measures, digests...) {
		if m := measures[i]; m.Passed && len(past) == 0 && peers[m.Kind] == 1 {
			names = append(names, m.Check+" on "+Name(m.Subject, m.GangNodes))
		}
	}
	return slices.Compact(names)
}

// valuesOf lists, for each measure, what the runs that can be a baseline recorded in its place.
// Where a digest has no parts, each part is held to the worst that its node had.
func valuesOf(measures []Measure, digests ...*results.Digest) [][]float64 {
	index := make(map[Key][]int, len(measures))
	for i, m := range measures {
		m.GPUSet = ""
		index[m.stored()] = append(index[m.stored()], i)
		if m.PartKind != "" {
			index[m.whole()] = append(index[m.whole()], i)
		}
	}
	values := make([][]float64, len(measures))
	for _, digest := range digests {
		if digest == nil || !digest.CanBeBaseline() {
			continue
		}
		for key, value := range Values(digest) {
			before := key.Subject
			key.GPUSet = ""
			for _, i := range index[key] {
				if !swapped(before, measures[i].Subject) {
					values[i] = append(values[i], value)
				}
			}
		}
	}
	return values
}

func flag(outliers []results.Outlier, m Measure, expected, share float64, against results.Reference) []results.Outlier {
	if !m.Passed || !m.Better().Lags(m.Value, expected, m.Tolerance(share)) {
		return outliers
	}
	return append(outliers, results.Outlier{Kind: m.Kind, Subject: m.Subject, Value: m.Value, Expected: expected, Against: against})
}

func worstFirst(outliers []results.Outlier) []results.Outlier {
	slices.SortStableFunc(outliers, func(a, b results.Outlier) int { return cmp.Compare(b.Shortfall(), a.Shortfall()) })
	return outliers
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}

func medianWithout(sorted []float64, own float64) float64 {
	gap, _ := slices.BinarySearch(sorted, own)
	at := func(i int) float64 {
		if i >= gap {
			i++
		}
		return sorted[i]
	}
	others := len(sorted) - 1
	return at((others-1)/2)/2 + at(others/2)/2
}
