package argo

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
)

// portableFields are Argo's fields that the output uses, by type. Argo's Go types allow many that 3.6 lacks
// (Backoff.Cap, Template.Annotations, Mutex.Database) or that 4.0 dropped (Schedule, Mutex), so look one up before adding it.
var portableFields = map[string][]string{
	"ArchiveStrategy":  {"None"},
	"Arguments":        {"Parameters"},
	"Artifact":         {"Archive", "Name", "Optional", "Path"},
	"Backoff":          {"Duration"},
	"ContinueOn":       {"Error", "Failed"},
	"Counter":          {"Value"},
	"CronWorkflowSpec": {"ConcurrencyPolicy", "FailedJobsHistoryLimit", "Schedules", "StartingDeadlineSeconds", "SuccessfulJobsHistoryLimit", "Timezone", "WorkflowSpec"},
	"DAGTask":          {"Arguments", "Depends", "Name", "Template", "When"},
	"DAGTemplate":      {"FailFast", "Target", "Tasks"},
	"Gauge":            {"Realtime", "Value"},
	"Inputs":           {"Parameters"},
	"Metadata":         {"Annotations", "Labels"},
	"MetricLabel":      {"Key", "Value"},
	"Metrics":          {"Prometheus"},
	"Mutex":            {"Name"},
	"Outputs":          {"Artifacts", "Parameters"},
	"ParallelSteps":    {"Steps"},
	"Parameter":        {"Default", "Description", "Enum", "Name", "Value", "ValueFrom"},
	"Prometheus":       {"Counter", "Gauge", "Help", "Labels", "Name", "When"},
	"PodGC":            {"LabelSelector"},
	"RetryStrategy":    {"Backoff", "Expression", "Limit", "RetryPolicy"},
	"Synchronization":  {"Mutexes"},
	"Template":         {"ActiveDeadlineSeconds", "Affinity", "AutomountServiceAccountToken", "Container", "DAG", "Inputs", "Metrics", "Name", "NodeSelector", "Outputs", "PodSpecPatch", "RetryStrategy", "Steps", "Synchronization", "Volumes"},
	"ValueFrom":        {"Default", "Path"},
	"WorkflowMetadata": {"Annotations", "Labels"},
	"WorkflowSpec": {
		"ActiveDeadlineSeconds", "Affinity", "Arguments", "AutomountServiceAccountToken", "Entrypoint", "ImagePullSecrets", "OnExit", "Parallelism", "PodGC", "PodMetadata",
		"PodPriorityClassName", "SecurityContext", "ServiceAccountName", "TemplateDefaults", "Templates", "Tolerations", "Volumes", "WorkflowMetadata", "WorkflowTemplateRef",
	},
	"WorkflowStep":        {"Arguments", "ContinueOn", "Name", "Template", "WithParam"},
	"WorkflowTemplateRef": {"Name"},
}

func TestOnlyPortableFieldsAreUsed(t *testing.T) {
	shipped, err := filepath.Glob("../../workflows/*.yaml")
	require.NoError(t, err)
	golden, err := filepath.Glob("../../testdata/golden/*/recipe.yaml")
	require.NoError(t, err)

	used := map[string][]string{}
	for _, path := range append(shipped, golden...) {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		results, err := compile.Sources([]compile.Source{{Name: path, Data: data}}, compile.Options{})
		require.NoError(t, err)
		for _, result := range results {
			template := WorkflowTemplate(result.Plan)
			collectFields(reflect.ValueOf(template.Spec), used)
			if result.Schedule != nil {
				collectFields(reflect.ValueOf(cronWorkflow(template, result.Schedule).Spec), used)
			}
		}
	}
	require.Equal(t, portableFields, used)
}

func collectFields(value reflect.Value, used map[string][]string) {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			collectFields(item, used)
		}
	case value.Kind() == reflect.Struct && value.Type().PkgPath() == reflect.TypeFor[wfv1.Template]().PkgPath():
		owner := value.Type().Name()
		for field, content := range value.Fields() {
			if !content.IsZero() {
				used[owner] = slices.Compact(slices.Sorted(slices.Values(append(used[owner], field.Name))))
				collectFields(content, used)
			}
		}
	}
}
