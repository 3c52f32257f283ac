package export

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

// mostTraysDrawn is how many bad trays get a line of their own. Any more join the band.
const mostTraysDrawn = 16

// gauge is one chart of a long check. Its value is nil where it was not read.
type gauge struct {
	title string
	value func(witness.Point) *int
}

var gauges = []gauge{
	{"Lowest temperature margin, °C", func(p witness.Point) *int { return p.Margin }},
	{"Highest power of a GPU, W", func(p witness.Point) *int { return p.Watts }},
	{"Lowest SM clock, MHz", func(p witness.Point) *int { return p.MHz }},
	{"Errors so far: Xids, ECC, NVLink, NIC and PCIe", func(p witness.Point) *int { return &p.Errors }},
}

// soak is what the witness kept of one long check.
type soak struct {
	named   []highlight
	series  map[string]witness.Series
	others  []witness.Series
	seconds int
}

// soaksOf charts each long check: its bad trays by name, and the range of all the others as a band.
func soaksOf(d Document) []chartRow {
	var checks []string
	byCheck := map[string]map[string]witness.Series{}
	for _, f := range d.Findings {
		for _, seen := range f.Witnessed {
			if len(seen.Series) == 0 {
				continue
			}
			if byCheck[f.Step] == nil {
				checks, byCheck[f.Step] = append(checks, f.Step), map[string]witness.Series{}
			}
			byCheck[f.Step][seen.Node] = seen.Series
		}
	}
	var rows []chartRow
	for _, check := range checks {
		s := soakOf(d, byCheck[check])
		row := chartRow{Title: check, Legend: s.named}
		if len(s.others) > 0 {
			row.Note = "The band is the range of " + text.Count(len(s.others), d.Noun()) + "."
		}
		for _, g := range gauges {
			if traces := s.traces(g); len(traces) > 0 {
				row.Charts = append(row.Charts, scaleOf(traces, 1).draw(g.title, traces, timeTicks(s.seconds)))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func soakOf(d Document, series map[string]witness.Series) soak {
	s := soak{series: series, seconds: 1}
	for _, bad := range d.BadNodes {
		if series[bad.Node] != nil && len(s.named) < mostTraysDrawn {
			s.named = append(s.named, highlight{bad.Node, fmt.Sprint("flagged h", len(s.named)%mostHighlighted)})
		}
	}
	for node, each := range series {
		for _, p := range each {
			s.seconds = max(s.seconds, p.Seconds)
		}
		if !slices.ContainsFunc(s.named, func(h highlight) bool { return h.Name == node }) {
			s.others = append(s.others, each)
		}
	}
	return s
}

func (s soak) traces(g gauge) []trace {
	traces := []trace{s.band(g)}
	for _, tray := range s.named {
		line := trace{title: tray.Name, class: tray.Class}
		for _, p := range s.series[tray.Name] {
			if value := g.value(p); value != nil {
				line.points = append(line.points, point{float64(p.Seconds), float64(*value)})
			}
		}
		traces = append(traces, line)
	}
	return slices.DeleteFunc(traces, func(t trace) bool { return len(t.points) == 0 })
}

// band goes out along the highest values and back along the lowest. Trays' points differ in width,
// so each counts for all the columns since the point before it.
func (s soak) band(g gauge) trace {
	const columns = 2 * witness.MostPoints
	var values [columns + 1][]int
	for _, series := range s.others {
		next := 0
		for _, p := range series {
			last := max(0, p.Seconds) * columns / s.seconds
			for column := min(next, last); column <= last && g.value(p) != nil; column++ {
				values[column] = append(values[column], *g.value(p))
			}
			next = last + 1
		}
	}
	var highest, lowest []point
	for column, all := range values {
		if at := float64(column*s.seconds) / columns; len(all) > 0 {
			highest, lowest = append(highest, point{at, float64(slices.Max(all))}), append(lowest, point{at, float64(slices.Min(all))})
		}
	}
	slices.Reverse(lowest)
	return trace{class: "band", points: append(highest, lowest...)}
}

func timeTicks(seconds int) []axisLabel {
	unit, name := 60.0, "min"
	if seconds > 3*3600 {
		unit, name = 3600, "h"
	}
	var ticks []axisLabel
	step := max(1, roundStep(float64(seconds)/unit/5))
	for at := 0.0; at*unit <= float64(seconds); at += step {
		ticks = append(ticks, axisLabel{at * unit, fmt.Sprintf("%g %s", at, name)})
	}
	return ticks
}
