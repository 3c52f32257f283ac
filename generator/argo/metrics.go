package argo

import (
	"fmt"
	"slices"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	outcomeOutput  = "outcome"
	badTraysOutput = "bad-trays"
	notCounted     = "unknown"
)

// verdictLabel reads a runner's exit code, and for a step that succeeded, its outcome.
// A pod that was killed has some other code, and so counts as an error.
var verdictLabel = &wfv1.MetricLabel{Key: "verdict", Value: fmt.Sprintf(
	`{{=status == 'Succeeded' ? outputs.parameters.%s : exitCode == '%d' ? 'failed' : exitCode == '%d' ? 'incomplete' : 'error'}}`, outcomeOutput, plan.ExitFailed, plan.ExitFinal)}

// measure gives a pod its metrics, and the output that they read.
func measure(pod *wfv1.Template, metrics *wfv1.Metrics) {
	pod.Metrics = metrics
	offerOutput(pod, outcomeOutput, plan.OutcomeFile, "error")
}

func offerOutput(pod *wfv1.Template, name, path, ifMissing string) {
	pod.Outputs.Parameters = append(pod.Outputs.Parameters, wfv1.Parameter{Name: name, ValueFrom: &wfv1.ValueFrom{Path: path, Default: wfv1.AnyStringPtr(ifMissing)}})
}

// measureRun hangs the run's metrics on the verdict step. The workflow's own would be emitted with the phase from before the exit handler.
// Argo collects the outputs of a red pod too, and only the pod's own metrics read them, so a missing one holds nothing up.
func (b *builder) measureRun(verdict *wfv1.Template) {
	measure(verdict, &wfv1.Metrics{Prometheus: slices.Concat(b.runMetrics(), b.alertMetrics())})
	offerOutput(verdict, badTraysOutput, plan.BadTraysFile, notCounted)
}

// alertMetrics are what the chart's rules read. They are gauges, since a counter that first appears at 1 shows no increase.
func (b *builder) alertMetrics() []*wfv1.Prometheus {
	// A scrape would rename the label "namespace", which it gives the controller's.
	ofNamespace := []*wfv1.MetricLabel{{Key: "workflow_namespace", Value: "{{workflow.namespace}}"}}
	ofRecipe := append([]*wfv1.MetricLabel{{Key: "recipe", Value: b.Metadata.Name}}, ofNamespace...)
	ofCluster := ofNamespace
	if secret := b.Outline.Target.KubeconfigSecret; secret != "" {
		ofCluster = append([]*wfv1.MetricLabel{{Key: "kubeconfig_secret", Value: secret}}, ofNamespace...)
	}
	badTrays := "{{outputs.parameters." + badTraysOutput + "}}"
	const notTeardownOnly = "'{{workflow.mainEntrypoint}}' == '" + plan.MainEntrypoint + "'"
	metrics := []*wfv1.Prometheus{
		{Name: "seatrial_last_run_red", Help: "1 if the last run was not green", Labels: ofRecipe, When: notTeardownOnly, Gauge: gauge("{{=status == 'Succeeded' ? 0 : 1}}")},
		{Name: "seatrial_bad_trays", Help: "Bad trays in the last report", Labels: ofCluster, When: "'" + badTrays + "' != '" + notCounted + "'", Gauge: gauge(badTrays)},
	}
	if b.Schedule == nil {
		return metrics
	}
	return append(metrics, &wfv1.Prometheus{
		Name: "seatrial_next_run_due_timestamp_seconds", Help: "When the next scheduled run will have completed", Labels: ofRecipe,
		Gauge: gauge(fmt.Sprintf("{{=now().Unix() + %d}}", int64(b.Schedule.NextEndsWithin))),
	})
}

func (b *builder) runMetrics() []*wfv1.Prometheus {
	labels := []*wfv1.MetricLabel{{Key: "recipe", Value: b.Metadata.Name}}
	return []*wfv1.Prometheus{
		{Name: "seatrial_runs_total", Help: "Completed runs", Labels: append(slices.Clone(labels), verdictLabel), Counter: &wfv1.Counter{Value: "1"}},
		{Name: "seatrial_run_duration_seconds", Help: "Duration of the last completed run", Labels: labels, Gauge: gauge("{{workflow.duration}}")},
		{Name: "seatrial_last_run_timestamp_seconds", Help: "When the last run completed", Labels: labels, Gauge: gauge("{{=now().Unix()}}")},
	}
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
