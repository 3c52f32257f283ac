// Package mlxlink reads what mlxlink, or mstlink, says of a port and its transceiver.
package mlxlink

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
)

const (
	metricPorts       = "ports"
	metricEffective   = "maxEffectiveBER"
	metricRaw         = "maxRawBER"
	metricRx          = "minRxPowerDBm"
	metricTx          = "minTxPowerDBm"
	metricTemperature = "maxModuleTemp"

	headingPrefix = "SEATRIAL_LINK "
	maxPorts      = 64
)

// Format declares the parser.
var Format = evidence.Format{Name: "mlxlink", New: newParser, Cite: cite, OfOneNode: true, IgnoresNICs: true, Metrics: []evidence.Metric{
	{Name: metricPorts, Label: "Ports", Description: "Ports that were read"},
	{Name: metricEffective, Label: "Effective bit error rate", Description: "The highest bit error rate after error correction"},
	{Name: metricRaw, Label: "Raw bit error rate", Description: "The highest bit error rate before it"},
	{Name: metricRx, Label: "Weakest light received", Unit: "dBm", Description: "The weakest light that a lane receives, in dBm"},
	{Name: metricTx, Label: "Weakest light sent", Unit: "dBm", Description: "The weakest light that a lane sends, in dBm"},
	{Name: metricTemperature, Label: "Hottest transceiver", Unit: "°C", Description: "The hottest transceiver, in °C"},
}}

// Heading is the line that names the port of the next report, which mlxlink itself does not.
func Heading(link rdma.Link) string {
	if link.Spare {
		return headingPrefix + link.Device + " " + link.Address + " spare"
	}
	return headingPrefix + link.Device + " " + link.Address
}

// heading also matches the line that a shell loop over the ports commonly prints, such as == 0000:03:00.0.
var heading = regexp.MustCompile(`^` + headingPrefix + `(\S{1,64}) (\S{1,32})( spare)?$|^[=#]+ *(?:(mlx5_\w{1,16})|([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d)) *[=#]*$`)

type parser struct {
	evidence.Findings
	watch     evidence.Watch
	documents evidence.JSONCollector
	text      textReport
	// part is the port of the next report, and awaited means that a heading has promised one.
	part    cause.Part
	awaited bool
	// listed means that the log is the check's, which asks for every section and ends with a closing line.
	listed bool
	ports  int
}

func newParser(evidence.Want) evidence.Parser {
	return &parser{documents: evidence.JSONCollector{Marker: `"status"`}, part: cause.Part{Kind: cause.NIC}}
}

func (p *parser) Line(line []byte) {
	for text := range evidence.Texts(line) {
		// A report that was cut must not swallow the next port's.
		if m := heading.FindStringSubmatch(text); m != nil {
			p.startPort(m)
			continue
		}
		switch document, isJSON := p.documents.Read(text); {
		case document != nil:
			p.readJSON(document)
		case isJSON:
		case text == evidence.ClosingLine && p.listed:
			p.Complete = true
		case strings.HasPrefix(text, "-E- "):
			p.refused(strings.TrimPrefix(text, "-E- "))
		default:
			if text == operational {
				p.endText()
			}
			if !p.text.read(text) {
				p.watch.Read(text)
			}
		}
	}
}

func (p *parser) startPort(m []string) {
	p.endPort()
	p.part = cause.Part{Kind: cause.NIC, ID: evidence.Clip(m[1]+m[4], 64), Address: evidence.Clip(m[2]+m[5], 32)}
	if m[1] != "" {
		p.Seen, p.listed, p.Complete = true, true, false
	}
	if p.awaited = m[3] == ""; !p.awaited {
		p.Note("%s is down and is no rail, so it was not read", p.name())
	}
}

func (p *parser) endPort() {
	p.endText()
	p.documents.Judge(&p.Findings)
	p.documents = evidence.JSONCollector{Marker: p.documents.Marker}
	if p.awaited {
		p.Gap("mlxlink gave no report of %s", p.name())
	}
}

func (p *parser) endText() {
	if p.text.fields != nil {
		p.judge(p.text.fields)
	}
	p.text = textReport{}
}

func (p *parser) readJSON(document []byte) {
	switch r, err := decode(document); {
	case err != nil:
		p.Seen = true
		p.Gap("mlxlink's report cannot be read: %v", err)
	case r.Status.Code == nil: // some other program's
	case *r.Status.Code != 0:
		p.refused(r.Status.Message)
	default:
		p.judge(r.fields())
	}
}

func (p *parser) refused(message string) {
	p.Seen, p.awaited = true, false
	p.Fail(cause.CannotApply, "mlxlink could not read %s: %s; it needs root, a privileged container and a physical function", p.name(), evidence.Clip(message, 90))
}

func (p *parser) Finish() evidence.Evidence {
	p.endPort()
	switch {
	case p.ports > 0:
		p.Metric(metricPorts, float64(p.ports))
	case len(p.Causes) == 0:
		p.Gap("the log has no report of mlxlink; run it with -m -c --json")
	}
	if !p.listed {
		p.Complete = p.Seen && !p.Causes.Has(cause.EvidenceMissing)
	} else if !p.Complete {
		p.Gap("no %s line follows the last port, so the log may be cut short", evidence.ClosingLine)
	}
	p.watch.Explain(&p.Findings)
	return p.Evidence
}
