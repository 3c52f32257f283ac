package counters

import (
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// CiteReadings cites the counters of the faulty links and ports after a check, beside those before it.
func CiteReadings(q *evidence.Quotation) {
	for _, c := range q.Causes {
		var label string
		switch {
		case c.Code == cause.PCIeErrors:
			label = pciFunction{part: c.Part}.label()
		case c.Part.Kind == cause.NVLink:
			gpu, _, _ := strings.Cut(c.Part.ID, "/")
			label = (&link{gpu: evidence.Integer(gpu), part: cause.Part{ID: c.Part.Link()}}).label()
		case c.Part.Kind == cause.NIC:
			label = portLabel(c.Part.ID)
		default:
			continue
		}
		witness.CiteReading(q, label, 0, 1)
	}
}

// Each line of a reading begins with its part's label.

func (l *link) label() string       { return l.String() + ": " }
func (f pciFunction) label() string { return "PCIe of " + f.String() + ": " }
func portLabel(name string) string  { return "port " + name + ": " }
