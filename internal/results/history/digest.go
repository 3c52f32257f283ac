package history

import (
	"iter"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/results"
)

// Record puts measures into a digest, in place of any that it had. Of two with one key, the lower stays.
func Record(digest *results.Digest, measures []Measure) {
	digest.Subjects, digest.Series = nil, nil
	subjects, kinds := map[results.Subject]int{}, map[results.Kind]int{}
	for _, m := range measures {
		if _, known := subjects[m.Subject]; !known {
			subjects[m.Subject] = len(digest.Subjects)
			digest.Subjects = append(digest.Subjects, m.Subject)
		}
	}
	for _, m := range measures {
		if _, known := kinds[m.Kind]; !known {
			kinds[m.Kind] = len(digest.Series)
			digest.Series = append(digest.Series, results.Series{Kind: m.Kind, Values: make([]float64, len(subjects))})
		}
		if value := &digest.Series[kinds[m.Kind]].Values[subjects[m.Subject]]; *value == 0 || m.Value < *value {
			*value = Round(m.Value)
		}
	}
}

// Round keeps five digits, which is more than a benchmark repeats.
func Round(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 5, 64), 64) // it reads what it wrote
	return rounded
}

// Values yields what a digest recorded.
func Values(digest *results.Digest) iter.Seq2[Key, float64] {
	return func(yield func(Key, float64) bool) {
		for _, series := range digest.Series {
			for i, value := range series.Values[:min(len(series.Values), len(digest.Subjects))] {
				if value > 0 && !yield(Key{series.Kind, digest.Subjects[i]}, value) {
					return
				}
			}
		}
	}
}

// ByRack shrinks a digest to one value for each rack and kind: that of its slowest gang.
func ByRack(digest *results.Digest) results.Digest {
	var measures []Measure
	for key, value := range Values(digest) {
		measures = append(measures, Measure{Key: Key{key.Kind, results.Subject{Rack: key.Rack}}, Value: value})
	}
	shrunk := *digest
	Record(&shrunk, measures)
	shrunk.Subjects = slices.Clip(shrunk.Subjects)
	return shrunk
}
