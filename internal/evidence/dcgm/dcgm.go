// Package dcgm reads the JSON report of dcgmi diag.
package dcgm

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

const (
	metricTestsPassed  = "testsPassed"
	metricTestsFailed  = "testsFailed"
	metricTestsWarned  = "testsWarned"
	metricTestsSkipped = "testsSkipped"
)

// Format declares the parser.
var Format = evidence.Format{Name: "dcgm", New: newDCGM, Cite: cite, OfOneNode: true, IgnoresNICs: true, Metrics: []evidence.Metric{
	{Name: metricTestsPassed, Label: "Tests passed", Description: "Tests that passed"},
	{Name: metricTestsFailed, Label: "Tests failed", Description: "Tests that failed on any GPU"},
	{Name: metricTestsWarned, Label: "Tests with a warning", Description: "Tests that ended with a warning"},
	{Name: metricTestsSkipped, Label: "Tests skipped", Description: "Tests that were skipped or not run on any GPU"},
	{Name: evidence.MetricGPUs, Label: "GPUs", Description: "GPUs that the report names"},
}}

// dcgmFault matches a runtime error that is about the GPUs rather than about DCGM.
var dcgmFault = regexp.MustCompile(`(?i)homogeneous|\bxid\b|gpu is lost|fallen off|\breset\b|timeout|timed out|\becc\b|nvlink|hardware`)

// dcgm reads dcgmi diag -j.
type dcgm struct {
	evidence.Findings
	want      evidence.Want
	plugins   []string
	watch     evidence.Watch
	documents evidence.JSONCollector
}

func newDCGM(want evidence.Want) evidence.Parser {
	return &dcgm{want: want, plugins: dcgmPlugins(want.Command), documents: evidence.JSONCollector{Marker: ` Diagnostic"`}}
}

func (p *dcgm) Line(line []byte) {
	for text := range evidence.Texts(line) {
		document, isJSON := p.documents.Read(text)
		switch {
		case document != nil:
			p.readDocument(document)
		case isJSON || p.Seen:
		case strings.Contains(text, "nable to connect to host engine") || strings.Contains(text, "nable to establish a connection"):
			p.watch.StartError(cause.New(cause.NotStarted, "no DCGM host engine: %s", evidence.Clip(text, evidence.MaxSentenceBytes)))
		default:
			p.watch.Read(text)
		}
	}
}

func (p *dcgm) readDocument(document []byte) {
	p.Seen = true
	var report dcgmReport
	if err := json.Unmarshal(document, &report); err != nil {
		p.Gap("the JSON report is unreadable: %v", err)
		return
	}
	p.Complete = true
	if len(report.Iterations) == 0 {
		p.judgeReport(report)
	}
	for _, iteration := range report.Iterations {
		p.judgeReport(iteration)
	}
	if result := report.OverallResult; result != "" && !strings.EqualFold(result, "Pass") && len(p.Causes) == 0 {
		p.Fail(cause.ToolFailed, "the overall result is %s", result)
	}
}

func (p *dcgm) judgeReport(report dcgmReport) {
	body := cmp.Or(report.V4, report.V3, &dcgmBody{})
	if body.RuntimeError != "" {
		p.Fail(cause.ToolFailed, "DCGM stopped: %s", body.RuntimeError)
		if evidence.KnownError(body.RuntimeError) {
			p.watch.Read(body.RuntimeError)
		} else if !dcgmFault.MatchString(body.RuntimeError) {
			p.watch.StartError(cause.New(cause.NotStarted, "DCGM could not start: %s", evidence.Clip(body.RuntimeError, evidence.MaxSentenceBytes)))
		}
	}
	if len(body.Categories) == 0 {
		if body.RuntimeError == "" {
			p.Gap("the report holds no tests")
		}
		return
	}
	p.watch.Measured = true
	serials := report.gpuSerials()
	gpus := max(len(serials), body.gpusNamed())
	if gpus > 0 {
		p.Lowest(evidence.MetricGPUs, float64(gpus))
	}
	if gpus > 0 && p.want.GPUsPerNode > 0 && gpus != p.want.GPUsPerNode {
		code := cause.WrongGPUCount
		if gpus < p.want.GPUsPerNode {
			code = cause.GPUMissing
		}
		p.Fail(code, "DCGM tested %d GPUs, expected %d", gpus, p.want.GPUsPerNode)
	}
	p.judgeTests(report, body, gpus)
	p.Fact("dcgmVersion", string(cmp.Or(report.Metadata.DCGM, report.DCGM)))
	p.Fact(evidence.FactDriverVersion, string(cmp.Or(report.Metadata.Driver, report.Driver)))
	p.Fact(evidence.FactGPUSerials, strings.Join(slices.DeleteFunc(serials, evidence.Unavailable), ","))
}

func (p *dcgm) judgeTests(report dcgmReport, body *dcgmBody, gpus int) {
	counts := map[string]float64{metricTestsPassed: 0, metricTestsFailed: 0, metricTestsWarned: 0, metricTestsSkipped: 0}
	listed := sets.New[string]()
	var skipped, skippedOptional []string
	for _, category := range body.Categories {
		for _, test := range category.Tests {
			plugin := dcgmPlugin(test.Name)
			listed.Insert(plugin)
			// 3.x lists the parts of the software plugin as tests of their own.
			if category.Name == "Deployment" {
				listed.Insert(dcgmSoftware)
			}
			outcome := p.judgeTest(report, test, gpus)
			counts[outcome]++
			switch {
			case outcome != metricTestsSkipped:
			case !p.demands(plugin):
				skippedOptional = append(skippedOptional, test.Name)
			case !p.explainSkip(report, test):
				skipped = append(skipped, test.Name)
			}
		}
	}
	if len(skipped) > 0 {
		p.Fail(cause.TestSkipped, "skipped on some or all GPUs, which proves nothing: %s", strings.Join(skipped, ", "))
	}
	if len(skippedOptional) > 0 {
		p.Note("skipped: %s", strings.Join(skippedOptional, ", "))
	}
	if missing := slices.DeleteFunc(slices.Clone(p.plugins), listed.Has); len(missing) > 0 {
		p.Gap("asked for but missing from the report: %s", strings.Join(missing, ", "))
	}
	if counts[metricTestsPassed] == 0 && len(p.Causes) == 0 {
		p.Gap("no test passed")
	}
	for name, count := range counts {
		p.Metric(name, p.Metrics[name]+count)
	}
}

// demands needs no command for a level's plugin: DCGM lists only those it was asked to run.
func (p *dcgm) demands(plugin string) bool {
	return slices.Contains(p.plugins, plugin) || slices.Contains(slices.Concat(dcgmLevels...), plugin)
}

// judgeTest reports a test's faults and returns the metric that counts it.
func (p *dcgm) judgeTest(report dcgmReport, test *dcgmTest, gpus int) string {
	failed, warned, skipped := false, false, len(test.Results) == 0
	passedOn := sets.New[string]()
	told := sets.New[dcgmWarning]()
	for i, result := range test.withSummary() {
		// The summary repeats the results, and may add warnings about the whole node.
		if i == len(test.Results) {
			result.Warnings = slices.DeleteFunc(slices.Clone(result.Warnings), told.Has)
			if len(result.Warnings) == 0 && (failed || warned && !result.is("Fail")) {
				continue
			}
		}
		var causes cause.List
		switch {
		case result.is("Pass") && len(result.Warnings) == 0:
			passedOn.Insert(result.gpus()...)
		case result.skipped():
			skipped = true
		case result.is("Pass"):
			warned, causes = true, result.causes(test.Name, "passed with an error")
		case result.is("Warn"):
			warned, causes = true, result.causes(test.Name, "warned")
		case result.is("Fail"):
			failed, causes = true, result.causes(test.Name, "failed")
		default:
			failed = true
			p.Gap("%s has the unknown status %q%s", test.Name, result.Status, result.place())
		}
		told.Insert(result.Warnings...)
		for _, c := range causes {
			p.Found(c.At(report.partOf(result)))
		}
	}
	switch {
	case failed:
		return metricTestsFailed
	case warned:
		return metricTestsWarned
	case skipped || len(passedOn) > 0 && len(passedOn) < gpus: // 4.x omits a GPU that a test did not reach.
		return metricTestsSkipped
	}
	return metricTestsPassed
}

// explainSkip reports DCGM's reasons for skipping a test, and whether every skip had one.
func (p *dcgm) explainSkip(report dcgmReport, test *dcgmTest) bool {
	explained, unexplained := false, false
	for i, result := range test.withSummary() {
		summary := i == len(test.Results)
		if !result.skipped() || summary && explained && !unexplained {
			continue
		}
		c, ok := result.skipCause(test.Name)
		if ok {
			p.Found(c.At(report.partOf(result)))
		}
		explained, unexplained = explained || ok, !ok || unexplained && !summary
	}
	return explained && !unexplained
}

func (p *dcgm) Finish() evidence.Evidence {
	p.documents.Judge(&p.Findings)
	if !p.Seen {
		p.Gap("the log has no DCGM report; dcgmi diag prints one with -j")
	}
	p.watch.Explain(&p.Findings)
	return p.Evidence
}
