package parse

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	metricTestsPassed  = "testsPassed"
	metricTestsFailed  = "testsFailed"
	metricTestsWarned  = "testsWarned"
	metricTestsSkipped = "testsSkipped"
)

var dcgmFormat = Format{Name: "dcgm", OfOneNode: true, Metrics: []Metric{
	{metricTestsPassed, "Tests that passed"},
	{metricTestsFailed, "Tests that failed on any GPU"},
	{metricTestsWarned, "Tests that ended with a warning"},
	{metricTestsSkipped, "Tests that were skipped or not run on any GPU"},
	{metricGPUs, "GPUs that the report names"},
}}

// dcgmFault matches a runtime error that is about the GPUs rather than about DCGM.
var dcgmFault = pattern(`(?i)homogeneous|\bxid\b|gpu is lost|fallen off|\breset\b|timeout|timed out`)

// dcgm reads dcgmi diag -j.
type dcgm struct {
	findings
	want       Want
	plugins    []string
	launch     launchWatch
	documents  jsonCollector
	startError string
}

func newDCGM(want Want) Parser {
	return &dcgm{want: want, plugins: dcgmPlugins(want.Command), documents: jsonCollector{marker: ` Diagnostic"`}}
}

func (p *dcgm) Line(line []byte) {
	for text := range texts(line) {
		document, isJSON := p.documents.read(text)
		switch {
		case document != nil:
			p.readDocument(document)
		case isJSON || p.Seen:
		case strings.Contains(text, "nable to connect to host engine") || strings.Contains(text, "nable to establish a connection"):
			p.startError = cmp.Or(p.startError, text)
		default:
			p.launch.read(text)
		}
	}
}

func (p *dcgm) readDocument(document []byte) {
	p.Seen = true
	var report dcgmReport
	if err := json.Unmarshal(document, &report); err != nil {
		p.problem("the JSON report is unreadable: %v", err)
		return
	}
	p.Complete = true
	if len(report.Iterations) == 0 {
		p.judgeReport(report)
	}
	for _, iteration := range report.Iterations {
		p.judgeReport(iteration)
	}
	if result := report.OverallResult; result != "" && !strings.EqualFold(result, "Pass") {
		p.problem("the overall result is %s", result)
	}
}

func (p *dcgm) judgeReport(report dcgmReport) {
	body := cmp.Or(report.V4, report.V3, &dcgmBody{})
	if body.RuntimeError != "" {
		if len(body.Categories) == 0 && len(p.Metrics) == 0 && !dcgmFault().MatchString(body.RuntimeError) {
			p.couldNotStart("DCGM could not start: " + body.RuntimeError)
		} else {
			p.problem("DCGM stopped: %s", body.RuntimeError)
		}
	}
	if len(body.Categories) == 0 {
		if body.RuntimeError == "" {
			p.problem("the report holds no tests")
		}
		return
	}
	serials := report.gpuSerials()
	gpus := max(len(serials), body.gpusNamed())
	if gpus > 0 {
		p.lowest(metricGPUs, float64(gpus))
	}
	if gpus > 0 && p.want.GPUsPerNode > 0 && gpus != p.want.GPUsPerNode {
		p.problem("DCGM tested %d GPUs, expected %d", gpus, p.want.GPUsPerNode)
	}
	p.judgeTests(body, gpus)
	p.fact("dcgmVersion", string(cmp.Or(report.Metadata.DCGM, report.DCGM)))
	p.fact(factDriverVersion, string(cmp.Or(report.Metadata.Driver, report.Driver)))
	p.fact(FactGPUSerials, strings.Join(slices.DeleteFunc(serials, unavailable), ","))
}

func (p *dcgm) judgeTests(body *dcgmBody, gpus int) {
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
			outcome := p.judgeTest(test, gpus)
			counts[outcome]++
			switch {
			case outcome != metricTestsSkipped:
			case p.demands(plugin):
				skipped = append(skipped, test.Name)
			default:
				skippedOptional = append(skippedOptional, test.Name)
			}
		}
	}
	if len(skipped) > 0 {
		p.problem("skipped on some or all GPUs, which proves nothing: %s", strings.Join(skipped, ", "))
	}
	if len(skippedOptional) > 0 {
		p.note("skipped: %s", strings.Join(skippedOptional, ", "))
	}
	if missing := slices.DeleteFunc(slices.Clone(p.plugins), listed.Has); len(missing) > 0 {
		p.problem("asked for but missing from the report: %s", strings.Join(missing, ", "))
	}
	if counts[metricTestsPassed] == 0 && len(p.Problems) == 0 {
		p.problem("no test passed")
	}
	for name, count := range counts {
		p.metric(name, p.Metrics[name]+count)
	}
}

// demands needs no command for a level's plugin: DCGM lists only those it was asked to run.
func (p *dcgm) demands(plugin string) bool {
	return slices.Contains(p.plugins, plugin) || slices.Contains(slices.Concat(dcgmLevels...), plugin)
}

// judgeTest reports a test's faults and returns the metric that counts it.
func (p *dcgm) judgeTest(test dcgmTest, gpus int) string {
	failed, warned, skipped := false, false, len(test.Results) == 0
	passedOn := sets.New[string]()
	results := test.Results
	if test.Summary != nil {
		results = append(slices.Clone(results), *test.Summary)
	}
	for i, result := range results {
		switch {
		case i == len(test.Results) && failed: // The summary would repeat the fault.
		case result.is("Pass"):
			passedOn.Insert(result.gpus()...)
			if len(result.Warnings) > 0 {
				p.note("%s passed%s with a warning%s", test.Name, result.place(), result.Warnings.detail())
			}
		case result.is("Skip") || result.is("Not Run"):
			skipped = true
		case result.is("Warn"):
			warned = true
			p.problem("%s warned%s%s", test.Name, result.place(), result.Warnings.detail())
		case result.is("Fail"):
			failed = true
			p.problem("%s failed%s%s", test.Name, result.place(), result.Warnings.detail())
		default:
			failed = true
			p.problem("%s has the unknown status %q%s", test.Name, result.Status, result.place())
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

func (p *dcgm) Finish() Evidence {
	p.documents.judge(&p.findings)
	switch {
	case p.Seen:
	case p.startError != "":
		p.couldNotStart("no DCGM host engine: " + p.startError)
	default:
		p.launch.explainSilence(&p.findings, "DCGM report; dcgmi diag prints one with -j")
	}
	return p.evidence()
}
