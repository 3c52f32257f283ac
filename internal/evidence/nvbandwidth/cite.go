package nvbandwidth

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// slowestRow is where a metric's smallest cell is, and the lines that say which test it is of.
type slowestRow struct {
	line    int
	heading []int
	gbps    float64
}

// slowestRows is indexed by metric.
type slowestRows map[string]slowestRow

func (s slowestRows) take(test string, cells []string, line int, heading []int) {
	metrics := []string{metricMinBandwidth}
	for path, metric := range nvbandwidthPaths {
		if strings.Contains(test, path) {
			metrics = append(metrics, metric)
		}
	}
	for _, cell := range cells {
		gbps, _ := evidence.Measurement(cell)
		for _, metric := range metrics {
			if old, begun := s[metric]; gbps > 0 && (!begun || gbps < old.gbps) {
				s[metric] = slowestRow{line, heading, gbps}
			}
		}
	}
}

func cite(q *evidence.Quotation) {
	slowest := slowestRows{}
	citeText(q, slowest)
	citeJSON(q, slowest)
	for _, metric := range slices.Sorted(maps.Keys(slowest)) {
		if row := slowest[metric]; q.Missed(metric) {
			q.Cite(row.line, row.heading...)
		}
	}
}

func citeText(q *evidence.Quotation, slowest slowestRows) {
	var matrix *bandwidthMatrix
	var heading []int
	test, running, seen := "", -1, false
	for i, text := range q.Texts {
		if m := nvbandwidthRunning.FindStringSubmatch(text); m != nil {
			test, running, matrix, seen = m[1], i, nil, true
			continue
		}
		switch {
		case !seen:
			seen = strings.HasPrefix(text, "nvbandwidth Version:")
		case strings.HasSuffix(text, "(GB/s)") || strings.HasSuffix(text, "(ns)"):
			matrix, heading = newBandwidthMatrix(text), []int{running, i}
		case strings.HasPrefix(text, "SUM "):
			matrix = nil
		case nvbandwidthError.MatchString(text), q.Has(cause.TestSkipped) && strings.HasPrefix(text, "Waiv"):
			q.Cite(i, running)
		case q.Has(cause.WrongGPUCount) && nvbandwidthDevice.MatchString(text):
			q.Show(i)
		case matrix == nil || !evidence.StartsWithDigit(text) || strings.ContainsAny(strings.Fields(text)[0], ":/"):
		case matrix.columns == 0:
			matrix.columns, heading = len(strings.Fields(text)), append(heading, i)
		default:
			cells, flawed := strings.Fields(text)[1:], matrix.gap != "" || matrix.ragged
			if matrix.addRow(cells); !flawed && (matrix.gap != "" || matrix.ragged) {
				q.Cite(i, heading...)
			}
			if !matrix.latency {
				slowest.take(test, cells, i, heading)
			}
		}
	}
}

func citeJSON(q *evidence.Quotation, slowest slowestRows) {
	fields := q.Fields
	if !slices.ContainsFunc(fields, func(f evidence.Field) bool { return f.Name == "nvbandwidth" }) {
		return
	}
	headings := map[int][]int{}
	for i, f := range fields {
		switch {
		case f.Value == "":
		case f.Name == "error", f.Name == "status" && f.Value != "Passed":
			q.CiteField(i, "name")
		case f.Name == "bandwidth_matrix":
			if _, known := headings[f.Object]; !known {
				headings[f.Object] = append(q.Around(i, "name"), q.Around(i, "bandwidth_description")...)
			}
			if heading := headings[f.Object]; len(heading) == 2 && !newBandwidthMatrix(fields[heading[1]].Value).latency {
				slowest.take(fields[heading[0]].Value, []string{f.Value}, i, heading)
			}
		}
	}
}
