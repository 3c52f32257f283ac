package docs

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the generated sections of the manual")

const root = "../../.."

// keep compares the text between a page's `<!-- generated: NAME -->` and `<!-- end -->` with what it should be.
func keep(t *testing.T, page, name, want string) {
	t.Helper()
	path := filepath.Join(root, page)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	opening, closing := "<!-- generated: "+name+" -->\n", "<!-- end -->\n"
	before, rest, opened := strings.Cut(string(data), opening)
	have, after, closed := strings.Cut(rest, closing)
	require.True(t, opened && closed, "%s lacks the lines %q and %q", page, opening, closing)

	want = "\n" + strings.TrimSpace(want) + "\n\n"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(before+opening+want+closing+after), 0o666))
		return
	}
	require.Equal(t, want, have, "%s is out of date; run `make docs`", page)
}

// table writes a Markdown table, whose first row is its heading.
func table(rows [][]string) string {
	cell := strings.NewReplacer("|", `\|`, "\n", " ")
	var text strings.Builder
	for i, row := range rows {
		for _, value := range row {
			text.WriteString("| " + cell.Replace(value) + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

// ticked writes each word as code, with commas between them. An empty word is left out.
func ticked(words ...string) string {
	var spans []string
	for _, word := range words {
		if word != "" {
			spans = append(spans, "`"+word+"`")
		}
	}
	return strings.Join(spans, ", ")
}
