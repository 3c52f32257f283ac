package metrics

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func cite(q *evidence.Quotation) {
	for i, text := range q.Texts {
		pair, isMetric := strings.CutPrefix(text, metricLine)
		if !isMetric {
			continue
		}
		var alone ownMetrics
		alone.read(strings.TrimSpace(pair))
		switch m := metricPair.FindStringSubmatch(strings.TrimSpace(pair)); {
		case alone.Causes != nil:
			q.Cite(i)
		case !q.Missed(m[1]):
		case q.Concerns(cause.PartKind(m[3]), m[4]):
			q.Cite(i)
		default:
			q.Show(i)
		}
	}
}
