// Package perftest reads what ib_write_bw and its kin print, and the log of the check that runs it on every NIC.
package perftest

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// The metrics.
const (
	MetricGbps    = "minGbps"
	MetricPercent = "minPercentOfLineRate"
	metricLatency = "avgLatencyUsec"
	metricTail    = "p99LatencyUsec"
)

// Driver is the agent's command that tests every NIC.
const Driver = "rdma-bandwidth"

// Format declares the parser.
var Format = evidence.Format{
	Name: "perftest", Driver: Driver, DriverFloors: map[string]string{"--min-percent": MetricPercent},
	New: func(evidence.Want) evidence.Parser { return &parser{} }, Cite: cite,
	Metrics: []evidence.Metric{
		{Name: MetricGbps, Label: "Slowest NIC", Unit: "Gb/s", Speed: true, Compared: true, Description: "The slowest NIC's average bandwidth in one direction, in Gb/s"},
		{Name: MetricPercent, Label: "Share of line rate", Unit: "%", Speed: true, Compared: true, Description: "The least share of its port's line rate that a NIC reached. Only `rdma-bandwidth` knows it"},
		{Name: evidence.MetricMessageBytes, Label: "Message size", Unit: evidence.Bytes, Description: "The size that was judged: a table's largest for bandwidth, and its smallest for latency"},
		{Name: metricLatency, Label: "Mean latency", Unit: "µs", Speed: true, Description: "The mean of a latency test, in microseconds"},
		{Name: metricTail, Label: "Latency, p99", Unit: "µs", Speed: true, Description: "The 99th percentile of a latency test, in microseconds"},
	},
}

// parser reads tables until the driver announces itself. The driver's log quotes them too, with those of slow partners.
type parser struct {
	evidence.Findings
	watch  evidence.Watch
	tables tables
	errors cause.List
	driven bool
	// unended counts the drivers that have begun and not ended.
	unended int
}

func (p *parser) Line(line []byte) {
	for text := range evidence.Texts(line) {
		switch {
		case text == OpeningLine:
			p.begin()
		case p.driven:
			p.readReport(text)
		case p.tables.read(text, &p.Findings):
		default:
			p.readError(text)
		}
	}
}

// begin counts the pods of a log that holds several, whose lines may be interleaved.
func (p *parser) begin() {
	p.Seen, p.Complete, p.driven = true, false, true
	p.unended++
}

func (p *parser) readError(text string) {
	c, known := errorOf(text)
	switch {
	case !known:
		p.watch.Read(text)
	case !p.errors.Has(c.Code):
		p.errors = append(p.errors, c)
	}
}

func (p *parser) Finish() evidence.Evidence {
	switch {
	case !p.driven:
		p.tables.finish(&p.Findings)
		p.explain()
	case !p.Complete:
		p.Gap("the log ends before %s, so it is cut short", evidence.ClosingLine)
	case len(p.Causes)+len(p.Metrics) == 0:
		p.Gap("no NIC was measured")
	}
	return p.Evidence
}

// explain keeps the first error of the gravest kind, since perftest adds a line for each function that it unwinds.
func (p *parser) explain() {
	p.watch.Measured = len(p.Metrics) > 0
	if len(p.errors) > 0 {
		telling := p.errors.Where(func(c cause.Cause) bool { return c.Code != cause.ToolFailed })
		p.ExplainWith(append(telling, p.errors...)[:1])
	}
	p.watch.Explain(&p.Findings)
}

// Unanswered is in a client's output if no server was listening.
const Unanswered = "Couldn't connect to"

// messages are from perftest's source. The first that a line contains wins.
var messages = []struct {
	code    cause.Code
	meaning string
	phrases []string
}{
	{cause.NotStarted, "the client reached no server over TCP", []string{Unanswered}},
	{cause.NotStarted, "the server could not take its TCP port", []string{"Couldn't listen to port"}},
	{cause.NotStarted, "this perftest lacks CUDA or a flag, and " + Image + " has both", []string{
		"Unsupported memory type", "unrecognized option", "invalid option", "Invalid Command"}},
	{cause.PortDown, "the port is not active", []string{" state is Down", " state is Init", " state is Armed"}},
	{cause.NICUnavailable, "the pod cannot open the NIC", []string{
		"IB device ", "Did not detect devices", "Unable to find the Infiniband/RoCE device", "Couldn't get context for the device"}},
	{cause.NICUnavailable, "RDMA could not pin memory, which usually means a low memlock limit", []string{"Couldn't create CQ", "Couldn't create a receiver CQ"}},
	{cause.NICUnavailable, "memory could not be registered: check the memlock limit, and DMA-BUF, Data Direct or nvidia-peermem", []string{
		"Couldn't allocate MR", "failed to create mr", "DMA-BUF is not supported", "cuMemGetHandleForAddressRange error"}},
	{cause.DriverMismatch, "the image's CUDA library does not fit the driver", []string{"cuInit(0) returned 803", "cuInit(0) returned 804"}},
	{cause.GPUUnusable, "CUDA could not open a GPU", []string{"cuInit(0) returned", "Couldn't init GPU context", "cuDeviceGetByPCIBusId failed", "cuMemAlloc error"}},
	{cause.NetworkError, "RDMA failed between the two ends", []string{"Completion with error", "Failed status ", "Failed to modify QP", "Unable to Connect the HCA"}},
	{cause.ToolFailed, "perftest failed", []string{
		"Failed to complete run_iter", "Failed to exchange", "Failed to sync", "Failed to close connection", "Couldn't read remote address",
		"Couldn't create IB resources", "Unable to init the socket", "Parser function exited with Error", "is below bw limit", "is below msg_rate limit"}},
}

// Image has a perftest with CUDA, DMA-BUF and Data Direct.
const Image = "nvcr.io/nvidia/doca/doca:full-rt-cuda13.0.0-3.4.0-runtime-host"

func errorOf(text string) (cause.Cause, bool) {
	for _, m := range messages {
		for _, phrase := range m.phrases {
			if strings.Contains(text, phrase) && (phrase != "IB device " || strings.Contains(text, "not found")) {
				return cause.New(m.code, "%s", evidence.Clip(m.meaning+": "+text, evidence.MaxSentenceBytes)), true
			}
		}
	}
	return cause.Cause{}, false
}
