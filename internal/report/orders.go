package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

type action struct {
	cause.Action
	// words serve a cause whose action is not that of its code, as an Xid's may be.
	words string
}

// actions has the gravest first. A link is inspected before a reboot or reset clears its counters.
var actions = []action{
	{cause.Replace, "have the part replaced"},
	{cause.InspectLink, "inspect the link"},
	{cause.Reboot, "reboot the node"},
	{cause.ResetGPU, "reset the GPU"},
	{cause.FixSetup, "correct the set-up"},
	{cause.Investigate, "investigate"},
	{cause.Retest, "test it again"},
}

func rankOfAction(c cause.Cause) int {
	if at := slices.IndexFunc(actions, func(a action) bool { return a.Action == c.Action }); at >= 0 {
		return at
	}
	return rankOfAction(cause.Cause{Action: cause.Investigate})
}

func remedy(c cause.Cause) string {
	if row := c.Code.Row(); row.Action == c.Action && row.Remedy != "" {
		return row.Remedy
	}
	return actions[rankOfAction(c)].words
}

// orders says what to do about some causes, the gravest first and each thing once.
func orders(causes cause.List) []string {
	// Once the hardware is known to be at fault, nobody need look into the crash that followed.
	proven := causes.Blames(cause.Hardware)
	causes = causes.Where(func(c cause.Cause) bool {
		return c.Action != cause.Retest && (!proven || c.Blame != cause.Unknown || c.Action != cause.Investigate)
	})
	slices.SortStableFunc(causes, func(a, b cause.Cause) int {
		return cmp.Or(rankOfAction(a)-rankOfAction(b), len(remedy(b))-len(remedy(a)))
	})
	var remedies []string
	served := map[string]cause.List{}
	for _, c := range causes {
		words := remedy(c)
		// "reset the GPU" adds nothing to "inspect the link, then reset the GPU".
		if at := slices.IndexFunc(remedies, func(earlier string) bool { return strings.Contains(earlier, words) }); at >= 0 {
			words = remedies[at]
		} else {
			remedies = append(remedies, words)
		}
		served[words] = append(served[words], c)
	}
	var list []string
	for _, words := range remedies {
		about := strings.Join(text.Strings(served[words].Codes()...), ", ")
		if parts := shortParts(served[words]); len(parts) > 0 && len(shortParts(causes)) > 1 {
			about += ": " + text.Some(parts, 8)
		}
		list = append(list, oneLine(fmt.Sprintf("%s (%s)", words, about)))
	}
	return list
}

func shortParts(causes cause.List) []string {
	var names []string
	for _, c := range causes {
		if c.Part.ID != "" {
			names = append(names, strings.ReplaceAll(partName(cause.Part{Kind: c.Part.Kind, ID: c.Part.ID}), ",", ""))
		}
	}
	return text.Distinct(names)
}
