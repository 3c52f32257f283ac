package export

import (
	"cmp"
	_ "embed"
	"io"
	"slices"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results/record"
)

//go:embed status.html
var statusSource string

type statusPage struct {
	*report.Status
	Map rackMap
	// Leading and Before go above the map, and the others below it.
	Leading, Trailing []shownLead
	Before, After     []report.Section
	Tables            []report.Table
}

// WriteStatusHTML draws the fleet's racks, under what is wrong in them.
func WriteStatusHTML(out io.Writer, s *report.Status) error {
	p := statusPage{Status: s}
	leads, more := s.Leads(mostRows)
	for _, lead := range leads {
		if lead.Tolerated {
			p.Trailing = append(p.Trailing, shownLead{Lead: lead})
		} else {
			p.Leading = append(p.Leading, shownLead{Lead: lead})
		}
	}
	for _, section := range append(more, s.Sections(mostRows)...) {
		if section.Kind == report.Urgent {
			p.Before = append(p.Before, section)
		} else {
			p.After = append(p.After, section)
		}
	}
	var racks []rack
	for _, trays := range s.Racks() {
		r := rack{Name: cmp.Or(trays[0].RackName(), noRack), look: lookOf(slices.MinFunc(trays, report.ByUrgency))}
		for _, t := range trays {
			r.nodes = append(r.nodes, row{look: lookOf(t), Name: t.Node, rackSerial: t.RackSerial, Slot: slotOf(t.Slot), Known: true})
		}
		racks, p.Tables = append(racks, r), append(p.Tables, report.TrayTable(r.Name, trays))
	}
	var looks []look
	for _, t := range slices.SortedFunc(slices.Values(s.Trays), report.ByUrgency) {
		looks = append(looks, lookOf(t))
	}
	p.Map = layOut(racks, append(slices.DeleteFunc(slices.Compact(looks), func(l look) bool { return l == allWell }), allWell))
	return writePage(out, statusSource, p)
}

var allWell = look{word: string(record.Good)}

func lookOf(t *report.TrayStatus) look { return look{string(t.Standing), !t.TakesWork()} }
