package perftest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func cite(q *evidence.Quotation) {
	errors := 0
	for i, text := range q.Texts {
		// perftest adds a line for each function that it unwinds.
		if c, known := errorOf(text); known && errors < 3 && q.Has(c.Code) && !strings.HasPrefix(text, causeLine) {
			errors++
			q.Cite(i)
		}
	}
	switch {
	case slices.Contains(q.Texts, OpeningLine):
		citeNICs(q)
	case q.Missed(MetricGbps, metricLatency, metricTail, evidence.MetricMessageBytes):
		citeTables(q)
	}
}

// citeNICs cites what the driver concluded of the NICs at fault, beside the results of the others.
func citeNICs(q *evidence.Quotation) {
	for i, text := range q.Texts {
		var nic NIC
		var c cause.Cause
		if encoded, found := strings.CutPrefix(text, nicLine); found && json.Unmarshal([]byte(encoded), &nic) == nil {
			if q.Show(i); q.Concerns(cause.NIC, nic.ID) && q.Missed(MetricGbps, MetricPercent) {
				q.Cite(i)
			}
		} else if encoded, found := strings.CutPrefix(text, causeLine); found && json.Unmarshal([]byte(encoded), &c) == nil && q.Has(c.Code) {
			q.Cite(i)
		}
	}
}

// citeTables cites the row that counts in each table.
func citeTables(q *evidence.Quotation) {
	var t tables
	var ignored evidence.Findings
	heading, judged := -1, -1
	for i, text := range q.Texts {
		before := t.judged
		switch t.read(text, &ignored); {
		case t.judged == nil && before != nil:
			q.Cite(judged, heading)
		case !slices.Equal(t.judged, before):
			judged = i
		}
		if strings.HasPrefix(text, "#bytes") {
			heading = i
		}
	}
	q.Cite(judged, heading)
}
