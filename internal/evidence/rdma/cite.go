package rdma

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// CitePorts cites the ports that the causes name. If one is missing, or several are at fault, it cites them all.
func CitePorts(q *evidence.Quotation) {
	if !q.Has(cause.PortDown, cause.NoActivePort) && (len(q.Broken) == 0 || !q.Missed(MetricActivePorts, MetricPortRate)) {
		return
	}
	var active []int
	for i, text := range q.Texts {
		rest, isPort := strings.CutPrefix(text, portPrefix)
		switch p, _ := readPort(rest); {
		case !isPort, p.ignored, !q.Concerns(cause.NIC, p.String()):
		case p.active():
			active = append(active, i)
		default:
			q.Cite(i)
		}
	}
	// Those that are down come first, since there is room for only so many.
	for _, i := range active {
		q.Cite(i)
	}
}
