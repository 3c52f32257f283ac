package witness

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

// CiteReading cites the last reading of a part, beside its first. A reading is so many lines that begin with a label, of which one is wanted.
func CiteReading(q *evidence.Quotation, label string, wanted, lines int) {
	find := func(moment string) int {
		found, count := -1, 0
		for i, text := range q.Texts {
			if strings.HasPrefix(text, moment+label) {
				if count%lines == wanted {
					found = i
				}
				count++
			}
		}
		return found
	}
	if before, after := find(BeforeLine), find(AfterLine); after >= 0 {
		q.Cite(after, before)
	} else {
		q.Cite(before)
	}
}
