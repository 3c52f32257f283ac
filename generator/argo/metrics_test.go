package argo

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/argoproj/argo-workflows/v3/util/template"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
)

// The scopes are those that Argo's controller makes of a node.
func TestTheVerdictLabelByArgosOwnEvaluator(t *testing.T) {
	label, err := json.Marshal(verdictLabel.Value)
	require.NoError(t, err)
	for want, scope := range map[string]map[string]any{
		"passed":     {"status": "Succeeded", "exitCode": "0", "outputs.parameters.outcome": "passed"},
		"left-out":   {"status": "Succeeded", "exitCode": "0", "outputs.parameters.outcome": "left-out"},
		"failed":     {"status": "Failed", "exitCode": "1", "outputs.parameters.outcome": "error"},
		"incomplete": {"status": "Failed", "exitCode": "4", "outputs.parameters.outcome": "error"},
		"error":      {"status": "Error", "exitCode": "137", "outputs.parameters.outcome": "error"},
	} {
		got, err := template.Replace(string(label), scope, false)
		require.NoError(t, err, want)
		assert.Equal(t, `"`+want+`"`, got)
	}
}

func TestTheAlertsMetricsByArgosOwnEvaluator(t *testing.T) {
	b := &builder{Plan: plan.Plan{Schedule: &plan.Schedule{NextEndsWithin: 90_000}}}
	for status, red := range map[string]string{"Succeeded": "0", "Failed": "1", "Error": "1"} {
		written, err := json.Marshal(b.alertMetrics())
		require.NoError(t, err)
		replaced, err := template.Replace(string(written), map[string]any{
			"status": status, "outputs.parameters.bad-trays": "2", "workflow.namespace": "trials", "workflow.mainEntrypoint": "main",
		}, false)
		require.NoError(t, err)
		var metrics []wfv1.Prometheus
		require.NoError(t, json.Unmarshal([]byte(replaced), &metrics))
		assert.Equal(t, []string{red, "2"}, []string{metrics[0].Gauge.Value, metrics[1].Gauge.Value}, status)
		due, err := strconv.ParseInt(metrics[2].Gauge.Value, 10, 64)
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now().Add(25*time.Hour), time.Unix(due, 0), 10*time.Minute)
	}
}
