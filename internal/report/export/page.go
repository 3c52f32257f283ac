package export

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/text"
)

var (
	//go:embed page.html
	pieces string
	//go:embed report.css
	pageStyle string
)

const mostLinesUnfold = 12

// marks make the map readable without colour. Gangs and runs share those of nodes.
var marks = map[string]string{
	string(results.NodePassed): "✓", string(results.NodeFailed): "✕", string(results.NodeSuspect): "?", string(results.NodeInconclusive): "~", string(results.NodeError): "!",
	string(results.NodeNotEvaluated): "○", string(results.NodeLeftOut): "–", string(results.NodeSlow): "▼", string(results.RunUnfinished): "…",
	string(record.Good): "✓", string(record.Bad): "✕", string(record.Unproven): "~", string(report.Untested): "○",
}

// isRow tells a line of a log whose columns would no longer line up if it were wrapped.
func isRow(line string) bool { return strings.Count(strings.TrimSpace(line), "   ") >= 3 }

func classOf(word string) string { return strings.ReplaceAll(word, " ", "-") }

// writePage fills in a page, which may use the pieces that all pages share.
func writePage[T any](out io.Writer, source string, content T) error {
	// Parsed here and not at start-up, which every workload pod would pay for.
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"mark":  func(word string) string { return marks[word] },
		"class": classOf,
		"plain": text.Printable,
		"count": text.Count,
		"row":   isRow,
		"short": func(lines []string) bool { return len(lines) <= mostLinesUnfold },
	}).Parse(pieces + source)
	if err != nil {
		return err
	}
	return parsed.Execute(out, content)
}
