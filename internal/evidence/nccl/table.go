package nccl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

// ncclRowStart matches a row's size, count and type.
var ncclRowStart = regexp.MustCompile(`^\d+\s+\d+\s+(?:u?int|b?float|half|double|f8|fp8|char)\w*(?:\s|$)`)

// ncclUsualColumns are those of every release from 2.13, unless a flag adds more.
var ncclUsualColumns = strings.Fields("size count type redop root time algbw busbw #wrong time algbw busbw #wrong")

type ncclRow struct {
	bytes            int64
	algGBps, busGBps float64
	checked          bool
	// wrong quotes the column that shows bad data, if any does.
	wrong string
}

// ncclTable reads rows by the names in the header, since versions and flags move the columns.
type ncclTable struct {
	// lead names the columns before the measurements; group those of one placement.
	lead, group []string
	// piece holds the start of a row that another line interrupted.
	piece      []string
	unreadable string
}

// newNCCLTable returns nil for a header that lacks the columns that are judged.
func newNCCLTable(header []string) *ncclTable {
	first := slices.Index(header, "algbw") - 1
	if first < 3 {
		return nil
	}
	width := slices.Index(header[first+2:], "algbw") + 1
	if width < 4 || header[first+2] != "busbw" {
		return nil
	}
	group := header[first : first+width]
	if !slices.Contains(group, "#wrong") && !slices.Contains(group, "error") {
		return nil
	}
	return &ncclTable{lead: header[:first], group: group}
}

// read returns a row once its last piece has arrived.
func (t *ncclTable) read(text string, ranks int) (ncclRow, bool) {
	if !evidence.StartsWithDigit(text) {
		return ncclRow{}, false
	}
	if ncclRowStart.MatchString(text) {
		t.dropPiece()
	} else if t.piece == nil {
		return ncclRow{}, false
	}
	t.piece = append(t.piece, strings.Fields(text)...)

	lead := len(t.lead)
	if slices.Contains(t.lead, "redop") && len(t.piece) > 3 && (evidence.StartsWithDigit(t.piece[3]) || t.piece[3] == "-1") {
		lead-- // Some collectives leave this column blank.
	}
	if len(t.piece) < lead+2*len(t.group) {
		return ncclRow{}, false
	}
	row, ok := t.row(t.piece[0], t.piece[2], t.piece[lead:], ranks)
	if !ok {
		t.dropPiece()
	}
	t.piece = nil
	return row, ok
}

func (t *ncclTable) dropPiece() {
	if t.unreadable == "" {
		t.unreadable = strings.Join(t.piece, " ")
	}
	t.piece = nil
}

func (t *ncclTable) row(size, dataType string, cells []string, ranks int) (ncclRow, bool) {
	bytes, err := strconv.ParseInt(size, 10, 64)
	alg, algOK := evidence.Measurement(cells[1])
	bus, busOK := evidence.Measurement(cells[2])
	row := ncclRow{bytes: bytes, algGBps: alg, busGBps: bus}
	for i, cell := range cells[:2*len(t.group)] {
		column := t.group[i%len(t.group)]
		if column != "#wrong" && column != "error" || cell == "N/A" {
			continue
		}
		row.checked = true
		limit := 0.0
		if column == "error" {
			limit = allowedDeviation(dataType, ranks)
		}
		if value, ok := evidence.Measurement(cell); (!ok || value > limit) && row.wrong == "" {
			row.wrong = column + " " + cell
		}
	}
	return row, err == nil && algOK && busOK
}

// allowedDeviation is the rounding error that nccl-tests before 2.13 accepts in its "error" column.
func allowedDeviation(dataType string, ranks int) float64 {
	// The column has one significant digit, so it may overstate by half.
	additions := 1.5 * float64(max(ranks-1, 1))
	switch dataType {
	case "half", "bfloat16":
		return 1e-2 * additions
	case "float":
		return 1e-5 * additions
	case "double":
		return 1e-12 * additions
	}
	return 0
}
