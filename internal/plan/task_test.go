package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLiteralWritesTextAsEncodingJSONDoes(t *testing.T) {
	value := map[string][]string{"z": nil, "é": {}, "<a>": {"a >= 1 && b", "\x01\b\f\t\r\n\x7f", "\u2028\u0085", `"\/`, "😀"}}
	var want strings.Builder
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	require.NoError(t, encoder.Encode(value))
	literal, err := Literal(value)
	require.NoError(t, err)
	require.Equal(t, want.String(), literal)
}
