package export

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/results/history"
)

// The plot's edges, within the template's viewBox of 400 by 220.
const (
	viewWidth           = 400
	plotLeft, plotRight = 44, 376
	plotTop, plotBottom = 10, 196
	letterWidth         = 7.5
	crowd               = 40
)

const mostHighlighted = 4

// chartRow is some charts of one check, under one legend.
type chartRow struct {
	Title, Note string
	Legend      []highlight
	Charts      []chart
}

// highlight is a rack or tray that is drawn in a style of its own in each chart.
type highlight struct{ Name, Class string }

type point struct{ x, y float64 }

// trace is a line, or a dot if it has one point.
type trace struct {
	title, class string
	points       []point
}

type axisLabel struct {
	At   float64
	Text string
}

// chart is in the SVG's own coordinates.
type chart struct {
	Title   string
	Crowded bool
	X, Y    []axisLabel
	Shapes  []shape
}

type shape struct {
	Title, Class, Path string
	Dot                bool
}

// scale maps the data onto the plot. Its y axis has a number of steps, and starts at low of them above zero.
type scale struct {
	left, width      float64
	step, low, steps float64
}

// scaleOf takes the finest step that the y axis may have, which is 1 for whole numbers.
func scaleOf(traces []trace, finest float64) scale {
	least, most := point{math.Inf(1), math.Inf(1)}, point{math.Inf(-1), math.Inf(-1)}
	for _, t := range traces {
		for _, p := range t.points {
			least, most = point{min(least.x, p.x), min(least.y, p.y)}, point{max(most.x, p.x), max(most.y, p.y)}
		}
	}
	// A range of at least a tenth keeps noise from looking like a fault.
	least.y = min(least.y, 0.9*most.y)
	step := max(finest, roundStep(cmp.Or(most.y-least.y, 1)/5))
	low := math.Floor(least.y / step)
	return scale{left: least.x, width: cmp.Or(most.x-least.x, 1), step: step, low: low, steps: math.Floor(most.y/step) + 1 - low}
}

func (s scale) x(value float64) float64 {
	return math.Round(plotLeft + (value-s.left)/s.width*(plotRight-plotLeft))
}

func (s scale) y(value float64) float64 {
	return math.Round(plotBottom - (value/s.step-s.low)/s.steps*(plotBottom-plotTop))
}

// xLabels leaves out those that would overlap the one before, or the edge.
func (s scale) xLabels(ticks []axisLabel) []axisLabel {
	var labels []axisLabel
	free := 0.0
	for _, tick := range ticks {
		if at, half := s.x(tick.At), letterWidth*float64(len(tick.Text)+1)/2; at-half >= free && at+half <= viewWidth {
			labels, free = append(labels, axisLabel{at, tick.Text}), at+half
		}
	}
	return labels
}

func (s scale) yLabels() []axisLabel {
	var labels []axisLabel
	for i := range min(int(s.steps), 10) + 1 {
		value := (s.low + float64(i)) * s.step
		labels = append(labels, axisLabel{s.y(value), fmt.Sprint(history.Round(value))})
	}
	return labels
}

func draw(title string, traces []trace, ticks []axisLabel) chart {
	return scaleOf(traces, 0).draw(title, traces, ticks)
}

func (s scale) draw(title string, traces []trace, ticks []axisLabel) chart {
	c := chart{Title: title, Crowded: len(traces) > crowd, X: s.xLabels(ticks), Y: s.yLabels()}
	// What is flagged goes on top.
	slices.SortStableFunc(traces, func(a, b trace) int { return min(len(a.class), 1) - min(len(b.class), 1) })
	for _, t := range traces {
		var path strings.Builder
		for _, p := range t.points {
			fmt.Fprintf(&path, " %g,%g", s.x(p.x), s.y(p.y))
		}
		if len(t.points) == 1 {
			path.WriteString("h0")
		}
		if len(t.points) > 0 {
			c.Shapes = append(c.Shapes, shape{t.title, t.class, "M" + path.String(), len(t.points) == 1})
		}
	}
	return c
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if step <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}
