package stream

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func cite(q *evidence.Quotation) {
	heading := -1
	for i, text := range q.Texts {
		socket, ofSocket := strings.CutPrefix(text, socketPrefix)
		switch {
		case strings.HasPrefix(text, "Function "):
			heading = i
		case strings.HasPrefix(text, "Failed Validation"):
			q.Cite(i)
		case strings.HasPrefix(text, "Triad:") && q.Missed(metricTriad):
			q.Cite(i, heading)
		case ofSocket:
			var alone parser
			alone.readSocket(socket)
			if q.Show(i); alone.Causes != nil || q.Missed(metricTriad) && q.Concerns(cause.Host, alone.Parts[0].Part.ID) {
				q.Cite(i)
			}
		}
	}
}
