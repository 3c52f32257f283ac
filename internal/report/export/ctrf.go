package export

import (
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/version"
)

// ctrfReport is the Common Test Report Format.
type ctrfReport struct {
	ReportFormat string `json:"reportFormat"`
	SpecVersion  string `json:"specVersion"`
	Results      struct {
		Tool struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"tool"`
		Summary ctrfSummary `json:"summary"`
		Tests   []ctrfTest  `json:"tests"`
	} `json:"results"`
}

type ctrfSummary struct {
	Tests   int   `json:"tests"`
	Passed  int   `json:"passed"`
	Failed  int   `json:"failed"`
	Skipped int   `json:"skipped"`
	Pending int   `json:"pending"`
	Other   int   `json:"other"`
	Start   int64 `json:"start"`
	Stop    int64 `json:"stop"`
}

type ctrfTest struct {
	Name      string   `json:"name"`
	Status    string   `json:"status"`
	Duration  int64    `json:"duration"`
	Suite     []string `json:"suite"`
	RawStatus string   `json:"rawStatus"`
	Message   string   `json:"message,omitempty"`
	Trace     string   `json:"trace,omitempty"`
	Flaky     bool     `json:"flaky,omitempty"`
}

func ctrfOf(d Document) ctrfReport {
	all := ctrfReport{ReportFormat: "CTRF", SpecVersion: "0.0.0"}
	all.Results.Tool.Name, all.Results.Tool.Version = "seatrial", version.Version
	summary := &all.Results.Summary
	summary.Start = d.Started.UnixMilli()
	summary.Stop = max(summary.Start, d.Finished.UnixMilli())
	for i, c := range casesOf(d) {
		status, count := "other", &summary.Other
		switch {
		case c.verdict == results.Passed:
			status, count = "passed", &summary.Passed
		case c.verdict == results.Failed, i == 0: // tools take "other" for harmless, which the run's own verdict is not
			status, count = "failed", &summary.Failed
		case !c.verdict.Red():
			status, count = "skipped", &summary.Skipped
		case c.verdict == results.NotEvaluated && d.Finished.IsZero():
			status, count = "pending", &summary.Pending
		}
		*count++
		summary.Tests++
		all.Results.Tests = append(all.Results.Tests, ctrfTest{c.name, status, int64(1000 * c.seconds), []string{d.Recipe, c.suite}, c.rawStatus(), c.message, c.detail, c.flaky})
	}
	return all
}
