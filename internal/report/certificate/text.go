package certificate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

// What a summary holds at most. The JSON has everything.
const (
	longestLine     = 1000
	mostNodesInLine = 8
	mostEntries     = 50
)

// Headline is the first line of every format.
func (d *Document) Headline() string {
	switch trays := text.Count(d.Tally.Trays, "tray"); {
	case d.Certified:
		return fmt.Sprintf("CERTIFIED  %s: %s in %s passed every check of %s", d.Acceptance, trays, text.Count(d.Tally.Racks, "rack"), d.acceptance.Recipe)
	case d.Tally.Lacking > 0:
		return fmt.Sprintf("NOT CERTIFIED  %s: proof is missing for %d of %s", d.Acceptance, d.Tally.Lacking, trays)
	}
	return fmt.Sprintf("NOT CERTIFIED  %s: proof is missing", d.Acceptance)
}

// Text is a summary for a terminal.
func (d *Document) Text() string {
	var out strings.Builder
	say := func(indent, line string) { out.WriteString(indent + text.Line(line, 1<<20) + "\n") }
	out.WriteString(strings.ReplaceAll(text.Printable(d.Headline()), "\n", " ") + "\n")
	for _, g := range d.Gaps[:min(len(d.Gaps), mostEntries)] {
		say("\n", g.Subject())
		say("  ", g.Why)
	}
	if more := len(d.Gaps) - mostEntries; more > 0 {
		say("\n", fmt.Sprintf("and %d more; --format json has them all", more))
	}
	if len(d.Commands) > 0 {
		say("\n", "Repair what failed, run these in turn, and certify again with the new runs added.")
	}
	for _, command := range d.Commands {
		say("", "To "+command.Purpose+":")
		say("  ", command.Line)
	}

	repaired := d.Repaired()
	for _, tray := range repaired[:min(len(repaired), mostEntries)] {
		say("\n", tray.Node+", "+tray.Place())
		for _, line := range tray.History() {
			say("  ", line)
		}
	}
	if more := len(repaired) - mostEntries; more > 0 {
		say("\n", fmt.Sprintf("and %d more; --format json has them all", more))
	}
	if len(d.NotTested) > 0 {
		say("\n", "Not tested")
	}
	for _, line := range d.NotTested {
		say("  ", line)
	}
	say("\n", "Runs")
	for _, r := range d.Runs {
		say("  ", fmt.Sprintf("%s, %s: %s, on %s", r.Name, r.Started.UTC().Format(TimeLayout), r.Verdict, r.Extent()))
	}
	return out.String()
}

// TimeLayout is how a time is written for a reader.
const TimeLayout = "2006-01-02 15:04 MST"

// Subject names the gap's nodes and checks.
func (g Gap) Subject() string {
	subject := "the cluster"
	if len(g.Nodes) > 0 {
		subject = text.Some(g.Nodes, mostNodesInLine)
	}
	if len(g.Checks) > 0 {
		subject += ": " + strings.Join(g.Checks, ", ")
	}
	return subject
}

// Extent says what the run's parameters chose.
func (r Run) Extent() string {
	var chosen []string
	for i, names := range [][]string{r.Parameters.Nodes, r.Parameters.Racks, r.Parameters.Checks} {
		if len(names) > 0 {
			chosen = append(chosen, []string{"nodes ", "racks ", "checks "}[i]+text.Some(names, mostNodesInLine))
		}
	}
	switch {
	case r.Parameters.TeardownOnly:
		return "teardown only"
	case chosen == nil:
		return "the whole recipe"
	}
	return strings.Join(chosen, "; ")
}

// Repaired lists the trays on which something failed or was replaced.
func (d *Document) Repaired() []Tray {
	return slices.DeleteFunc(slices.Clone(d.Trays), func(t Tray) bool { return len(t.Failures)+len(t.Replaced) == 0 })
}

// Place is where a technician finds the tray.
func (t Tray) Place() string {
	place := "rack " + t.Rack
	if t.Parts.Slot != "" {
		place += ", slot " + t.Parts.Slot
	}
	return place
}

// History tells what failed, and what was replaced.
func (t Tray) History() []string {
	lines := t.Outcome.History()
	for _, swap := range t.Replaced {
		lines = append(lines, Describe(swap)+", first seen by run "+swap.Run)
	}
	return lines
}

// History tells what failed.
func (o Outcome) History() (lines []string) {
	for _, f := range o.Failures {
		how := "failed"
		if f.Suspect {
			how = "was a suspect in"
		} else if f.Shared {
			how = "failed, with others,"
		}
		lines = append(lines, fmt.Sprintf("%s %s in run %s: %s", how, f.Check, f.Run, f.Reason))
	}
	return lines
}
