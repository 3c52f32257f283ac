package history

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/results"
)

// mostWithParts is how many measures a digest takes before it keeps only each node's worst part, to fit its ConfigMap.
const mostWithParts = 100_000

// Record puts measures into a digest, in place of any that it had. Of two with one key, the worse stays.
func Record(digest *results.Digest, measures []Measure) {
	measures = slices.Clone(measures)
	for i, m := range measures {
		if measures[i].Key = m.stored(); len(measures) > mostWithParts {
			measures[i].Key = m.whole()
		}
	}
	digest.Subjects, digest.Series = nil, nil
	subjects, kinds := map[results.Subject]int{}, map[results.Kind]int{}
	for _, m := range measures {
		if _, known := subjects[m.Subject]; !known {
			subjects[m.Subject] = 0
			digest.Subjects = append(digest.Subjects, m.Subject)
		}
	}
	// Side by side, the parts of a node compress to little more than the node.
	slices.SortStableFunc(digest.Subjects, func(a, b results.Subject) int {
		return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Node, b.Node))
	})
	for i, subject := range digest.Subjects {
		subjects[subject] = i
	}
	for _, m := range measures {
		if _, known := kinds[m.Kind]; !known {
			kinds[m.Kind] = len(digest.Series)
			digest.Series = append(digest.Series, results.Series{Kind: m.Kind, Values: make([]float64, len(subjects))})
		}
		digest.Series[kinds[m.Kind]].KeepWorst(subjects[m.Subject], Round(m.Value))
	}
}

// Round keeps five digits, which is more than a benchmark repeats.
func Round(value float64) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 5, 64), 64)
	if err != nil { // rounded up to infinity
		return value
	}
	return rounded
}

// Values yields what a digest recorded.
func Values(digest *results.Digest) iter.Seq2[Key, float64] {
	return func(yield func(Key, float64) bool) {
		for _, series := range digest.Series {
			for i := range min(len(series.Values), len(digest.Subjects)) {
				if value, found := series.At(i); found && !yield(Key{series.Kind, digest.Subjects[i]}, value) {
					return
				}
			}
		}
	}
}

// ByRack shrinks a digest to one value for each rack and kind: that of its worst gang or part.
func ByRack(digest *results.Digest) results.Digest {
	var measures []Measure
	for key, value := range Values(digest) {
		measures = append(measures, Measure{Key: Key{key.whole().Kind, results.Subject{Rack: key.Rack}}, Value: value})
	}
	shrunk := *digest
	Record(&shrunk, measures)
	shrunk.Subjects = slices.Clip(shrunk.Subjects)
	return shrunk
}
