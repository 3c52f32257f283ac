package docs

import (
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func TestTheTableOfCauses(t *testing.T) {
	rows := [][]string{{"Code", "Blame", "Action", "Meaning", "Remedy"}}
	for _, row := range cause.Rows() {
		remedy := strings.ToUpper(row.Remedy[:1]) + row.Remedy[1:] + "."
		rows = append(rows, []string{ticked(string(row.Code)), string(row.Blame), string(row.Action), row.Meaning, remedy})
	}
	keep(t, "docs/causes.md", "codes", table(rows))
}
