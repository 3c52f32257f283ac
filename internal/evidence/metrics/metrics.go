// Package metrics reads the numbers that a user's own check reports.
package metrics

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricLine = "SEATRIAL_METRIC"

	maxOwnMetrics = 32
)

// Format declares the parser.
var Format = evidence.Format{Name: "metrics", New: newOwnMetrics, Cite: cite, Open: true, SpeedSuffix: "GBps"}

// namePattern admits only names that a rule can refer to.
const namePattern = `[A-Za-z_][A-Za-z0-9_]{0,47}`

var (
	metricName = regexp.MustCompile(`^` + namePattern + `$`)
	metricPair = regexp.MustCompile(`^(` + namePattern + `)=(\S+)(?:\s+(gpu|nic|disk)=([\w.:/-]{1,48}))?$`)
)

// IsName reports whether a check can report a metric of that name.
func IsName(name string) bool { return metricName.MatchString(name) && name != "nodes" }

// ownMetrics reads the numbers that a user's own check reports.
// It demands a closing line because a cut "latency=120" reads as a better "latency=1".
type ownMetrics struct {
	evidence.Findings
	watch          evidence.Watch
	higherIsBetter map[string]bool
}

func newOwnMetrics(want evidence.Want) evidence.Parser {
	return &ownMetrics{higherIsBetter: want.HigherIsBetter}
}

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
		p.Gap("expected %s name=value, with a name of up to 48 letters, digits and _, then at most one of gpu=ID, nic=ID and disk=ID, but found %q", metricLine, pair)
		return
	}
	name := strings.Clone(m[1])
	value, err := strconv.ParseFloat(m[2], 64)
	old, repeated := p.Metrics[name]
	switch {
	case err != nil || !evidence.Finite(value):
		p.Gap("%s is %q, expected a finite number", name, m[2])
	case !IsName(name):
		p.Gap("the metric name nodes is reserved for the size of the gang")
	case m[3] != "":
		p.readPart(cause.Part{Kind: cause.PartKind(strings.Clone(m[3])), ID: strings.Clone(m[4])}, name, value)
	case repeated && old != value:
		// Whether high or low is bad is unknown, so keeping either could hide the bad one.
		p.Gap("%s was reported as both %v and %v", name, old, value)
	case !repeated && len(p.Metrics) == maxOwnMetrics:
		p.Gap("more than %d metrics were reported", maxOwnMetrics)
	default:
		p.Metric(name, value)
	}
}

func (p *ownMetrics) readPart(part cause.Part, name string, value float64) {
	at := slices.IndexFunc(p.Parts, func(old evidence.PartValue) bool { return old.Metric == name && old.Part == part })
	if at < 0 {
		p.OfPart(part, name, value)
	} else if old := p.Parts[at].Value; old != value {
		p.Gap("%s of %s was reported as both %v and %v", name, part, old, value)
	}
}

// takeWorstParts makes each metric that has parts the worst of them.
func (p *ownMetrics) takeWorstParts() {
	whole := maps.Clone(p.Metrics)
	for _, part := range p.Parts {
		name := part.Metric
		_, alsoWhole := whole[name]
		higher, declared := p.higherIsBetter[name]
		switch worst, begun := p.Metrics[name]; {
		case alsoWhole:
			p.Gap("%s was reported both with and without a part; give the total another name", name)
		case !declared:
			p.Note("%s has a value for each part, so expect can use it only once compare says whether higher or lower is better", name)
		case !begun || higher == (part.Value < worst):
			p.Metric(name, part.Value)
		}
	}
}

func (p *ownMetrics) Finish() evidence.Evidence {
	p.takeWorstParts()
	if len(p.Metrics)+len(p.Parts) == 0 && len(p.Causes) == 0 {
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
