package export

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// These bound the page, however large the fleet.
const (
	mostLaggingDrawn = 100
	mostTrendsDrawn  = 64
)

// plotter draws one kind of measure. Over time, a rack stands for its worst gang or part.
type plotter struct {
	Document
	kind results.Kind
	// runs are the earlier runs and then this one, each as values by rack.
	runs    []map[string]float64
	racks   []string
	classes map[string]string
}

// speedsOf charts the most common gang size of each metric, since others are not comparable with it.
func speedsOf(d Document) []chartRow {
	now := history.ByRack(d.Digest())
	runs := append(slices.Clone(d.Past), now)
	var speeds []chartRow
	for _, series := range now.Series {
		best, others := commonest(&now, series.Kind)
		if best != series.Kind {
			continue
		}
		p := plotter{Document: d, kind: best, classes: map[string]string{}}
		for i := range runs {
			p.runs = append(p.runs, byRack(&runs[i], best))
		}
		p.racks = slices.Sorted(maps.Keys(p.latest()))
		s := chartRow{Title: history.Describe(best), Legend: p.highlight()}
		if others > 0 {
			s.Note = fmt.Sprintf("Gangs of other sizes are not drawn (%d).", others)
		}
		s.Charts = slices.DeleteFunc([]chart{p.againstMedian(), p.overRounds(), p.curves(), p.overTime(runs)}, func(c chart) bool { return c.Title == "" })
		if len(s.Charts) > 0 {
			speeds = append(speeds, s)
		}
	}
	slices.SortStableFunc(speeds, func(a, b chartRow) int { return len(b.Legend) - len(a.Legend) })
	return speeds
}

// commonest finds, among the kinds of one check, metric and model, the one that most racks have, or else that of the largest gang.
// It also counts the values of the other kinds.
func commonest(digest *results.Digest, like results.Kind) (best results.Kind, others int) {
	best = like
	most, total := len(byRack(digest, like)), 0
	for _, rival := range digest.Series {
		if rival.Check != like.Check || rival.Metric != like.Metric || rival.Model != like.Model {
			continue
		}
		racks := len(byRack(digest, rival.Kind))
		total += racks
		if racks > most || racks == most && rival.GangNodes > best.GangNodes {
			best, most = rival.Kind, racks
		}
	}
	return best, total - most
}

func rackOrFleet(rack string) string { return cmp.Or(rack, "fleet") }

func byRack(digest *results.Digest, kind results.Kind) map[string]float64 {
	values := map[string]float64{}
	for key, value := range history.Values(digest) {
		if key.Kind == kind {
			values[rackOrFleet(key.Rack)] = value
		}
	}
	return values
}

func (p *plotter) latest() map[string]float64 { return p.runs[len(p.runs)-1] }

// highlight picks the worst of the racks that failed or are outliers.
func (p *plotter) highlight() []highlight {
	flagged := map[string]bool{}
	for _, m := range p.Measures {
		if p.draws(m.Kind) && !m.Passed {
			flagged[rackOrFleet(m.Rack)] = true
		}
	}
	for _, outlier := range p.Outliers {
		if p.draws(outlier.Kind) {
			flagged[rackOrFleet(outlier.Rack)] = true
		}
	}
	var legend []highlight
	for _, rack := range slices.SortedFunc(maps.Keys(flagged), p.worstFirst) {
		p.classes[rack] = "flagged"
		if len(legend) < mostHighlighted {
			p.classes[rack] = fmt.Sprint("flagged h", len(legend))
			legend = append(legend, highlight{rack, p.classes[rack]})
		}
	}
	return legend
}

// worstFirst orders racks by their values in this run.
func (p *plotter) worstFirst(a, b string) int {
	return cmp.Or(p.compare(p.latest()[a], p.latest()[b]), cmp.Compare(a, b))
}

// compare is negative if the first value is the worse.
func (p *plotter) compare(a, b float64) int {
	if p.kind.LowerIsBetter {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// draws reports whether a kind is the plotter's, or that of its parts.
func (p *plotter) draws(kind results.Kind) bool {
	kind.PartKind = ""
	return kind == p.kind
}

// againstMedian draws the range of each node's values or, where nodes are many, each rack's. Those past the tolerance are dots with names.
func (p *plotter) againstMedian() chart {
	var measures []history.Measure
	var values []float64
	nodes := sets.New[string]()
	for _, m := range p.Measures {
		if p.draws(m.Kind) {
			measures, values = append(measures, m), append(values, m.Value)
			nodes.Insert(m.Node)
		}
	}
	if len(measures) < 2 {
		return chart{}
	}
	column := func(m history.Measure) string {
		if len(nodes) <= crowd && !nodes.Has("") {
			return m.Node
		}
		return rackOrFleet(m.Rack)
	}
	slices.SortStableFunc(measures, func(a, b history.Measure) int {
		return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(column(a), column(b)), p.compare(a.Value, b.Value))
	})
	median, share := history.Median(values), p.kind.Tolerance(p.Tolerance/100)
	var traces, lagging []trace
	var ticks []axisLabel
	for i, group := range text.Stretches(measures, func(a, b history.Measure) bool { return column(a) == column(b) }) {
		at, name := float64(i), column(group[0])
		ticks = append(ticks, axisLabel{at, name})
		for len(group) > 0 && p.kind.Better().Lags(group[0].Value, median, share) {
			m := group[0]
			title := fmt.Sprintf("%s: %g", history.Name(m.Subject, m.GangNodes), history.Round(m.Value))
			lagging, group = append(lagging, trace{title, cmp.Or(p.classes[rackOrFleet(m.Rack)], "flagged"), []point{{at, m.Value}}}), group[1:]
		}
		if len(group) > 0 {
			traces = append(traces, rangeOf(name, at, group[0].Value, group[len(group)-1].Value))
		}
	}
	title := fmt.Sprintf("Each %s against the median of %s (dashed: %g%% %s)", p.noun(measures[0]), report.MeasureOf(p.kind.Metric, false).Range(history.Round(median)), history.Round(100*share), p.kind.WorseSide())
	if len(lagging) > mostLaggingDrawn {
		title += fmt.Sprintf("; of the %d past that, the worst %d", len(lagging), mostLaggingDrawn)
		slices.SortStableFunc(lagging, func(a, b trace) int { return p.compare(a.points[0].y, b.points[0].y) })
		lagging = lagging[:mostLaggingDrawn]
	}
	limit, right := p.kind.Better().Limit(median, share), float64(len(ticks))-0.5
	return draw(title, slices.Concat([]trace{
		{class: "median", points: []point{{-0.5, median}, {right, median}}},
		{class: "limit", points: []point{{-0.5, limit}, {right, limit}}},
	}, traces, lagging), ticks)
}

func rangeOf(name string, at, worst, best float64) trace {
	if worst == best {
		return trace{title: fmt.Sprintf("%s: %g", name, history.Round(worst)), points: []point{{at, worst}}}
	}
	return trace{fmt.Sprintf("%s: %g to %g", name, history.Round(min(worst, best)), history.Round(max(worst, best))), "range", []point{{at, worst}, {at, best}}}
}

func (p *plotter) noun(m history.Measure) string {
	switch {
	case m.PartKind == cause.Host:
		return "part"
	case m.PartKind != "":
		return history.PartName(cause.Part{Kind: m.PartKind})
	case m.GangNodes == 1:
		return p.Noun()
	case m.Node != "":
		return "gang"
	}
	return "rack"
}

// worstGangs finds in each rack the worst gang among those for which a test holds.
func (p *plotter) worstGangs(wanted func(verdict.Finding) bool) map[string]verdict.Finding {
	worst := map[string]verdict.Finding{}
	for _, f := range p.Findings {
		if f.Step != p.kind.Check || p.kind.GangNodes != 0 && len(f.Members()) != p.kind.GangNodes || !wanted(f) {
			continue
		}
		rack := rackOrFleet(f.Rack)
		if old, begun := worst[rack]; !begun || p.compare(f.Metrics[p.kind.Metric], old.Metrics[p.kind.Metric]) < 0 {
			worst[rack] = f
		}
	}
	return worst
}

func (p *plotter) overRounds() chart {
	gangs := p.worstGangs(func(f verdict.Finding) bool { return f.Rounds != nil && len(f.Rounds.Trend) > 1 })
	racks := slices.SortedFunc(maps.Keys(gangs), p.worstFirst)
	var traces []trace
	seconds := 1
	for _, rack := range racks[:min(len(racks), mostTrendsDrawn)] {
		t := trace{title: verdict.Place(gangs[rack].Gang), class: p.classes[rack]}
		for _, moment := range gangs[rack].Rounds.Trend {
			if value, measured := moment.Metrics[p.kind.Metric]; measured {
				t.points, seconds = append(t.points, point{float64(moment.Seconds), value}), max(seconds, moment.Seconds)
			}
		}
		if len(t.points) > 0 {
			traces = append(traces, t)
		}
	}
	if traces == nil {
		return chart{}
	}
	title := "Round by round, the worst of each rack"
	if len(racks) > mostTrendsDrawn {
		title = fmt.Sprintf("Round by round, the worst %d racks", mostTrendsDrawn)
	}
	s := scaleOf(traces, 0)
	s.left, s.width = 0, float64(seconds)
	return s.draw(title, traces, timeTicks(seconds))
}

func (p *plotter) overTime(runs []results.Digest) chart {
	var ticks []axisLabel
	for i, run := range runs {
		if len(p.runs[i]) > 0 {
			ticks = append(ticks, axisLabel{float64(i), run.Started.UTC().Format("Jan 2")})
		}
	}
	if len(ticks) < 2 {
		return chart{}
	}
	var traces []trace
	for _, rack := range p.racks {
		t := trace{title: rack, class: p.classes[rack]}
		for i, values := range p.runs {
			if value, found := values[rack]; found {
				t.points = append(t.points, point{float64(i), value})
			}
		}
		traces = append(traces, t)
	}
	return draw("Each rack over time", traces, ticks)
}

// curves belong to the tool's own speed, and not to the other metrics that a check compares.
func (p *plotter) curves() chart {
	if !formats.IsSpeed(p.kind.Metric) {
		return chart{}
	}
	gangs := p.worstGangs(func(f verdict.Finding) bool { return len(f.Curve) > 1 })
	var traces []trace
	sizes := sets.New[int64]()
	for _, rack := range slices.Sorted(maps.Keys(gangs)) {
		t := trace{title: rack, class: p.classes[rack]}
		for _, at := range gangs[rack].Curve {
			if at.Bytes > 0 {
				t.points = append(t.points, point{math.Log2(float64(at.Bytes)), at.GBps})
				sizes.Insert(at.Bytes)
			}
		}
		traces = append(traces, t)
	}
	if len(sizes) == 0 {
		return chart{}
	}
	var ticks []axisLabel
	for _, size := range sets.List(sizes) {
		ticks = append(ticks, axisLabel{math.Log2(float64(size)), resource.NewQuantity(size, resource.BinarySI).String() + "B"})
	}
	return draw("Bus bandwidth in GB/s against message size", traces, ticks)
}
