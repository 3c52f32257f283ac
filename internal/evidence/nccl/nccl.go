// Package nccl reads the output of nccl-tests, and the log of NCCL within it.
package nccl

import (
	"cmp"
	"math/bits"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricBusBandwidth = "busBandwidthGBps"
	metricAlgBandwidth = "algBandwidthGBps"
	metricRanks        = "ranks"
)

// Format declares the parser.
var Format = evidence.Format{Name: "nccl", New: newNCCL, Cite: cite, Routes: routes, Metrics: []evidence.Metric{
	{Name: metricBusBandwidth, Label: "Bus bandwidth", Unit: "GB/s", Speed: true, Compared: true, Description: "Bus bandwidth in GB/s, out of place, at the largest size; the worst if that size repeats"},
	{Name: metricAlgBandwidth, Label: "Algorithm bandwidth", Unit: "GB/s", Speed: true, Description: "Algorithm bandwidth in GB/s, from the same row"},
	{Name: evidence.MetricMessageBytes, Label: "Message size", Unit: evidence.Bytes, Description: "The largest message size, in bytes"},
	{Name: metricRanks, Label: "Ranks", Description: "Ranks that took part"},
}}

// ncclLogStart matches ":PID:TID [GPU] ", which follows the host name on NCCL's own lines.
var ncclLogStart = regexp.MustCompile(`:\d+:\d+ \[-?\d+\] `)

// nccl reads nccl-tests. A log may hold several runs; each must pass, and the worst gives the metrics.
type nccl struct {
	evidence.Findings
	want     evidence.Want
	watch    evidence.Watch
	failures ncclFailures
	network  ncclNetwork
	line     lineRate
	run      *ncclRun
	// leader is the first process that called itself rank 0. unjoined means that another did too, in the same job.
	leader   ncclProcess
	unjoined bool
	// announced is the program named by a "starting" line that has not yet concluded.
	announced  string
	unfinished bool
	// curve has one point for each power of two, which bounds it under any step.
	curve [64]evidence.Point
}

func newNCCL(want evidence.Want) evidence.Parser { return &nccl{want: want} }

func (p *nccl) Line(line []byte) {
	for text := range evidence.Texts(line) {
		p.line.read(text)
		p.read(text)
	}
}

func (p *nccl) read(text string) {
	p.watch.Read(text)
	if strings.Contains(text, "NCCL INFO") || strings.Contains(text, "NCCL WARN") {
		p.readLibraryLog(text)
		return
	}
	if p.failures.read(text) {
		p.Seen = true
		return
	}
	if comment, ok := strings.CutPrefix(text, "#"); ok {
		p.readComment(strings.TrimSpace(comment))
	} else if version, ok := strings.CutPrefix(text, "NCCL version "); ok {
		p.Fact(evidence.FactNCCLVersion, version)
	} else {
		p.readRow(text)
	}
}

func (p *nccl) readLibraryLog(text string) {
	p.network.read(text)
	if _, warning, ok := strings.Cut(text, "NCCL WARN "); ok {
		where := ""
		if host := evidence.HostOf(text); host != "" && evidence.NICOf(warning) != "" {
			where = " on " + host
		}
		p.Note("NCCL warned%s: %s", where, warning)
	} else if _, version, ok := strings.Cut(text, "NCCL INFO NCCL version "); ok {
		p.Fact(evidence.FactNCCLVersion, version)
	}
	// A row is printed in pieces, so NCCL's line may be glued to the end of one.
	if p.run == nil || !evidence.StartsWithDigit(text) {
		return
	}
	if at := ncclLogStart.FindStringIndex(text); at != nil {
		p.readRow(p.run.trimLogPrefix(text[:at[0]]))
	}
}

func (p *nccl) readComment(comment string) {
	if program, ok := strings.CutPrefix(comment, "Collective test starting:"); ok {
		p.Seen = true
		p.endRun()
		p.endAnnouncement()
		p.announced = strings.TrimSpace(program)
		return
	}
	if program, ok := strings.CutPrefix(comment, "Collective test concluded:"); ok {
		if p.run != nil && strings.TrimSpace(program) == p.announced {
			p.announced = ""
		}
		return
	}
	switch {
	case strings.HasPrefix(comment, "nThread "):
		p.Seen = true
		p.endRun()
		p.run = newNCCLRun(&p.Findings, comment)
	case strings.HasPrefix(comment, "Reducing maxBytes"):
		p.Gap("the largest size was not tested: %s; lower maxBytes if that is all the memory that the GPUs should have", comment)
	case p.run != nil:
		p.run.readComment(comment)
	case strings.HasPrefix(comment, "size ") && strings.Contains(comment, "busbw"), ncclRank.MatchString(comment):
		p.joinRun()
		p.run.readComment(comment)
	}
}

// joinRun takes up a run whose start is not in the log, as when only its table was saved.
func (p *nccl) joinRun() {
	p.Seen, p.run = true, newNCCLRun(&p.Findings, "")
}

func (p *nccl) readRow(text string) {
	if p.run == nil {
		if !evidence.StartsWithDigit(text) || !ncclRowStart.MatchString(text) || len(strings.Fields(text)) != len(ncclUsualColumns) {
			return
		}
		p.joinRun()
		p.run.table = newNCCLTable(ncclUsualColumns)
	}
	row, ok := p.run.readRow(text)
	p.watch.Measured = p.watch.Measured || ok
	if !ok || row.bytes == 0 {
		return
	}
	point := &p.curve[bits.Len64(uint64(row.bytes))]
	if row.bytes > point.Bytes || row.bytes == point.Bytes && row.busGBps < point.GBps {
		*point = evidence.Point{Bytes: row.bytes, GBps: row.busGBps}
	}
}

func (p *nccl) endRun() {
	run := p.run
	if run == nil {
		return
	}
	p.run = nil
	run.judge(p.want)
	p.noticeUnjoined(run)
	p.unfinished = p.unfinished || run.footer != footerClosed
	if ranks := run.worldSize(); ranks > 0 {
		p.Lowest(metricRanks, float64(ranks))
	}
	if worst, ok := p.Metrics[metricBusBandwidth]; run.rows > 0 && (!ok || run.largest.busGBps < worst) {
		p.Metric(metricBusBandwidth, run.largest.busGBps)
		p.Metric(metricAlgBandwidth, run.largest.algGBps)
		p.Metric(evidence.MetricMessageBytes, float64(run.largest.bytes))
	}
}

// noticeUnjoined knows a program built without MPI, of which every process is a job of its own. Their output may or may not interleave.
func (p *nccl) noticeUnjoined(run *ncclRun) {
	if len(run.leaders) == 0 {
		return
	}
	first := run.leaders[0]
	p.leader = cmp.Or(p.leader, first)
	p.unjoined = p.unjoined || len(run.leaders) > 1 || first != p.leader && run.worldSize() == 1 ||
		first.host != p.leader.host && len(run.hosts) < p.want.Nodes
}

func (p *nccl) endAnnouncement() {
	if p.announced != "" && !p.unfinished {
		p.unfinished = true
		p.Gap("%s started and never concluded", p.announced)
	}
}

func (p *nccl) Finish() evidence.Evidence {
	if !p.Seen {
		p.Gap("the log has no nccl-tests output")
		p.watch.Explain(&p.Findings)
		return p.Evidence
	}
	if p.run == nil {
		p.unfinished = true
		p.Gap("nccl-tests printed no table")
	}
	p.endRun()
	p.endAnnouncement()
	p.Complete = !p.unfinished
	p.network.judge(&p.Findings, p.want)
	p.line.judge(&p.Findings, p.want)
	p.failures.judge(&p.Findings, p.want)
	if p.unjoined && p.failures.first == "" {
		p.Causes = p.Causes.Where(func(c cause.Cause) bool { return c.Code != cause.WrongGPUCount })
		p.ExplainWith(cause.List{cause.New(cause.MPIFailed, "MPI did not join the processes: several are rank 0, as when nccl-tests is built without MPI=1")})
	}
	p.watch.Explain(&p.Findings)
	for _, point := range p.curve {
		if point.Bytes > 0 {
			p.Curve = append(p.Curve, point)
		}
	}
	return p.Evidence
}
