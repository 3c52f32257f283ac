package gpustate

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

// The metrics that the inventory gives too.
const (
	MetricUncorrectedECC = "uncorrectedECCErrors"
	MetricPowerLimit     = "minPowerLimitWatts"
)

const (
	metricLifetimeECC = "lifetimeUncorrectedECCErrors"
	metricRows        = "remappedRows"
	metricMargin      = "tempMargin"
)

// Format declares the parser of one saved reading, in which no increase can be known.
var Format = evidence.Format{
	Name: "gpu-state", New: func(want evidence.Want) evidence.Parser { return &parser{want: want} }, OfOneNode: true, IgnoresNICs: true, Cite: cite,
	Metrics: []evidence.Metric{
		{Name: evidence.MetricGPUs, Label: "GPUs", Description: "GPUs listed"},
		{Name: MetricUncorrectedECC, Label: "Uncorrected ECC errors", Description: "Uncorrected ECC errors since the driver loaded, over all GPUs"},
		{Name: metricLifetimeECC, Label: "Uncorrected ECC errors, lifetime", Description: "Uncorrected ECC errors in the GPUs' lives"},
		{Name: metricRows, Label: "Remapped rows", Description: "Rows of memory that have been remapped, over all GPUs"},
		{Name: metricMargin, Label: "Temperature margin", Unit: "°C", Description: "How far the hottest GPU is below its temperature limit, in °C"},
		{Name: MetricPowerLimit, Label: "Power limit", Unit: "W", Description: "The lowest enforced power limit, in watts"},
	},
}

type parser struct {
	evidence.Findings
	want     evidence.Want
	watch    evidence.Watch
	document document
}

func (p *parser) Line(line []byte) {
	// XML that was joined into one line comes in pieces, which may end anywhere.
	if len(line) == text.MaxLine {
		p.document.add(string(line))
		return
	}
	for content := range evidence.Texts(line) {
		if p.document.add(content); p.document.roots == 0 {
			p.watch.Read(content)
		}
	}
	p.document.endLine()
}

func (p *parser) Finish() evidence.Evidence {
	p.Evidence = p.document.complaints.Evidence
	p.Seen = p.document.roots > 0 || len(p.Causes) > 0
	r, err := p.document.decode()
	if err != nil {
		if p.document.roots > 0 || len(p.Causes) == 0 {
			p.Gap("%s", err)
		}
		if !p.Seen {
			p.watch.Explain(&p.Findings)
		}
		return p.Evidence
	}
	p.Complete = true
	mig := false
	for _, g := range r.GPUs {
		for _, f := range g.faults() {
			p.Found(f.of(g.identity()))
		}
		p.measure(g)
		mig = mig || g.MIG.text == "Enabled"
	}
	needed, others := r.lacking()
	switch {
	case len(needed) > 0 && mig:
		p.Fail(cause.GPUUntestable, "MIG is on, which hides the memory's health; turn it off for the test")
	case len(needed) > 0:
		p.Gap("not reported for every GPU: %s", strings.Join(needed, ", "))
	}
	for _, note := range r.notes() {
		p.Note("%s", note)
	}
	if len(others) > 0 {
		p.Note("%s", notJudged(others))
	}
	p.judgeCount(len(r.GPUs), r.Attached)
	p.describe(r)
	return p.Evidence
}

func (p *parser) measure(g gpu) {
	add := func(name string, n number) {
		if n.known() {
			p.Metric(name, p.Metrics[name]+n.value)
		}
	}
	add(MetricUncorrectedECC, g.Volatile.uncorrected())
	add(metricLifetimeECC, g.Aggregate.uncorrected())
	add(metricRows, sum(g.Rows.Corrected, g.Rows.Uncorrected))
	if margin := g.margin(); margin.known() {
		p.Lowest(metricMargin, margin.value)
	}
	if g.PowerLimit.known() {
		p.Lowest(MetricPowerLimit, g.PowerLimit.value)
	}
}

func (p *parser) judgeCount(listed int, attached number) {
	p.Metric(evidence.MetricGPUs, float64(listed))
	switch expected := p.want.GPUsPerNode; {
	case listed == 0:
		p.Fail(cause.GPUUnresponsive, "nvidia-smi lists no GPU")
	case float64(listed) < attached.value:
		p.Gap("the XML has %d of the %s attached GPUs; run nvidia-smi -q -x without -i", listed, attached)
	case listed < expected:
		p.Fail(cause.GPUMissing, "%d GPUs are listed, expected %d", listed, expected)
	case listed > expected && expected > 0:
		p.Fail(cause.GPUUntestable, "%d GPUs are listed, expected %d", listed, expected)
	}
}

func (p *parser) describe(r report) {
	tray := r.tray()
	var names, serials, vbioses []string
	for _, g := range tray.GPUs {
		names, serials, vbioses = append(names, g.Name), append(serials, g.Serial), append(vbioses, g.VBIOS)
	}
	joined := func(values []string) string {
		return strings.Join(slices.DeleteFunc(values, evidence.Unavailable), ",")
	}
	version := func(fact, value, expected string) {
		if p.Fact(fact, value); expected != "" && !strings.EqualFold(value, expected) {
			p.Fail(cause.VersionMismatch, "%s is %q, expected %q", fact, value, expected)
		}
	}
	p.Fact("rackSerial", tray.RackSerial)
	p.Fact("slot", tray.Slot)
	p.Fact("trayIndex", tray.Index)
	p.Fact(evidence.FactGPUName, joined(text.Distinct(names)))
	p.Fact(evidence.FactGPUSerials, joined(serials))
	version(evidence.FactDriverVersion, tray.Driver, p.want.DriverVersion)
	version("vbiosVersion", joined(text.Distinct(vbioses)), p.want.VBIOSVersion)
}
