package record

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/plan"
)

// A trend keeps its latest points as they are, and of the others the worst of each period, for a year.
const (
	recentPoints = 14
	olderPoints  = 26
	period       = int64(14 * 24 * 3600)
)

// The lifetime counts of a tray's GPUs together, as a Trend names them.
const (
	LifetimeUncorrectedECC = "lifetimeUncorrectedEcc"
	LifetimeCorrectedECC   = "lifetimeCorrectedEcc"
	LifetimeRemappedRows   = "lifetimeRemappedRows"
)

// Trend is a value over time, with one point for each run, the oldest first.
// A speed is that of the tray's worst part or, if its check measures no parts, of its gang.
// A counter has no Recipe or Check, and begins with the first run in which it is not zero.
// It is a lifetime count, or one of the witness's metrics over the run's checks of the tray alone.
type Trend struct {
	Recipe string      `json:"recipe,omitempty"`
	Check  string      `json:"check,omitempty"`
	Metric string      `json:"metric"`
	Better plan.Better `json:"better"`
	// Times are Unix seconds, and Values has an entry for each.
	Times  []int64   `json:"times"`
	Values []float64 `json:"values"`
}

// plot adds a point to the trend that is like another.
func (p *Past) plot(like Trend, when time.Time, value float64) {
	at := slices.IndexFunc(p.Trends, func(t Trend) bool {
		return t.Recipe == like.Recipe && t.Check == like.Check && t.Metric == like.Metric
	})
	if at < 0 {
		if like.Check == "" && value == 0 {
			return
		}
		at, p.Trends = len(p.Trends), append(p.Trends, like)
	}
	p.Trends[at].add(when.Unix(), value)
	if len(p.Trends) > mostTrends {
		stalest := 0
		for i, t := range p.Trends {
			if slices.Max(t.Times) < slices.Max(p.Trends[stalest].Times) {
				stalest = i
			}
		}
		p.Trends = slices.Delete(p.Trends, stalest, stalest+1)
	}
}

func (t *Trend) add(when int64, value float64) {
	if at, found := slices.BinarySearch(t.Times, when); found {
		t.Values[at] = t.Better.Worse(t.Values[at], value)
	} else {
		t.Times, t.Values = slices.Insert(t.Times, at, when), slices.Insert(t.Values, at, value)
	}
	for i := len(t.Times) - recentPoints - 1; i > 0; i-- {
		if t.Times[i]/period == t.Times[i-1]/period {
			better := i
			if t.Better.Worse(t.Values[i-1], t.Values[i]) != t.Values[i-1] {
				better = i - 1
			}
			t.Times, t.Values = slices.Delete(t.Times, better, better+1), slices.Delete(t.Values, better, better+1)
		}
	}
	t.Times, t.Values = latest(t.Times, recentPoints+olderPoints), latest(t.Values, recentPoints+olderPoints)
}
