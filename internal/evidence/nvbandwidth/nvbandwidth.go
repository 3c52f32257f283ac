// Package nvbandwidth reads the text or JSON of nvbandwidth.
package nvbandwidth

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricMinBandwidth   = "minBandwidthGBps"
	metricDeviceToDevice = "minDeviceToDeviceGBps"
	metricHostToDevice   = "minHostToDeviceGBps"
	metricDeviceToHost   = "minDeviceToHostGBps"
	metricCells          = "cells"
)

// Format declares the parser.
var Format = evidence.Format{Name: "nvbandwidth", New: newNVBandwidth, Cite: cite, IgnoresNICs: true, Metrics: []evidence.Metric{
	{Name: metricMinBandwidth, Label: "Slowest copy", Unit: "GB/s", Speed: true, Description: "The smallest cell of any test, in GB/s"},
	{Name: metricDeviceToDevice, Label: "GPU to GPU", Unit: "GB/s", Speed: true, Compared: true, Description: "The smallest cell of the device_to_device tests, in GB/s"},
	{Name: metricHostToDevice, Label: "Host to GPU", Unit: "GB/s", Speed: true, Compared: true, Description: "The smallest cell of the host_to_device tests, in GB/s"},
	{Name: metricDeviceToHost, Label: "GPU to host", Unit: "GB/s", Speed: true, Compared: true, Description: "The smallest cell of the device_to_host tests, in GB/s"},
	{Name: metricCells, Label: "Copies measured", Description: "Bandwidths measured, over all tests"},
	{Name: evidence.MetricGPUs, Label: "GPUs", Description: "GPUs that took part"},
}}

var nvbandwidthPaths = map[string]string{
	"device_to_device": metricDeviceToDevice,
	"host_to_device":   metricHostToDevice,
	"device_to_host":   metricDeviceToHost,
}

var (
	nvbandwidthRunning = regexp.MustCompile(`^Running (\w+_\w+)\.$`)
	nvbandwidthDevice  = regexp.MustCompile(`^(?:Device (\d{1,4}):|Process +(\d{1,4}) \(.*\): device )`)
	// nvbandwidthHostName and nvbandwidthGPU read a device in the text's form and in JSON's.
	nvbandwidthHostName = regexp.MustCompile(`^Process +\d+ \(([\w.-]+)\)|: \(([\w.-]+)\)$`)
	nvbandwidthGPU      = regexp.MustCompile(`(?:^|[Dd]evice )(\d{1,4}): (?:.*\(([[:xdigit:]]{4,8}:[[:xdigit:]:.]{5,8})\))?`)
	nvbandwidthSum      = regexp.MustCompile(`^SUM \w+ (\d+\.\d\d)$`)
	nvbandwidthError    = regexp.MustCompile(`^(?:ERROR|Error|Not Found):|^ASSERT |^\[CUDA_ERROR|^\[cudaError| in expression |Invalid value when checking`)
	// nvbandwidthBefore08 matches releases that are not known to end with a NOTE.
	nvbandwidthBefore08 = regexp.MustCompile(`^v?0\.[0-7]\b`)
)

// nvbandwidth reads nvbandwidth's text or JSON. Its exit code proves nothing: an unknown test exits 0.
type nvbandwidth struct {
	evidence.Findings
	want      evidence.Want
	watch     evidence.Watch
	documents evidence.JSONCollector
	version   string
	// named means that the command lists its tests; pending are those without a result so far.
	named           bool
	pending         []string
	pendingPrefixes []string

	test       string
	unfinished bool
	matrix     *bandwidthMatrix

	gpus map[int]bandwidthGPU
	// cells holds the measurements behind each metric.
	cells map[string][]cell

	devices, widest  int
	matrices, waived int
	closed           bool
}

func newNVBandwidth(want evidence.Want) evidence.Parser {
	tests := evidence.FlagValues(want.Command, "nvbandwidth", "-t", "--testcase")
	return &nvbandwidth{
		want:      want,
		gpus:      map[int]bandwidthGPU{},
		cells:     map[string][]cell{},
		documents: evidence.JSONCollector{Marker: `"nvbandwidth"`},
		// A test given by index cannot be matched to its output.
		named:           len(tests) > 0 && !slices.ContainsFunc(tests, evidence.StartsWithDigit),
		pending:         slices.DeleteFunc(tests, evidence.StartsWithDigit),
		pendingPrefixes: evidence.FlagValues(want.Command, "nvbandwidth", "-p", "--testcasePrefixes"),
	}
}

func (p *nvbandwidth) Line(line []byte) {
	for text := range evidence.Texts(line) {
		if document, isJSON := p.documents.Read(text); document != nil {
			p.readDocument(document)
		} else if !isJSON {
			p.read(text)
		}
	}
}

func (p *nvbandwidth) read(text string) {
	if version, ok := strings.CutPrefix(text, "nvbandwidth Version:"); ok {
		p.endTest()
		p.Seen, p.closed, p.devices, p.version = true, false, 0, strings.TrimSpace(version)
		return
	}
	if m := nvbandwidthRunning.FindStringSubmatch(text); m != nil {
		p.endTest()
		p.Seen, p.closed, p.unfinished, p.test = true, false, true, m[1]
		return
	}
	p.watch.Read(text)
	if !p.Seen {
		return
	}
	switch {
	case p.matrix != nil && evidence.StartsWithDigit(text):
		p.readRow(strings.Fields(text))
	case strings.HasPrefix(text, "SUM "):
		p.readSum(text)
	case p.test != "" && (strings.HasSuffix(text, "(GB/s)") || strings.HasSuffix(text, "(ns)")):
		if p.matrix != nil {
			p.Gap("%s: a matrix has no SUM line", p.test)
		}
		p.matrix, p.unfinished = newBandwidthMatrix(text), true
	case strings.HasPrefix(text, "Waived:") || strings.HasPrefix(text, "Waiving "):
		p.waived++
	case strings.HasPrefix(text, "NOTE: "):
		p.closed = p.matrices > 0
	case strings.HasPrefix(text, "Driver Version:"):
		p.Fact(evidence.FactDriverVersion, strings.TrimPrefix(text, "Driver Version:"))
	case nvbandwidthDevice.MatchString(text):
		p.devices++
		p.addGPU(evidence.Integer(evidence.Captured(nvbandwidthDevice.FindStringSubmatch(text))), text)
	case nvbandwidthError.MatchString(text):
		p.readError(text)
	}
}

func (p *nvbandwidth) readError(text string) {
	code := cause.ToolFailed
	switch {
	case strings.Contains(text, "Invalid value when checking"):
		code = cause.WrongValues
	case p.matrices == 0 && strings.Contains(text, "Testcase") && strings.Contains(text, "not found"):
		p.watch.StartError(cause.New(cause.NotStarted, "nvbandwidth has no such test: %s", evidence.Clip(text, evidence.MaxSentenceBytes)))
	}
	p.Fail(code, "nvbandwidth reported: %s", text)
}

func (p *nvbandwidth) addGPU(index int, text string) {
	if m := nvbandwidthGPU.FindStringSubmatch(text); m != nil {
		part := cause.Part{Kind: cause.GPU, ID: strings.Clone(m[1]), Address: strings.Clone(m[2])}
		p.gpus[index] = bandwidthGPU{evidence.Captured(nvbandwidthHostName.FindStringSubmatch(text)), part}
	}
}

func (p *nvbandwidth) readRow(fields []string) {
	switch {
	case strings.ContainsAny(fields[0], ":/"): // Another program's timestamp or host name.
	case p.matrix.columns == 0:
		p.matrix.columns = len(fields)
	default:
		p.matrix.addRow(fields[1:])
	}
}

func (p *nvbandwidth) readSum(text string) {
	m := nvbandwidthSum.FindStringSubmatch(text)
	if m == nil || p.matrix == nil {
		return
	}
	matrix := p.matrix
	p.matrix, p.unfinished = nil, false
	p.addMatrix(p.test, matrix)
	// Every cell is printed to the nearest 0.01. A larger difference means a lost row.
	if sum, _ := evidence.Measurement(m[1]); matrix.flaw() == "" && math.Abs(sum-matrix.sum) > 0.01*float64(matrix.cells+1) {
		p.Gap("%s: the cells add up to %.2f, but SUM is %s", p.test, matrix.sum, m[1])
	}
}

func (p *nvbandwidth) addMatrix(test string, matrix *bandwidthMatrix) {
	p.matrices++
	// The tests inside a node need no IMEX channel, so they do not show that there is one.
	p.watch.Measured = p.watch.Measured || strings.HasPrefix(test, "multinode") || p.watch.HasStartError()
	p.widest = max(p.widest, matrix.columns)
	p.pending = slices.DeleteFunc(p.pending, func(name string) bool { return name == test })
	p.pendingPrefixes = slices.DeleteFunc(p.pendingPrefixes, func(prefix string) bool { return strings.HasPrefix(test, prefix) })
	if flaw := matrix.flaw(); flaw != "" {
		p.Gap("%s: %s", test, flaw)
	}
	if matrix.latency || matrix.cells == 0 {
		return
	}
	if old, ok := p.Metrics[metricMinBandwidth]; !ok || matrix.smallest < old {
		p.Metric(metricMinBandwidth, matrix.smallest)
		p.Fact("slowestCell", test+", "+matrix.smallestAt)
	}
	p.keepCells(metricMinBandwidth, test, matrix)
	for path, metric := range nvbandwidthPaths {
		if strings.Contains(test, path) {
			p.Lowest(metric, matrix.smallest)
			p.keepCells(metric, test, matrix)
		}
	}
	p.Metric(metricCells, p.Metrics[metricCells]+float64(matrix.cells))
}

func (p *nvbandwidth) keepCells(metric, test string, matrix *bandwidthMatrix) {
	for _, c := range matrix.measured[:min(len(matrix.measured), maxCells-len(p.cells[metric]))] {
		if !strings.Contains(test, "device_to_device") || matrix.rows != matrix.columns {
			c.ends[0] = c.ends[1] // The row is no GPU.
		}
		p.cells[metric] = append(p.cells[metric], c)
	}
}

func (p *nvbandwidth) endTest() {
	if p.unfinished {
		p.Gap("%s did not finish", p.test)
	}
	p.test, p.unfinished, p.matrix = "", false, nil
}

func (p *nvbandwidth) Finish() evidence.Evidence {
	p.Complete = !p.unfinished && p.matrices > 0
	p.endTest()
	p.documents.Judge(&p.Findings)
	if !p.Seen {
		p.Gap("the log has no nvbandwidth output")
		p.watch.Explain(&p.Findings)
		return p.Evidence
	}
	p.judgeEnding()
	gpus := max(p.devices, p.widest)
	if gpus > 0 {
		p.Metric(evidence.MetricGPUs, float64(gpus))
	}
	if expected := max(p.want.Nodes, 1) * p.want.GPUsPerNode; expected > 0 && gpus > 0 && gpus != expected {
		p.Fail(cause.WrongGPUCount, "%d GPUs took part, expected %d", gpus, expected)
	}
	// With several GPUs, a waiver is how lost peer access shows.
	if p.waived > 0 && gpus != 1 {
		p.Fail(cause.TestSkipped, "%d tests were waived, which proves nothing", p.waived)
	} else if p.waived > 0 {
		p.Note("%d tests were waived on a single GPU", p.waived)
	}
	p.Fact("nvbandwidthVersion", p.version)
	for _, metric := range Format.Metrics {
		p.Suspects = append(p.Suspects, suspects(metric.Name, p.cells[metric.Name], p.gpus)...)
	}
	p.watch.Explain(&p.Findings)
	return p.Evidence
}

// judgeEnding looks for a cut between two tests, which leaves every matrix whole.
func (p *nvbandwidth) judgeEnding() {
	switch missing := slices.Concat(p.pending, p.pendingPrefixes); {
	case len(missing) > 0:
		p.Complete = false
		p.Gap("asked for but without a result: %s", strings.Join(missing, ", "))
	case p.Metrics[metricCells] == 0:
		p.Gap("no bandwidth was measured")
	case p.closed || p.named:
	case len(p.want.Command) == 0 && nvbandwidthBefore08.MatchString(p.version):
		p.Note("the log has no closing NOTE, so a test cut from its end would go unnoticed")
	default:
		p.Complete = false
		p.Gap("the closing NOTE is missing, so later tests may be cut off")
	}
}
