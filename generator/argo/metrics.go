package argo

import (
	"fmt"
	"slices"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"

	"github.com/seatrial/seatrial/internal/plan"
)

const outcomeOutput = "outcome"

// verdictLabel reads a runner's exit code, and for a step that succeeded, its outcome.
// A pod that was killed has some other code, and so counts as an error.
var verdictLabel = &wfv1.MetricLabel{Key: "verdict", Value: fmt.Sprintf(
	`{{=status == 'Succeeded' ? outputs.parameters.%s : exitCode == '%d' ? 'failed' : exitCode == '%d' ? 'incomplete' : 'error'}}`, outcomeOutput, plan.ExitFailed, plan.ExitFinal)}

// measure gives a pod its metrics, and the output that they read.
func measure(pod *wfv1.Template, metrics *wfv1.Metrics) {
	pod.Metrics = metrics
	pod.Outputs.Parameters = append(pod.Outputs.Parameters, wfv1.Parameter{Name: outcomeOutput, ValueFrom: &wfv1.ValueFrom{Path: plan.OutcomeFile, Default: wfv1.AnyStringPtr("error")}})
}

// runMetrics hang on the verdict step. The workflow's own would be emitted with the phase from before the exit handler.
func (b *builder) runMetrics() *wfv1.Metrics {
	labels := []*wfv1.MetricLabel{{Key: "recipe", Value: b.Metadata.Name}}
	return &wfv1.Metrics{Prometheus: []*wfv1.Prometheus{
		{Name: "seatrial_runs_total", Help: "Completed runs", Labels: append(slices.Clone(labels), verdictLabel), Counter: &wfv1.Counter{Value: "1"}},
		{Name: "seatrial_run_duration_seconds", Help: "Duration of the last completed run", Labels: labels, Gauge: gauge("{{workflow.duration}}")},
		{Name: "seatrial_last_run_timestamp_seconds", Help: "When the last run completed", Labels: labels, Gauge: gauge("{{=now().Unix()}}")},
	}}
}

func (b *builder) checkMetrics(check string) *wfv1.Metrics {
	labels := []*wfv1.MetricLabel{{Key: "recipe", Value: b.Metadata.Name}, {Key: "check", Value: check}}
	return &wfv1.Metrics{Prometheus: []*wfv1.Prometheus{
		{Name: "seatrial_check_attempts_total", Help: "Attempts of checks", Labels: append(slices.Clone(labels), verdictLabel), Counter: &wfv1.Counter{Value: "1"}},
		{Name: "seatrial_check_duration_seconds", Help: "Duration of the check that ended last", Labels: labels, Gauge: gauge("{{duration}}")},
	}}
}

// gauge spells out realtime, which Argo's validator lets pass and its full CRD requires.
func gauge(value string) *wfv1.Gauge { return &wfv1.Gauge{Value: value, Realtime: new(false)} }
