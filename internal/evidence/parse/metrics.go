package parse

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	metricLine = "SEATRIAL_METRIC"

	maxOwnMetrics = 32
)

var metricsFormat = Format{Name: "metrics", Open: true}

// metricPair admits only names that a rule can refer to.
var metricPair = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]{0,47})=(\S+)$`)

// ownMetrics reads the numbers that a user's own check reports.
// It demands a closing line because a cut "latency=120" reads as a better "latency=1".
type ownMetrics struct {
	findings
	watch watch
}

func newOwnMetrics(Want) Parser { return &ownMetrics{} }

func (p *ownMetrics) Line(line []byte) {
	for text := range texts(line) {
		if text == closingLine {
			p.Seen, p.Complete = true, true
		} else if pair, ok := strings.CutPrefix(text, metricLine); ok {
			p.Seen, p.Complete = true, false
			p.read(strings.TrimSpace(pair))
		} else if !p.Seen {
			p.watch.read(text)
		}
	}
}

func (p *ownMetrics) read(pair string) {
	m := metricPair.FindStringSubmatch(pair)
	if m == nil {
		p.gap("expected %s name=value, with a name of up to 48 letters, digits and _, but found %q", metricLine, pair)
		return
	}
	name := strings.Clone(m[1])
	value, err := strconv.ParseFloat(m[2], 64)
	old, repeated := p.Metrics[name]
	switch {
	case err != nil || !finite(value):
		p.gap("%s is %q, expected a finite number", name, m[2])
	case name == "nodes":
		p.gap("the metric name nodes is reserved for the size of the gang")
	case repeated && old != value:
		// Whether high or low is bad is unknown, so keeping either could hide the bad one.
		p.gap("%s was reported as both %v and %v", name, old, value)
	case !repeated && len(p.Metrics) == maxOwnMetrics:
		p.gap("more than %d metrics were reported", maxOwnMetrics)
	default:
		p.metric(name, value)
	}
}

func (p *ownMetrics) Finish() Evidence {
	if len(p.Metrics) == 0 && len(p.Causes) == 0 {
		p.gap("the log has no %s name=value line", metricLine)
	}
	if p.Seen && !p.Complete {
		p.gap("no %s line follows the last metric, so the log may be cut short", closingLine)
	}
	// A check that reports is its own judge, and may well print the errors that it looks for.
	if !p.Seen {
		p.watch.explain(&p.findings)
	}
	return p.Evidence
}
