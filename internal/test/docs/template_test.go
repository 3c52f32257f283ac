package docs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// nightlyTemplate has a schedule, and so every metric.
func nightlyTemplate(t *testing.T) wfv1.WorkflowSpec {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, "workflows/generated/nvl72-nightly.yaml"))
	require.NoError(t, err)
	var template wfv1.WorkflowTemplate
	require.NoError(t, yaml.Unmarshal(data, &template))
	require.Equal(t, "WorkflowTemplate", template.Kind)
	return template.Spec
}

func TestTheTableOfRunParameters(t *testing.T) {
	rows := [][]string{{"Parameter", "Meaning, in `nvl72-nightly`"}}
	for _, parameter := range nightlyTemplate(t).Arguments.Parameters {
		require.NotNil(t, parameter.Description, parameter.Name)
		rows = append(rows, []string{ticked(parameter.Name), parameter.Description.String()})
	}
	keep(t, "docs/reference/runs.md", "parameters", table(rows))
}

func TestTheTableOfPrometheusMetrics(t *testing.T) {
	metrics := map[string][]string{}
	for _, template := range nightlyTemplate(t).Templates {
		if template.Metrics == nil {
			continue
		}
		for _, metric := range template.Metrics.Prometheus {
			var labels []string
			for _, label := range metric.Labels {
				labels = append(labels, label.Key)
			}
			metrics[metric.Name] = []string{ticked(metric.Name), ticked(labels...), metric.Help}
		}
	}
	rows := [][]string{{"Metric", "Labels", "Meaning"}}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		rows = append(rows, metrics[name])
	}
	keep(t, "docs/reference/reports.md", "metrics", table(rows))
}
