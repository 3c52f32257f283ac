package perftest

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

var (
	banner = regexp.MustCompile(`^(?:RDMA_\w+|Send|Atomic \w+)\b.* (?:BW|Latency) Test$`)
	// heading matches one column's name, which may have spaces in it.
	heading = regexp.MustCompile(`#\w+|[^\s#][^\[#]*\[[^\]]+\]|tps average`)
)

// gbpsIn is what one of each bandwidth column's units is in Gb/s. What older releases call MB is MiB.
var gbpsIn = map[string]float64{"BW average[Gb/sec]": 1, "BW average[MiB/sec]": 8 << 20 / 1e9, "BW average[MB/sec]": 8 << 20 / 1e9}

// tables reads perftest's own output. A server's and a client's may be in one file, and interleaved.
type tables struct {
	columns []string
	// judged is the row that counts in the table being read.
	judged []float64
	// open means that a test has begun, and no rule has yet been drawn under its results.
	open          bool
	bidirectional bool
}

// read reports whether text is part of a test's banner or table.
func (t *tables) read(text string, f *evidence.Findings) bool {
	switch {
	case banner.MatchString(text):
		t.record(f)
		f.Seen, t.open, t.columns, t.bidirectional = true, true, nil, strings.Contains(text, "Bidirectional")
	case strings.HasPrefix(text, "#bytes"):
		t.record(f)
		f.Seen, t.open, t.columns = true, true, heading.FindAllString(text, 16)
	case strings.HasPrefix(text, "----------"):
		t.open = t.open && t.judged == nil
		t.record(f)
	case t.columns != nil && evidence.StartsWithDigit(text):
		return t.readRow(text, f)
	default:
		return false
	}
	return true
}

func (t *tables) readRow(text string, f *evidence.Findings) bool {
	fields := strings.Fields(text)
	if len(fields) < 2 || strings.Trim(fields[0]+fields[1], "0123456789") != "" {
		return false
	}
	row := make([]float64, len(fields))
	for i, field := range fields {
		var ok bool
		if row[i], ok = evidence.Measurement(field); !ok || len(row) < len(t.columns) {
			f.Gap("a row of the table could not be read: %s", text)
			return true
		}
	}
	t.open = true
	switch at, _ := t.bandwidthColumn(); {
	case t.judged == nil:
		t.judged = row
	case at < 0 && row[0] < t.judged[0]:
		t.judged = row
	// With --run_infinitely one size has many rows.
	case at >= 0 && (row[0] > t.judged[0] || row[0] == t.judged[0] && row[at] < t.judged[at]):
		t.judged = row
	}
	return true
}

func (t *tables) bandwidthColumn() (at int, unit float64) {
	for i, name := range t.columns {
		if unit, known := gbpsIn[name]; known {
			return i, unit
		}
	}
	return -1, 0
}

// record keeps the worst of a log's tables.
func (t *tables) record(f *evidence.Findings) {
	row := t.judged
	if t.judged = nil; row == nil {
		return
	}
	if at, unit := t.bandwidthColumn(); at >= 0 {
		if t.bidirectional {
			unit /= 2
			f.Note("the test is bidirectional, so %s is half of the sum that it prints", MetricGbps)
		}
		if row[at] == 0 {
			f.Gap("the average bandwidth at %.0f bytes is 0", row[0])
		}
		f.Lowest(MetricGbps, math.Round(100*row[at]*unit)/100)
		f.Lowest(evidence.MetricMessageBytes, row[0])
		return
	}
	if !slices.Contains(t.columns, "t_avg[usec]") {
		f.Gap("a table has neither an average bandwidth nor an average latency")
		return
	}
	for metric, column := range map[string]string{metricLatency: "t_avg[usec]", metricTail: "99% percentile[usec]"} {
		if at := slices.Index(t.columns, column); at >= 0 {
			f.Metric(metric, max(f.Metrics[metric], row[at]))
		}
	}
	if _, measured := f.Metrics[MetricGbps]; !measured {
		f.Lowest(evidence.MetricMessageBytes, row[0])
	}
}

func (t *tables) finish(f *evidence.Findings) {
	t.record(f)
	f.Complete = f.Seen && !t.open
	switch {
	case len(f.Metrics) == 0:
		f.Gap("the log has no table of perftest's results")
	case t.open:
		f.Gap("no line of dashes follows the last test's results, so the log is cut short")
	}
}
