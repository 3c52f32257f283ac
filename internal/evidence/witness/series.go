package witness

import (
	"slices"
	"time"
)

// Gauges are a tray's worst GPU at one moment. One that was not read is nil.
type Gauges struct {
	// Margin is the lowest distance below the temperature limit in °C, Watts the highest power, and MHz the lowest SM clock.
	Margin *int `json:"margin,omitempty"`
	Watts  *int `json:"watts,omitempty"`
	MHz    *int `json:"mhz,omitempty"`
}

// Point is the worst of the readings since the point before it.
type Point struct {
	// Seconds counts from the start of the check, on the node's own clock.
	Seconds int `json:"seconds"`
	Gauges
	// Errors is the sum so far of the Xids and the ECC, NVLink, NIC and PCIe errors.
	Errors int `json:"errors,omitempty"`
}

// MostPoints bounds a Series.
const MostPoints = 48

// Series is a tray's readings over a check of any length. Its JSON is stored.
type Series []Point

// ShortestSeries is how long a check must run for its series to be worth keeping.
const ShortestSeries = 2 * time.Minute

// With adds a reading. Points get wider as time goes on, and none hides its worst value.
func (s Series) With(point Point) Series { return append(slices.Clip(s), point).Within(MostPoints) }

// Within merges neighbours until at most so many points are left.
func (s Series) Within(points int) Series {
	return Thin(s, points, func(p Point) int { return p.Seconds }, func(before, p Point) Point {
		p.Gauges = Gauges{worse(before.Margin, p.Margin, -1), worse(before.Watts, p.Watts, 1), worse(before.MHz, p.MHz, -1)}
		return p
	})
}

// Thin cuts time into at most so many equal periods, and merges the values of each.
func Thin[T any](values []T, periods int, seconds func(T) int, merge func(before, after T) T) (merged []T) {
	width := 1
	for len(values) > 0 && seconds(values[len(values)-1])/width >= periods {
		width *= 2
	}
	for _, value := range values {
		if last := len(merged) - 1; last >= 0 && seconds(merged[last])/width == seconds(value)/width {
			merged[last] = merge(merged[last], value)
		} else {
			merged = append(merged, value)
		}
	}
	return merged
}

// worse takes the sign of the direction in which a gauge gets worse.
func worse(a, b *int, sign int) *int {
	if a == nil || (b != nil && sign**b > sign**a) {
		return b
	}
	return a
}
