package export

import (
	_ "embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results/record"
)

//go:embed tray_history.html
var trayHistorySource string

// mostLargeDots is how many points a trend may have before their dots would run together.
const mostLargeDots = 16

var eventLines = map[report.EventKind]highlight{
	report.FaultFound: {"fault", "flagged h0"}, report.PartSwapped: {"swap", "flagged h1"},
}

type trayHistoryPage struct {
	*report.TrayHistory
	Leading []shownLead
	Charts  []chartRow
}

// WriteTrayHistoryHTML charts each of a tray's trends, with a line at each fault and swap.
func WriteTrayHistoryHTML(out io.Writer, h *report.TrayHistory) error {
	p, line := trayHistoryPage{TrayHistory: h}, timelineOf(h)
	for _, lead := range h.Leads() {
		p.Leading = append(p.Leading, shownLead{Lead: lead})
	}
	for _, trend := range h.Trends {
		title := "Counters"
		if trend.Check != "" {
			title = "Speeds in " + trend.Recipe
		}
		at := slices.IndexFunc(p.Charts, func(row chartRow) bool { return row.Title == title })
		if at < 0 {
			at, p.Charts = len(p.Charts), append(p.Charts, chartRow{Title: title, Legend: line.legend})
		}
		p.Charts[at].Charts = append(p.Charts[at].Charts, line.chart(trend))
	}
	return writePage(out, trayHistorySource, p)
}

// timeline is the x axis that all of a tray's charts share, in Unix seconds.
type timeline struct {
	first, last int64
	events      []report.Event
	legend      []highlight
}

func timelineOf(h *report.TrayHistory) timeline {
	t := timeline{first: math.MaxInt64}
	for _, trend := range h.Trends {
		t.first, t.last = min(t.first, slices.Min(trend.Times)), max(t.last, slices.Max(trend.Times))
	}
	for _, event := range h.Events() {
		if style, drawn := eventLines[event.Kind]; drawn && event.At.Unix() >= t.first {
			t.events, t.last = append(t.events, event), max(t.last, event.At.Unix())
			if !slices.Contains(t.legend, style) {
				t.legend = append(t.legend, style)
			}
		}
	}
	return t
}

func (t timeline) chart(trend record.Trend) chart {
	span, layout := time.Duration(t.last-t.first)*time.Second, "Jan 2"
	if span < 48*time.Hour {
		layout = "Jan 2 15:04"
	} else if span > 300*24*time.Hour {
		layout = "Jan 2006"
	}
	traces := []trace{{class: "median"}}
	var ticks []axisLabel
	for i, seconds := range trend.Times {
		at, when := point{float64(seconds), trend.Values[i]}, time.Unix(seconds, 0).UTC()
		traces[0].points = append(traces[0].points, at)
		traces = append(traces, trace{title: fmt.Sprintf("%s: %g", when.Format(time.DateOnly), at.y), points: []point{at}})
		ticks = append(ticks, axisLabel{at.x, when.Format(layout)})
	}
	finest := 0.0
	if trend.Check == "" {
		finest = 1
	}
	// The margins leave room for the first and the last date.
	s, margin := scaleOf(traces, finest), max(60, span.Seconds()/16)
	s.left, s.width = float64(t.first)-margin, span.Seconds()+2*margin
	for _, event := range t.events {
		x := float64(event.At.Unix())
		traces = append(traces, trace{event.Words, eventLines[event.Kind].Class, []point{{x, s.low * s.step}, {x, (s.low + s.steps) * s.step}}})
	}
	drawn := s.draw(strings.TrimSpace(trend.Check+" "+trend.Metric), traces, slices.CompactFunc(ticks, func(a, b axisLabel) bool { return a.Text == b.Text }))
	drawn.Crowded = len(trend.Times) > mostLargeDots
	return drawn
}
