package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// NoValue stands in a cell that has nothing to say.
const NoValue = "-"

// Table is a heading, and rows of printable cells under the names of their columns.
type Table struct {
	Heading string
	Columns []string
	Rows    [][]string
}

func (t *Table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(oneLine(cell), NoValue)
	}
	t.Rows = append(t.Rows, cells)
}

// Text is the whole block.
func (t Table) Text() string { return block(t.Heading, t.lines()) }

func (t Table) lines() []string {
	var content strings.Builder
	out := tabwriter.NewWriter(&content, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, strings.ToUpper(strings.Join(t.Columns, "\t")))
	for _, row := range t.Rows {
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	_ = out.Flush() // a strings.Builder cannot fail
	return strings.Split(strings.TrimSuffix(content.String(), "\n"), "\n")
}

// day is empty for a time that is not known.
func day(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}
