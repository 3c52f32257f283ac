// Package metrics reads the numbers that a user's own check reports.
package metrics

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

const (
	metricLine = "SEATRIAL_METRIC"

	maxOwnMetrics = 32
)

// Format declares the parser.
var Format = evidence.Format{Name: "metrics", New: newOwnMetrics, Open: true, SpeedSuffix: "GBps"}

// metricPair admits only names that a rule can refer to.
var metricPair = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]{0,47})=(\S+)$`)

// ownMetrics reads the numbers that a user's own check reports.
// It demands a closing line because a cut "latency=120" reads as a better "latency=1".
type ownMetrics struct {
	evidence.Findings
	watch evidence.Watch
}

func newOwnMetrics(evidence.Want) evidence.Parser { return &ownMetrics{} }

func (p *ownMetrics) Line(line []byte) {
	for text := range evidence.Texts(line) {
		if text == evidence.ClosingLine {
			p.Seen, p.Complete = true, true
		} else if pair, ok := strings.CutPrefix(text, metricLine); ok {
			p.Seen, p.Complete = true, false
			p.read(strings.TrimSpace(pair))
		} else if !p.Seen {
			p.watch.Read(text)
		}
	}
}

func (p *ownMetrics) read(pair string) {
	m := metricPair.FindStringSubmatch(pair)
	if m == nil {
		p.Gap("expected %s name=value, with a name of up to 48 letters, digits and _, but found %q", metricLine, pair)
		return
	}
	name := strings.Clone(m[1])
	value, err := strconv.ParseFloat(m[2], 64)
	old, repeated := p.Metrics[name]
	switch {
	case err != nil || !evidence.Finite(value):
		p.Gap("%s is %q, expected a finite number", name, m[2])
	case name == "nodes":
		p.Gap("the metric name nodes is reserved for the size of the gang")
	case repeated && old != value:
		// Whether high or low is bad is unknown, so keeping either could hide the bad one.
		p.Gap("%s was reported as both %v and %v", name, old, value)
	case !repeated && len(p.Metrics) == maxOwnMetrics:
		p.Gap("more than %d metrics were reported", maxOwnMetrics)
	default:
		p.Metric(name, value)
	}
}

func (p *ownMetrics) Finish() evidence.Evidence {
	if len(p.Metrics) == 0 && len(p.Causes) == 0 {
		p.Gap("the log has no %s name=value line", metricLine)
	}
	if p.Seen && !p.Complete {
		p.Gap("no %s line follows the last metric, so the log may be cut short", evidence.ClosingLine)
	}
	// A check that reports is its own judge, and may well print the errors that it looks for.
	if !p.Seen {
		p.watch.Explain(&p.Findings)
	}
	return p.Evidence
}
