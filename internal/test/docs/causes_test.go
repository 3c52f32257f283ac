package docs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
)

func TestTheTableOfCauses(t *testing.T) {
	rows := [][]string{{"Code", "Blame", "Action", "Meaning", "Remedy"}}
	for _, row := range cause.Rows() {
		remedy := strings.ToUpper(row.Remedy[:1]) + row.Remedy[1:] + "."
		rows = append(rows, []string{ticked(string(row.Code)), string(row.Blame), string(row.Action), row.Meaning, remedy})
	}
	keep(t, "docs/reference/causes.md", "codes", table(rows))
}

func TestTheTableOfXids(t *testing.T) {
	const note = "none: a note, which fails nothing"
	numbers := map[string][]string{}
	for xid := 1; xid < 256; xid++ {
		if xid >= 144 && xid <= 150 || xid == 154 { // the rest of their line decides
			continue
		}
		parser := kernel.Format.New(evidence.Want{})
		parser.Line(fmt.Appendf(nil, "[ 1.0] NVRM: Xid (PCI:0009:01:00): %d, pid=1, name=tool, details", xid))
		result := note
		if causes := parser.Finish().Causes; len(causes) > 0 {
			result = ticked(string(causes[0].Code))
		}
		numbers[result] = append(numbers[result], strconv.Itoa(xid))
	}
	delete(numbers, ticked(string(cause.UnknownXid)))
	rows := [][]string{{"Xids", "Cause"}}
	for _, result := range slices.Sorted(maps.Keys(numbers)) {
		rows = append(rows, []string{strings.Join(numbers[result], ", "), result})
	}
	keep(t, "docs/reference/parsers.md", "xids", table(rows))
}
