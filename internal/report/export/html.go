package export

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"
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
	// mostRacksOpen is how many racks are drawn before the rest are folded away.
	mostRacksOpen   = 24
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
	Style            template.CSS
	Legend           []tally
	Bad              []verdict.BadNode
	Failures         []failure
	MoreBad, MoreRed int
	Racks            []rack
	Open, Folded     []rack
	Speeds           []speed
	Before, After    []report.Section
}

type tally struct {
	Verdict results.NodeVerdict
	Count   int
}

type rack struct {
	Name    string
	Verdict results.NodeVerdict
	Nodes   []verdict.Node
}

type failure struct {
	verdict.Finding
	Logs []report.Excerpt
}

func writeHTML(out io.Writer, d Document) error {
	// Parsed here and not at start-up, which every workload pod would pay for.
	parsed, err := template.New("report").Funcs(template.FuncMap{
		"mark":   func(word string) string { return marks[word] },
		"class":  func(word string) string { return strings.ReplaceAll(word, " ", "-") },
		"orders": report.Orders,
		"plain":  text.Printable,
		"count":  text.Count,
		"short":  func(lines []string) bool { return len(lines) <= mostLinesUnfold },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Document: d, Style: template.CSS(pageStyle), Speeds: speedsOf(d)}
	p.Bad, p.MoreBad = d.BadNodes[:min(len(d.BadNodes), mostRows)], max(0, len(d.BadNodes)-mostRows)
	p.addFailures()
	p.addMap()
	for _, section := range d.Sections() {
		switch {
		case slices.Contains([]string{report.HeadingBadNodes, report.HeadingFailed, report.HeadingErrors}, section.Heading):
		case section.Heading == report.HeadingProblems, section.Heading == report.HeadingRemedies, strings.HasPrefix(section.Heading, report.HeadingOutliers):
			p.Before = append(p.Before, section)
		default:
			p.After = append(p.After, section)
		}
	}
	return parsed.Execute(out, p)
}

func (p *page) addFailures() {
	for _, wanted := range []results.Verdict{results.Failed, results.Error} {
		for i, f := range p.Findings {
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

// addMap draws a small fleet whole. Of a large one it opens the worst racks, under an overview of them all.
func (p *page) addMap() {
	verdicts, counts := p.RackVerdicts(), map[results.NodeVerdict]int{}
	for _, nodes := range p.NodesByRack() {
		first := nodes[0]
		p.Racks = append(p.Racks, rack{Name: cmp.Or(first.Rack, "(no rack)"), Verdict: cmp.Or(verdicts[first.Rack], first.Verdict), Nodes: nodes})
	}
	for _, node := range p.Nodes {
		counts[node.Verdict]++
	}
	for _, each := range results.NodeVerdicts {
		if counts[each] > 0 {
			p.Legend = append(p.Legend, tally{each, counts[each]})
		}
	}
	if len(p.Racks) <= mostRacksOpen {
		p.Open = p.Racks
		return
	}
	worstFirst := slices.Clone(p.Racks)
	slices.SortStableFunc(worstFirst, func(a, b rack) int {
		return slices.Index(results.NodeVerdicts, a.Verdict) - slices.Index(results.NodeVerdicts, b.Verdict)
	})
	for _, r := range worstFirst {
		if r.Verdict != results.NodePassed && len(p.Open) < mostRacksOpen {
			p.Open = append(p.Open, r)
		} else {
			p.Folded = append(p.Folded, r)
		}
	}
}
