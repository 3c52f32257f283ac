//go:build install

// Package alerts gives the chart's Prometheus rules to the real promtool.
package alerts

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const repository = "../../../"

type prometheusRule struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
}

func helm(t *testing.T, values string) ([]byte, error) {
	return exec.CommandContext(t.Context(), "helm", "template", "seatrial", repository+"charts/seatrial",
		"--namespace", "trials", "--show-only", "templates/alerts.yaml", "--set", values).CombinedOutput()
}

func rendered(t *testing.T, values string) (rule prometheusRule) {
	t.Helper()
	manifest, err := helm(t, values)
	require.NoError(t, err, string(manifest))
	require.NoError(t, yaml.UnmarshalStrict(manifest, &rule))
	return rule
}

func TestTheRulesByPromtool(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "rules.yaml"), rendered(t, "alerts.enabled=true").Spec, 0o644))
	for _, args := range [][]string{{"check", "rules", "rules.yaml"}, {"test", "rules", "days.yaml", "weeks.yaml"}} {
		promtool := exec.CommandContext(t.Context(), "promtool", args...)
		promtool.Dir = folder
		said, err := promtool.CombinedOutput()
		assert.NoError(t, err, string(said))
	}
}

func TestTheRulesReadWhatTheNightlyEmits(t *testing.T) {
	nightly, err := os.ReadFile(repository + "workflows/generated/nvl72-nightly.yaml")
	require.NoError(t, err)
	read := regexp.MustCompile(`argo_workflows_(\w+)`).FindAllSubmatch(rendered(t, "alerts.enabled=true").Spec, -1)
	require.Len(t, read, 3)
	for _, metric := range read {
		assert.Contains(t, string(nightly), "name: "+string(metric[1])+"\n")
	}
}

func TestTheValues(t *testing.T) {
	rule := rendered(t, "alerts.enabled=true,alerts.namespace=monitoring,alerts.labels.release=stack,alerts.firstScheduledRunWithin=")
	assert.Equal(t, "monitoring stack", rule.Metadata.Namespace+" "+rule.Metadata.Labels["release"])
	assert.NotContains(t, string(rule.Spec), "monitoring")
	assert.NotContains(t, string(rule.Spec), "SeatrialNoScheduledRun")

	for values, refusal := range map[string]string{
		"labelNodes=false": "could not find template",
		"alerts.enabled=true,alerts.firstScheduledRunWithin=soon": "specifications of the schema",
	} {
		said, err := helm(t, values)
		assert.Error(t, err)
		assert.Contains(t, string(said), refusal)
	}
}
