package argo

import (
	"encoding/json"
	"testing"

	"github.com/argoproj/argo-workflows/v3/util/template"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The scopes are those that Argo's controller makes of a node.
func TestTheVerdictLabelByArgosOwnEvaluator(t *testing.T) {
	label, err := json.Marshal(verdictLabel.Value)
	require.NoError(t, err)
	for want, scope := range map[string]map[string]any{
		"passed":     {"status": "Succeeded", "exitCode": "0", "outputs.parameters.outcome": "passed"},
		"unselected": {"status": "Succeeded", "exitCode": "0", "outputs.parameters.outcome": "unselected"},
		"failed":     {"status": "Failed", "exitCode": "1", "outputs.parameters.outcome": "error"},
		"incomplete": {"status": "Failed", "exitCode": "4", "outputs.parameters.outcome": "error"},
		"error":      {"status": "Error", "exitCode": "137", "outputs.parameters.outcome": "error"},
	} {
		got, err := template.Replace(string(label), scope, false)
		require.NoError(t, err, want)
		assert.Equal(t, `"`+want+`"`, got)
	}
}
