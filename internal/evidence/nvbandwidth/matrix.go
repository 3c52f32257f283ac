package nvbandwidth

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

// bandwidthMatrix summarises a matrix row by row.
type bandwidthMatrix struct {
	// latency marks a matrix in nanoseconds, which is checked for gaps and otherwise left out.
	latency       bool
	columns, rows int
	cells         int
	sum, smallest float64
	smallestAt    string
	// gap and diagonalGap name the first cell without a measurement.
	gap, diagonalGap string
	ragged           bool
	// measured holds the cells, each with its row and column as its ends.
	measured []cell
}

func newBandwidthMatrix(description string) *bandwidthMatrix {
	return &bandwidthMatrix{latency: strings.Contains(description, "(ns)")}
}

func (m *bandwidthMatrix) addRow(cells []string) {
	m.ragged = m.ragged || len(cells) != m.columns
	for column, text := range cells {
		value, ok := evidence.Measurement(text)
		switch {
		case ok && value > 0:
			if m.cells == 0 || value < m.smallest {
				m.smallest, m.smallestAt = value, m.place(column)
			}
			if m.cells++; m.cells <= maxCells {
				m.measured = append(m.measured, cell{[2]int{m.rows, column}, value})
			}
			m.sum += value
		case column == m.rows && (ok || text == "N/A"):
			m.diagonalGap = cmp.Or(m.diagonalGap, m.place(column)+" is "+text)
		case m.gap == "":
			m.gap = m.place(column) + " is " + text
		}
	}
	m.rows++
}

func (m *bandwidthMatrix) place(column int) string {
	return fmt.Sprintf("row %d, column %d", m.rows, column)
}

// flaw says why the matrix is not complete evidence, if it is not.
func (m *bandwidthMatrix) flaw() string {
	switch {
	case m.ragged:
		return fmt.Sprintf("a row does not have %d cells", m.columns)
	case m.gap != "":
		return m.gap + ", expected a measurement"
	case m.diagonalGap != "" && m.rows != m.columns: // Only a GPU paired with itself goes unmeasured.
		return fmt.Sprintf("%s in a matrix of %d by %d", m.diagonalGap, m.rows, m.columns)
	case m.cells == 0:
		return "nothing was measured"
	}
	return ""
}
