package export

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
)

// plotter draws one kind of measure, with a rack standing for its slowest gang.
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
		s.Charts = slices.DeleteFunc([]chart{p.againstFleet(), p.curves(), p.overTime(runs)}, func(c chart) bool { return c.Title == "" })
		if len(s.Charts) > 0 {
			speeds = append(speeds, s)
		}
	}
	slices.SortStableFunc(speeds, func(a, b chartRow) int { return len(b.Legend) - len(a.Legend) })
	return speeds
}

// commonest finds, among the kinds of one check and metric, the one that most racks have, or else that of the largest gang.
// It also counts the values of the other kinds.
func commonest(digest *results.Digest, like results.Kind) (best results.Kind, others int) {
	best = like
	most, total := len(byRack(digest, like)), 0
	for _, rival := range digest.Series {
		if rival.Check != like.Check || rival.Metric != like.Metric {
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

// highlight picks the slowest of the racks that failed or are outliers.
func (p *plotter) highlight() []highlight {
	flagged := map[string]bool{}
	for _, m := range p.Measures {
		if m.Kind == p.kind && !m.Passed {
			flagged[rackOrFleet(m.Rack)] = true
		}
	}
	for _, outlier := range p.Outliers {
		if outlier.Kind == p.kind {
			flagged[rackOrFleet(outlier.Rack)] = true
		}
	}
	var legend []highlight
	for _, rack := range slices.SortedFunc(maps.Keys(flagged), func(a, b string) int { return cmp.Or(cmp.Compare(p.latest()[a], p.latest()[b]), cmp.Compare(a, b)) }) {
		p.classes[rack] = "flagged"
		if len(legend) < mostHighlighted {
			p.classes[rack] = fmt.Sprint("flagged h", len(legend))
			legend = append(legend, highlight{rack, p.classes[rack]})
		}
	}
	return legend
}

func (p *plotter) againstFleet() chart {
	if len(p.racks) < 2 {
		return chart{}
	}
	median := history.Median(slices.Collect(maps.Values(p.latest())))
	limit, right := median*(1-p.Tolerance/100), float64(len(p.racks))-0.5
	traces := []trace{
		{class: "median", points: []point{{-0.5, median}, {right, median}}},
		{class: "limit", points: []point{{-0.5, limit}, {right, limit}}},
	}
	var ticks []axisLabel
	for i, rack := range p.racks {
		value := p.latest()[rack]
		traces = append(traces, trace{fmt.Sprintf("%s: %g", rack, value), p.classes[rack], []point{{float64(i), value}}})
		ticks = append(ticks, axisLabel{float64(i), rack})
	}
	return draw(fmt.Sprintf("Each rack against the median of %g (dashed: %g%% below)", history.Round(median), p.Tolerance), traces, ticks)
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

func (p *plotter) curves() chart {
	slowest, curves := map[string]float64{}, map[string][]evidence.Point{}
	for _, f := range p.Findings {
		rack, value := rackOrFleet(f.Rack), f.Metrics[p.kind.Metric]
		if f.Step == p.kind.Check && len(f.Nodes) == p.kind.GangNodes && len(f.Curve) > 1 && (curves[rack] == nil || value < slowest[rack]) {
			slowest[rack], curves[rack] = value, f.Curve
		}
	}
	var traces []trace
	sizes := sets.New[int64]()
	for _, rack := range slices.Sorted(maps.Keys(curves)) {
		t := trace{title: rack, class: p.classes[rack]}
		for _, at := range curves[rack] {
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
