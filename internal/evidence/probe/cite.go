package probe

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

func cite(q *evidence.Quotation) {
	for _, status := range []ItemStatus{ItemError, ItemFailed, ItemUnreached} {
		q.CiteWhere(func(text string) bool { return strings.HasPrefix(text, ItemLine(status, "")) })
	}
}
