package report

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results/history"
)

// identifier matches the name of a metric in a rule.
var identifier = regexp.MustCompile(`[A-Za-z_]\w*`)

// Measure is how a report writes a metric.
type Measure struct{ Label, Unit string }

// MeasureOf leaves a user's own metric its name, which is all that is known of it.
func MeasureOf(name string, own bool) Measure {
	if at := placeInWitness(name); at >= 0 {
		return Measure{witness.Metrics[at].Label, witness.Metrics[at].Unit}
	}
	if metric, place := formats.Metric(name); place >= 0 && !own {
		return Measure{metric.Label, metric.Unit}
	}
	return Measure{Label: name}
}

// Range writes the least and the most of some values, as in "835 to 913 GB/s". It is empty if there are none.
func (m Measure) Range(values ...float64) string {
	if len(values) == 0 {
		return ""
	}
	least, most, unit := slices.Min(values), slices.Max(values), m.Unit
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if m.Unit == evidence.Bytes && least >= 1024 {
			least, most, unit = least/1024, most/1024, larger
		}
	}
	written := strings.Join(slices.Compact([]string{readable(least), readable(most)}), " to ")
	if unit == "%" {
		return written + unit
	}
	return strings.Join(present(written, unit), " ")
}

// readable leaves a count whole, and writes a bit error rate with its exponent.
func readable(value float64) string {
	switch {
	case value == math.Trunc(value):
		return number(value)
	case math.Abs(value) < 1e-4:
		return strconv.FormatFloat(history.Round(value), 'g', -1, 64)
	}
	return number(history.Round(value))
}
