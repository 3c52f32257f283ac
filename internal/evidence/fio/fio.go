// Package fio reads the JSON report of fio, the disk benchmark.
package fio

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	// Scratch is the folder in which the check disk makes its file.
	Scratch = "/scratch"
	// VerifyJob names the job that checks the data. Its speed is that of the checksums, and is left out.
	VerifyJob = "seatrial-verify"

	headingPrefix = "SEATRIAL_DISK "
	modelKey      = " model="

	// scatter allows for an SSD's garbage collection, and for the CPU on which small blocks depend. It is an estimate.
	scatter = 0.15
)

// Heading is the line that names the disk of the next report.
func Heading(name, serial, model string) string {
	return headingPrefix + name + " " + serial + modelKey + model
}

// Format declares the parser.
var Format = evidence.Format{Name: "fio", New: newParser, Cite: cite, OfOneNode: true, IgnoresNICs: true, MeasuresHost: true, Scratch: Scratch, Metrics: metrics}

var metrics = []evidence.Metric{
	{Name: "diskReadMBps", Label: "Read bandwidth", Unit: "MB/s", Description: "Read bandwidth, in millions of bytes a second", Speed: true, Compared: true},
	{Name: "diskWriteMBps", Label: "Write bandwidth", Unit: "MB/s", Description: "Write bandwidth, likewise", Speed: true, Compared: true, Scatter: scatter},
	{Name: "diskReadIOPS", Label: "Reads", Unit: "IOPS", Description: "Reads a second", Speed: true, Compared: true, Scatter: scatter},
	{Name: "diskWriteIOPS", Label: "Writes", Unit: "IOPS", Description: "Writes a second", Speed: true, Compared: true, Scatter: scatter},
	{Name: "diskReadP99Ms", Label: "Read latency, p99", Unit: "ms", Description: "The 99th percentile of latency in the jobs that gave `diskReadIOPS`", Speed: true},
	{Name: "diskWriteP99Ms", Label: "Write latency, p99", Unit: "ms", Description: "The same for `diskWriteIOPS`", Speed: true},
}

// failure matches what fio and the check print of a failing disk, which may be all if they stop before any job. musl says I/O error.
var failure = regexp.MustCompile(`^(?:fio|disk): .*(?i:input/output error|i/o error)|^\w+: verify failed at |^verify: bad `)

var unsupported = regexp.MustCompile(`^(?:\S*/)?fio: (?:engine \S+ not loadable|unrecognized option)`)

type parser struct {
	evidence.Findings
	watch     evidence.Watch
	documents evidence.JSONCollector
	failure   string
	disk      cause.Part
	model     string
}

func newParser(evidence.Want) evidence.Parser {
	return &parser{documents: evidence.JSONCollector{Marker: `"fio version"`}, disk: cause.Part{Kind: cause.Disk}}
}

func (p *parser) Line(line []byte) {
	for text := range evidence.Texts(line) {
		switch document, isJSON := p.documents.Read(text); {
		case document != nil:
			p.read(document)
		case isJSON:
		case strings.HasPrefix(text, headingPrefix):
			text, p.model, _ = strings.Cut(text, modelKey)
			name, serial, _ := strings.Cut(strings.TrimPrefix(text, headingPrefix), " ")
			p.disk.ID, p.disk.Serial, p.Complete = evidence.Clip(name, 32), evidence.Clip(serial, 40), false
		case failure.MatchString(text):
			p.Seen, p.failure = true, cmp.Or(p.failure, evidence.Clip(text, evidence.MaxSentenceBytes))
		case unsupported.MatchString(text):
			p.watch.StartError(cause.New(cause.NotStarted, "this fio lacks what the command needs, and the one in ghcr.io/kastenhq/kubestr has it: %s", evidence.Clip(text, 100)))
		case strings.HasPrefix(text, "fio: terminating on signal"):
			p.Gap("the report is of a run that was stopped: %s", text)
		default:
			p.watch.Read(text)
		}
	}
}

func (p *parser) read(document []byte) {
	p.Seen, p.Complete = true, true
	var r report
	if err := json.Unmarshal(document, &r); err != nil {
		p.Gap("fio's report cannot be read: %v", err)
		return
	}
	if len(r.Disks) > 0 && p.disk.ID == "" {
		p.disk.ID = evidence.Clip(r.Disks[0].Name, 32) // a RAID's members follow it
	}
	p.Fact("fioVersion", r.Version)
	if p.judgeErrors(r.Jobs) {
		return
	}
	if len(r.Jobs) == 0 {
		p.Gap("fio's report has no job")
	}
	for _, j := range r.Jobs {
		if j.Error == nil || j.Read.Bytes <= 0 && j.Write.Bytes <= 0 {
			p.Gap("fio's job %s has no result", j.Name)
		}
	}
	p.measure("diskRead", r.Jobs, func(j job) direction { return j.Read })
	p.measure("diskWrite", r.Jobs, func(j job) direction { return j.Write })
}

// judgeErrors reports whether a job failed.
func (p *parser) judgeErrors(jobs []job) (failed bool) {
	for _, j := range jobs {
		if j.Error == nil || *j.Error == 0 {
			continue
		}
		known := cmp.Or(errnos[*j.Error], errno{cause.ToolFailed, "see the log"})
		c := cause.New(known.code, "fio's job %s ended with error %d: %s", j.Name, *j.Error, known.meaning)
		if c.Blame == cause.Hardware {
			c = c.At(p.disk)
		}
		p.Found(c)
		failed = true
	}
	return failed
}

// measure takes the best of a report's groups, since bandwidth and IOPS peak at different block sizes.
// The jobs of one group run at once, and add up.
func (p *parser) measure(prefix string, jobs []job, of func(job) direction) {
	type sum struct{ bytes, iops, p99 float64 }
	groups := map[int]sum{}
	var best sum
	for _, j := range jobs {
		d, group := of(j), groups[j.Group]
		if j.Name == VerifyJob || d.Bytes <= 0 {
			continue
		}
		group = sum{group.bytes + d.bytesPerSecond(), group.iops + d.IOPS, max(group.p99, d.p99())}
		groups[j.Group], best.bytes = group, max(best.bytes, group.bytes)
		if group.iops > best.iops {
			best.iops, best.p99 = group.iops, group.p99
		}
	}
	switch {
	case len(groups) == 0:
	case best.bytes <= 0 || best.iops <= 0:
		p.Gap("fio's report has no bandwidth or no IOPS for a job that moved data")
	default:
		p.Lowest(prefix+"MBps", best.bytes/1e6)
		p.Lowest(prefix+"IOPS", best.iops)
		if best.p99 > 0 {
			p.Metric(prefix+"P99Ms", max(best.p99/1e6, p.Metrics[prefix+"P99Ms"]))
		}
	}
}

func (p *parser) Finish() evidence.Evidence {
	p.documents.Judge(&p.Findings)
	switch {
	case !p.Complete && len(p.Causes) == 0:
		p.Gap("the log has no JSON report of fio; run it with --output-format=json")
	case len(p.Metrics) == 0 && len(p.Causes) == 0:
		p.Gap("fio measured nothing")
	}
	if p.failure != "" && !p.Causes.Has(cause.DiskFault) {
		p.ExplainWith(cause.List{cause.New(cause.DiskFault, "the disk failed: %s", p.failure).At(p.disk)})
	}
	for _, metric := range metrics {
		if value, measured := p.Metrics[metric.Name]; measured && metric.Compared {
			p.OfModel(p.disk, p.model, metric.Name, value)
		}
	}
	p.watch.Explain(&p.Findings)
	return p.Evidence
}
