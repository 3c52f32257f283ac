package history

import "github.com/seatrial/seatrial/internal/results"

// tooManyForChance is how many nodes must have the same part lag before what they share is the likelier cause.
const tooManyForChance = 3

// position is one part of every node in a rack or, with no rack, in the run.
type position struct {
	results.Kind
	rack, part string
}

func positionsOf(kind results.Kind, subject results.Subject) []position {
	switch inRun := (position{kind, "", subject.Part.ID}); {
	case kind.PartKind == "":
		return nil
	case subject.Rack == "":
		return []position{inRun}
	default:
		return []position{inRun, {kind, subject.Rack, subject.Part.ID}}
	}
}

// markShared finds the parts that lag at a position where all do. One that lags far behind even those stands alone.
func markShared(outliers []results.Outlier, measures []Measure, share float64) []results.Outlier {
	lagging := map[position][]float64{}
	for _, o := range outliers {
		for _, at := range positionsOf(o.Kind, o.Subject) {
			lagging[at] = append(lagging[at], o.Value)
		}
	}
	passed := map[position]int{}
	for _, m := range measures {
		for _, at := range positionsOf(m.Kind, m.Subject) {
			if m.Passed {
				passed[at]++
			}
		}
	}
	usual := map[position]float64{}
	for at, values := range lagging {
		if len(values) >= tooManyForChance && len(values) == passed[at] {
			usual[at] = Median(values)
		}
	}
	for i, o := range outliers {
		for _, at := range positionsOf(o.Kind, o.Subject) {
			if value, all := usual[at]; all && !o.Better().Lags(o.Value, value, 2*o.Tolerance(share)) {
				outliers[i].Shared = true
			}
		}
	}
	return outliers
}
