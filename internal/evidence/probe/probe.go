// Package probe reads the items that a cluster check reports, and words their lines.
package probe

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// ItemStatus is what a cluster check found of one item.
type ItemStatus string

// The statuses of an item.
const (
	ItemPassed    ItemStatus = "passed"
	ItemWarning   ItemStatus = "warning"
	ItemFailed    ItemStatus = "failed"
	ItemError     ItemStatus = "error"
	ItemUnreached ItemStatus = "unreached"
)

const itemPrefix = "SEATRIAL_ITEM "

// ItemLine is the final line about one item. The text must be one line.
func ItemLine(status ItemStatus, text string) string { return itemPrefix + string(status) + " " + text }

// EndLine follows the items, and counts them so that a lost line is noticed.
func EndLine(items int) string { return fmt.Sprintf("SEATRIAL_END %d in all", items) }

var endLine = regexp.MustCompile(`^SEATRIAL_END (\d{1,9}) in all$`)

// Format declares the parser.
var Format = evidence.Format{Name: "probe", New: newProbeItems, Cite: cite, Metrics: []evidence.Metric{
	{Name: "itemsPassed", Label: "Items passed", Description: "Items that are as expected"},
	{Name: "itemsWarned", Label: "Items with a warning", Description: "Constraints of severity warning that do not hold"},
	{Name: "itemsFailed", Label: "Items failed", Description: "Items that are not as expected"},
	{Name: "itemsNotEvaluated", Label: "Items not evaluated", Description: "Items that the budget did not reach, or that could not be read"},
}}

// probeItems reads what the cluster checks print.
type probeItems struct {
	evidence.Findings
	counts map[ItemStatus]int
	// first holds the earliest texts of each status.
	first map[ItemStatus][]string
	items int
}

func newProbeItems(evidence.Want) evidence.Parser {
	return &probeItems{counts: map[ItemStatus]int{}, first: map[ItemStatus][]string{}}
}

func (p *probeItems) Line(line []byte) {
	for text := range evidence.Texts(line) {
		if item, ok := strings.CutPrefix(text, itemPrefix); ok {
			p.Seen, p.Complete = true, false
			p.read(item)
		} else if m := endLine.FindStringSubmatch(text); m != nil {
			p.Seen, p.Complete = true, true
			if evidence.Integer(m[1]) != p.items {
				p.Gap("the closing line counts %s items, and the log has %d", m[1], p.items)
			}
		}
	}
}

func (p *probeItems) read(item string) {
	p.items++
	word, text, _ := strings.Cut(item, " ")
	for _, status := range []ItemStatus{ItemPassed, ItemWarning, ItemFailed, ItemError, ItemUnreached} {
		if word == string(status) && text != "" {
			p.counts[status]++
			if len(p.first[status]) < evidence.MaxCauses {
				p.first[status] = append(p.first[status], strings.Clone(evidence.Clip(text, evidence.MaxSentenceBytes)))
			}
			return
		}
	}
	p.Gap("unreadable item %q", item)
}

func (p *probeItems) Finish() evidence.Evidence {
	switch {
	case !p.Seen:
		p.Gap("the log has no %sline", itemPrefix)
		return p.Evidence
	case !p.Complete:
		p.Gap("no closing line follows the last item, so the log may be cut short")
	case p.items == 0:
		p.Gap("there was nothing to check")
	}
	if p.counts[ItemError] > 0 {
		p.Fail(cause.ClusterUnreadable, "%s", p.first[ItemError][0])
		p.Omitted += p.counts[ItemError] - 1
	}
	// Failures come first, but never crowd out the fact that the budget ran out.
	p.list(ItemFailed, cause.ClusterUnready, evidence.MaxCauses-min(p.counts[ItemUnreached], 1))
	p.list(ItemUnreached, cause.EvidenceMissing, evidence.MaxCauses)
	for i, text := range p.first[ItemWarning] {
		if rest := p.counts[ItemWarning] - i; i == evidence.MaxNotes-1 && rest > 1 {
			text = fmt.Sprintf("%d more are in the log", rest)
		}
		p.Note("warning: %s", text)
	}
	p.Metric("itemsPassed", float64(p.counts[ItemPassed]))
	p.Metric("itemsWarned", float64(p.counts[ItemWarning]))
	p.Metric("itemsFailed", float64(p.counts[ItemFailed]))
	p.Metric("itemsNotEvaluated", float64(p.counts[ItemUnreached]+p.counts[ItemError]))
	return p.Evidence
}

// list adds the items of a status until there are limit causes, and counts the rest.
func (p *probeItems) list(status ItemStatus, code cause.Code, limit int) {
	shown := p.first[status][:min(len(p.first[status]), max(limit-len(p.Causes), 0))]
	for _, text := range shown {
		p.Fail(code, "%s", text)
	}
	p.Omitted += p.counts[status] - len(shown)
}
