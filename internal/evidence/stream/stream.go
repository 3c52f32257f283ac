// Package stream reads memory bandwidth, as the check host-memory and the STREAM benchmark print it.
package stream

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricTriad   = "memoryTriadGBps"
	metricSockets = "sockets"
	socketPrefix  = "SEATRIAL_TRIAD "
)

// Format declares the parser.
var Format = evidence.Format{Name: "stream", New: newParser, Cite: cite, OfOneNode: true, IgnoresNICs: true, MeasuresHost: true, Metrics: []evidence.Metric{
	{Name: metricTriad, Label: "Memory bandwidth", Unit: "GB/s", Description: "The triad's bandwidth on the slowest socket, or in STREAM's slowest run", Speed: true, Compared: true},
	{Name: metricSockets, Label: "CPU sockets", Description: "CPU sockets that were measured. STREAM itself does not tell"},
}}

// Socket is the result of one CPU socket.
type Socket struct {
	// Index counts from 0, up to Of.
	Index, Of, Threads int
	GBps               float64
	// Wrong counts the array elements that did not validate.
	Wrong int64
}

// String gives the line that the parser reads.
func (s Socket) String() string {
	return fmt.Sprintf("%ssocket=%d sockets=%d threads=%d GBps=%.3f wrong=%d", socketPrefix, s.Index, s.Of, s.Threads, s.GBps, s.Wrong)
}

var socketLine = regexp.MustCompile(`^socket=(\d{1,2}) sockets=(\d{1,2}) threads=\d+ GBps=(\S+) wrong=(\d{1,18})$`)

type parser struct {
	evidence.Findings
	watch   evidence.Watch
	sockets int
}

func newParser(evidence.Want) evidence.Parser { return &parser{} }

func (p *parser) Line(line []byte) {
	for text := range evidence.Texts(line) {
		if rest, found := strings.CutPrefix(text, socketPrefix); found {
			p.Seen, p.Complete = true, false
			p.readSocket(rest)
		} else if rest, found := strings.CutPrefix(text, "Triad:"); found {
			p.Seen, p.Complete = true, false
			p.readTriad(rest)
		} else {
			p.readOther(text)
		}
	}
}

func (p *parser) readOther(text string) {
	switch {
	case strings.HasPrefix(text, "STREAM version"):
		p.Seen, p.Complete = true, false
	case strings.HasPrefix(text, "Failed Validation"):
		p.Seen, p.Complete = true, true
		p.Found(cause.New(cause.MemoryFault, "STREAM's results are wrong: %s", text).At(cause.Part{Kind: cause.Host}))
	case strings.HasPrefix(text, "Solution Validates"), text == evidence.ClosingLine && p.sockets > 0:
		p.Complete = p.Seen
	default:
		p.watch.Read(text)
	}
}

func (p *parser) readSocket(text string) {
	m := socketLine.FindStringSubmatch(text)
	if m == nil {
		p.Gap("a socket's result cannot be read: %s", text)
		return
	}
	part := cause.Part{Kind: cause.Host, ID: "socket " + m[1]}
	p.sockets = max(p.sockets, evidence.Integer(m[2]), 1)
	if wrong := evidence.Integer(m[4]); wrong > 0 {
		p.Found(cause.New(cause.MemoryFault, "the triad on %s left wrong values in memory: %d", part.ID, wrong).At(part))
	}
	gbps, ok := evidence.Measurement(m[3])
	if !ok || gbps == 0 {
		p.Gap("the bandwidth of %s is %q", part.ID, m[3])
		return
	}
	p.Lowest(metricTriad, gbps)
	p.OfPart(part, metricTriad, gbps)
}

func (p *parser) readTriad(row string) {
	// The rate in MB/s, then the mean, least and greatest time.
	if cells := strings.Fields(row); len(cells) == 4 {
		if mbps, ok := evidence.Measurement(cells[0]); ok && mbps > 0 {
			p.Lowest(metricTriad, mbps/1000)
			return
		}
	}
	p.Gap("STREAM's Triad row cannot be read: %s", row)
}

func (p *parser) Finish() evidence.Evidence {
	if p.sockets > 0 {
		p.Metric(metricSockets, float64(len(p.Parts)))
	}
	switch _, measured := p.Metrics[metricTriad]; {
	case !measured:
		p.Gap("the log has no bandwidth of the triad")
	case len(p.Parts) < p.sockets:
		p.Gap("%d of %d sockets were measured", len(p.Parts), p.sockets)
	case !p.Complete:
		p.Gap("neither Solution Validates nor %s follows the last result, so the log may be cut short", evidence.ClosingLine)
	}
	p.watch.Explain(&p.Findings)
	return p.Evidence
}
