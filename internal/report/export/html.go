package export

import (
	_ "embed"
	"io"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

//go:embed report.html
var reportSource string

const mostRows = 200

type page struct {
	Document
	Leading []shownLead
	Also    string
	// OtherLogs are the excerpts that no lead shows.
	OtherLogs []report.Excerpt
	rackMap
	Speeds, Soaks []chartRow
	Before, After []report.Section
}

// shownLead is a lead with the lines that its signs rest on.
type shownLead struct {
	report.Lead
	Logs []report.Excerpt
}

func writeHTML(out io.Writer, d Document) error {
	p := page{Document: d, rackMap: mapOf(d), Speeds: speedsOf(d), Soaks: soaksOf(d)}
	p.addLeads()
	for _, section := range d.Sections() {
		switch section.Kind {
		case report.FailedGangs, report.Urgent:
			p.Before = append(p.Before, section)
		case report.Detail:
			p.After = append(p.After, section)
		case report.NextCommand, report.PassedSteps: // the page has places of its own for these
		}
	}
	return writePage(out, reportSource, p)
}

// addLeads shows each excerpt once, with the first lead that it bears on.
func (p *page) addLeads() {
	shown := sets.New[string]()
	unshown := func(excerpts []report.Excerpt) (rest []report.Excerpt) {
		for _, excerpt := range excerpts {
			if key := excerpt.Title + excerpt.Text(); !shown.Has(key) {
				shown.Insert(key)
				rest = append(rest, excerpt)
			}
		}
		return rest
	}
	leads, more := p.Leads()
	for _, lead := range leads {
		p.Leading = append(p.Leading, shownLead{lead, unshown(p.Excerpts.OfLead(lead))})
	}
	p.Also = text.Some(more, verdict.MostNodesInLine)
	for i := range p.Distinct() {
		p.OtherLogs = append(p.OtherLogs, unshown(p.Excerpts.Of(i))...)
	}
}
