package export

import (
	_ "embed"
	"io"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

//go:embed report.html
var reportSource string

const mostRows = 200

type page struct {
	Document
	Leading  []report.Lead
	Also     string
	Failures []failure
	MoreRed  int
	rackMap
	Speeds, Soaks []chartRow
	Before, After []report.Section
}

type failure struct {
	verdict.Finding
	Logs []report.Excerpt
}

func writeHTML(out io.Writer, d Document) error {
	p := page{Document: d, rackMap: mapOf(d), Speeds: speedsOf(d), Soaks: soaksOf(d)}
	leads, more := d.Leads()
	p.Leading, p.Also = leads, text.Some(more, verdict.MostNodesInLine)
	p.addFailures()
	for _, section := range d.Sections() {
		switch section.Kind {
		case report.Urgent:
			p.Before = append(p.Before, section)
		case report.Detail:
			p.After = append(p.After, section)
		case report.FailedGangs, report.NextCommand: // the page has places of its own for these
		}
	}
	return writePage(out, reportSource, p)
}

func (p *page) addFailures() {
	findings := p.Distinct()
	for _, wanted := range []results.Verdict{results.Failed, results.Error} {
		for i, f := range findings {
			switch {
			case f.Verdict != wanted:
			case len(p.Failures) < mostRows:
				p.Failures = append(p.Failures, failure{f, p.Excerpts.Of(i)})
			default:
				p.MoreRed++
			}
		}
	}
}
