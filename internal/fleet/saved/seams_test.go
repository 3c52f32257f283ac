package saved

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFlowStyleIsCutBetweenItems(t *testing.T) {
	const count = 900
	fields := `    metadata: {
      annotations: {
        note: "\
          }, {\n\
          ` + strings.Repeat("x", 10_000) + `\
          ",
      },
      name: "n%d",
    },
    more: [{
      metadata: {name: "nested"},
    }, {
      metadata: {name: "nested"},
    }],
`
	cuddled := "items: [{\n" + strings.TrimSuffix(repeated(fields+"  }, {\n", count), ", {\n") + "]"
	apart := repeated("    {\n"+strings.ReplaceAll("  "+fields, "\n ", "\n   ")+"    },\n", count)
	for form, text := range map[string]string{
		"kubectl":         "---\n{\n  apiVersion: \"v1\",\n  " + cuddled + ",\n  kind: \"List\",\n}\n",
		"yq":              "{\n  kind: \"List\",\n  items: [\n" + apart + "  ],\n}\n",
		"after the mark":  "--- {\n  \"items\": [ # all\n" + apart + "  ],\n}\n",
		"in block style":  "items: [\n" + apart + "]\nkind: List\n",
		"an item a line":  "items: [\n" + repeated("  {metadata: {name: n%d}, note: "+strings.Repeat("x", 10_000)+"},\n", count) + "]\n",
		"before a longer": "---\n{\n  " + cuddled + ",\n  other: [{\n" + repeated("  }, {\n", 2*pieceStarts) + "  }],\n}\n",
	} {
		require.Greater(t, len(text), MaxNodeBytes)
		nodes, err := Read("nodes", strings.NewReader(text))
		require.NoError(t, err, form)
		require.Len(t, nodes, count, form)
		for i, node := range nodes {
			require.Equal(t, fmt.Sprint("n", i), node.Name, form)
		}
	}
}

func TestAMistakeAtASeamKeepsItsPlace(t *testing.T) {
	start := "---\n{\n  items: [{\n" + repeated("    metadata: {name: n%d},\n  }, {\n", pieceStarts)
	_, err := Read("nodes", strings.NewReader(start+"    kind: Pod,\n  }],\n}\n"))
	require.ErrorContains(t, err, fmt.Sprintf("nodes:%d:6: expected a Node", 3+2*pieceStarts))
	_, err = Read("nodes", strings.NewReader(start+"    metadata: {name: last},\n"))
	require.ErrorContains(t, err, "not valid YAML")
}
