package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	mostValuesInRow = 10
	toTheMinute     = "2006-01-02 15:04"
)

// Text leads with the tray's open faults.
func (h *TrayHistory) Text() string {
	blocks := []string{block(h.Title(), h.Summary())}
	for _, lead := range h.Leads() {
		blocks = append(blocks, lead.Text())
	}
	for _, table := range h.Tables() {
		blocks = append(blocks, table.Text())
	}
	for _, section := range h.Sections() {
		blocks = append(blocks, block(section.Heading, section.Lines))
	}
	return text.Printable(strings.Join(blocks, "\n"))
}

// Title is the standing and the name.
func (h *TrayHistory) Title() string { return strings.ToUpper(string(h.Standing)) + "  " + h.Subject() }

// Subject is the name, and whether the tray takes work.
func (h *TrayHistory) Subject() string {
	return strings.Join(present(oneLine(h.Node), h.service()), ": ")
}

// Summary is the place and the last test.
func (h *TrayHistory) Summary() []string {
	where, tested := h.place(), "No check has come to a verdict on it"
	if len(h.Faults) > 0 {
		where = "" // its lead has that
	}
	if !h.LastTest.At.IsZero() {
		tested = h.LastTest.words()
	}
	return present(where, tested, labelled("Last seen ", day(h.LastSeen)))
}

// Leads has one lead if the tray has open faults.
func (h *TrayHistory) Leads() []Lead {
	if len(h.Faults) == 0 {
		return nil
	}
	return []Lead{h.lead(h.Namespace)}
}

// EventKind says what an event did to a tray.
type EventKind string

// The kinds of event.
const (
	FaultFound  EventKind = "fault"
	FaultClosed EventKind = "closed"
	PartSwapped EventKind = "swap"
)

// Event is a moment of a tray's life.
type Event struct {
	results.Occasion
	Kind  EventKind
	Words string
}

// Events lists the faults and swaps, the oldest first.
func (h *TrayHistory) Events() []Event {
	var events []Event
	add := func(when results.Occasion, kind EventKind, words string) {
		events = append(events, Event{when, kind, oneLine(words)})
	}
	found := func(fault results.Fault) {
		words := fault.Check + ": "
		if fault.Suspect {
			words = fault.Check + ", a suspect only: "
		}
		if fault.First.UID != fault.Latest.UID {
			add(fault.First, FaultFound, fault.Check+": first found")
		}
		var signs []string
		for _, sign := range signsOfFault(fault) {
			signs = append(signs, strings.Join(present(sign.Part, sign.Detail), ": "))
		}
		add(fault.Latest, FaultFound, words+strings.Join(signs, "; "))
	}
	for _, swap := range h.Swaps {
		add(swap.Occasion, PartSwapped, swapWords(swap))
	}
	for _, closed := range h.Closed {
		found(closed.Fault)
		add(closed.By, FaultClosed, strings.Join(present(closed.Check, string(closed.How), closed.Note), ": "))
	}
	for _, fault := range h.Faults {
		found(fault.Fault)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events
}

func swapWords(swap record.Swap) string {
	marks := func(part cause.Part) string {
		switch {
		case part.Kind == cause.NIC:
			return "GUID " + part.Serial
		case part.Kind == cause.Host && part.Serial != "":
			return "GPU serials " + part.Serial
		}
		return cmp.Or(labelled("serial ", part.Serial, "", part.UUID), "not read")
	}
	name := "the whole tray"
	if swap.Replaces == "" {
		name = partName(cause.Part{Kind: swap.New.Kind, ID: swap.New.ID, Module: swap.New.Module})
	}
	return fmt.Sprintf("%s: was %s; is %s", name, marks(swap.Old), marks(swap.New))
}

// Tables are the events, the results and the trends, as far as there are any.
func (h *TrayHistory) Tables() []Table {
	events := Table{Heading: "Faults and swaps", Columns: []string{"UTC", "Run", "Event", "Detail"}}
	for _, event := range h.Events() {
		events.add(event.At.UTC().Format(toTheMinute), event.Run, string(event.Kind), event.Words)
	}
	checks := Table{Heading: "The last result of each check", Columns: []string{"Recipe", "Check", "Verdict", "UTC", "Run", "Values"}}
	byRecipe := func(a, b record.Result) int { return cmp.Compare(a.Recipe, b.Recipe) }
	for _, result := range slices.SortedStableFunc(slices.Values(h.Results), byRecipe) {
		var values []string
		for _, metric := range ownFirst(maps.Keys(result.Values)) {
			measure := MeasureOf(metric, false)
			values = append(values, measure.Label+" "+measure.Range(result.Values[metric]))
		}
		outcome := string(result.Verdict)
		if result.Flaky {
			outcome += ", flaky"
		}
		checks.add(result.Recipe, result.Check, outcome, result.At.UTC().Format(toTheMinute), result.Run, strings.Join(values, ", "))
	}
	columns := []string{"Metric", "Since", "Worst", "Latest values, oldest first"}
	speeds, counters := Table{Heading: "Speeds", Columns: append([]string{"Recipe", "Check"}, columns...)}, Table{Heading: "Counters", Columns: columns}
	for _, trend := range h.Trends {
		var values []string
		for _, value := range trend.Values[max(0, len(trend.Values)-mostValuesInRow):] {
			values = append(values, number(value))
		}
		worst := slices.Min(trend.Values)
		if trend.Better == plan.Lower {
			worst = slices.Max(trend.Values)
		}
		cells := []string{trend.Metric, day(time.Unix(trend.Times[0], 0)), number(worst), strings.Join(values, " ")}
		if trend.Check == "" {
			counters.add(cells...)
		} else {
			speeds.add(append([]string{trend.Recipe, trend.Check}, cells...)...)
		}
	}
	return slices.DeleteFunc([]Table{events, checks, speeds, counters}, func(t Table) bool { return len(t.Rows) == 0 })
}

// Sections are the parts, and the other trays with the commands that show them.
func (h *TrayHistory) Sections() []Section {
	var others []string
	for _, other := range h.Others {
		sought := other.Node
		if other.Service == gone || other.Node == h.Node && h.Service != gone {
			sought = cmp.Or(other.ID, other.Machine)
		}
		others = append(others, fmt.Sprintf("%s: seatrial history -n %s --node %s", other.brief(), h.Namespace, sought))
	}
	return bounded(
		Section{"Place and parts", append(TrayLines(h.Parts), text.Pairs(h.Facts)...), Detail},
		Section{"Other trays with this name or part", others, Detail},
		Section{"Notices", slices.Clone(h.Notices), Detail},
	)
}
