package report

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

const mostUnaskedInLine = 24

// UnaskedLines says what a partial run's parameters left out of its recipe. It is empty for any other run.
func (r *Report) UnaskedLines() (lines []string) {
	header, noun := r.run.Header, r.Noun()
	if header.Parameters.TeardownOnly {
		return []string{"every check: only teardown ran"}
	}
	var checks []string
	for _, check := range header.Outline.Checks {
		if !header.Parameters.Selects(check.Name) {
			checks = append(checks, check.Name)
		}
	}
	if checks != nil {
		lines = append(lines, fmt.Sprintf("%d of %s: %s", len(checks), text.Count(len(header.Outline.Checks), "check"), strings.Join(checks, ", ")))
	}
	switch asked, survey := header.Parameters.Narrowing, r.run.Survey; {
	case !asked.Narrows():
	case survey == nil || survey.Unasked == nil:
		named := labelled("rack ", text.Some(asked.Racks, mostUnaskedInLine), "", text.Some(asked.Nodes, mostUnaskedInLine))
		lines = append(lines, fmt.Sprintf("every %s of the target but %s", noun, named))
	default:
		if racks := survey.Unasked.Racks; racks != nil {
			lines = append(lines, text.Count(len(racks), "rack")+": "+text.Some(racks, mostUnaskedInLine))
		}
		if nodes := survey.Unasked.Nodes; nodes != nil {
			lines = append(lines, text.Count(survey.Unasked.NodeCount, noun)+": "+someOf(nodes, survey.Unasked.NodeCount))
		}
	}
	if r.Partial && lines == nil {
		return []string{"nothing was left out; the run counts as partial only because it names checks, racks or nodes"}
	}
	return lines
}

func someOf(first []string, count int) string {
	if count == len(first) {
		return strings.Join(first, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), count-len(first))
}
