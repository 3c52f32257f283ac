package export

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

var (
	//go:embed report.html
	pageSource string
	//go:embed report.css
	pageStyle string
)

const (
	mostRows        = 200
	mostLinesUnfold = 12
)

// marks make the map readable without colour. Gangs and runs share those of nodes.
var marks = map[string]string{
	string(results.NodePassed): "✓", string(results.NodeFailed): "✕", string(results.NodeSuspect): "?", string(results.NodeInconclusive): "~", string(results.NodeError): "!",
	string(results.NodeNotEvaluated): "○", string(results.NodeLeftOut): "–", string(results.NodeSlow): "▼", string(results.RunUnfinished): "…",
}

type page struct {
	Document
	Style    template.CSS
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
	// Parsed here and not at start-up, which every workload pod would pay for.
	parsed, err := template.New("report").Funcs(template.FuncMap{
		"mark":  func(word string) string { return marks[word] },
		"class": func(word string) string { return strings.ReplaceAll(word, " ", "-") },
		"plain": text.Printable,
		"count": text.Count,
		"short": func(lines []string) bool { return len(lines) <= mostLinesUnfold },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Document: d, Style: template.CSS(pageStyle), rackMap: mapOf(d), Speeds: speedsOf(d), Soaks: soaksOf(d)}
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
	return parsed.Execute(out, p)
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
