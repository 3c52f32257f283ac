package plan

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLiteralHidesWhatArgoAndTheKubeletWouldExpand(t *testing.T) {
	texts := []string{"{{workflow.name}}", "{{=1 + 1}}", "{{{a}}}", "$(HOME) $$ ${x}", `\{{ \$ \u0024`, "a < b && c", "}}"}
	// Nested objects end in braces that are not text.
	value := map[string]map[string][]string{"{{key}}": {"$key": texts}}
	literal, err := Literal(value)
	require.NoError(t, err)
	require.NotRegexp(t, `\{\{|\}\}|\$`, literal)

	var read map[string]map[string][]string
	require.NoError(t, json.Unmarshal([]byte(literal), &read))
	require.Equal(t, value, read)
}
