// Package export writes a report in each of its formats. In all of them, text from logs stays text.
package export

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

// The formats.
const (
	Text     = "text"
	JSON     = "json"
	JUnit    = "junit"
	CTRF     = "ctrf"
	Markdown = "markdown"
	HTML     = "html"
)

// Formats lists the formats, the default first.
func Formats() []string { return []string{Text, JSON, JUnit, CTRF, Markdown, HTML} }

// Document is a report with what some formats show beside it.
type Document struct {
	*report.Report
	Excerpts *report.Excerpts
	// Past holds the recipe's earlier runs by rack, oldest first.
	Past []results.Digest
}

// Write writes a document in one of Formats.
func Write(out io.Writer, format string, d Document) error {
	switch format {
	case Text:
		_, err := io.WriteString(out, d.Text())
		return err
	case JSON:
		return WriteJSON(out, d.Report)
	case JUnit:
		return writeJUnit(out, d)
	case CTRF:
		return WriteJSON(out, ctrfOf(d))
	case Markdown:
		return writeMarkdown(out, d)
	case HTML:
		return writeHTML(out, d)
	}
	return fmt.Errorf("no such format: %s", format)
}

// WriteJSON writes a value as every command prints JSON: indented, with < and > left readable.
func WriteJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
