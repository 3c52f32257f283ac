package history

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// mostColumns keeps the racks' lines within a wide terminal.
const mostColumns = 10

// Text numbers the runs, and shows the latest of them for each rack.
func (t Table) Text() string {
	var content strings.Builder
	out := tabwriter.NewWriter(&content, 0, 0, 2, ' ', 0)
	t.writeRuns(out)
	t.writeKnownBad(out)
	t.writeOffenders(out)
	t.writeRacks(out)
	_ = out.Flush() // a strings.Builder cannot fail
	return text.Printable(content.String())
}

func (t Table) writeRuns(out io.Writer) {
	fmt.Fprintf(out, "Runs of recipe %s\n", t.Recipe)
	for i, run := range t.Runs {
		marks := ""
		if run.Partial {
			marks += " (partial)"
		}
		if run.Baseline {
			marks += " (baseline)"
		}
		fmt.Fprintf(out, "  #%d\t%s\t%s\t%s%s\t%d of %s\n", i+1, run.Name, run.Started.UTC().Format("2006-01-02 15:04 MST"), run.Verdict, marks, run.Tested, text.Count(run.Targeted, "node"))
	}
}

func (t Table) writeKnownBad(out io.Writer) {
	if len(t.KnownBad) > 0 {
		fmt.Fprint(out, "\nOpen faults\n")
	}
	for _, tray := range t.KnownBad {
		fault := tray.Faults[0]
		standing := strings.TrimSuffix(tray.Standing()+", "+string(tray.Service), ", ")
		fmt.Fprintf(out, "  %s\t%s\t%s of %s: %s\n", Name(results.Subject{Rack: tray.Rack, Node: tray.Node}, 1), standing, fault.Check, fault.Latest.Run, fault.Reason)
	}
}

func (t Table) writeOffenders(out io.Writer) {
	if len(t.Offenders) > 0 {
		fmt.Fprint(out, "\nRepeat offenders\n")
	}
	for _, offender := range t.Offenders {
		fmt.Fprintf(out, "  %s\tin %d of %d runs\tlast in %s: %s\n", Name(offender.Subject, 1), len(offender.Runs), len(t.Runs), offender.Runs[len(offender.Runs)-1], offender.Latest)
	}
}

func (t Table) writeRacks(out io.Writer) {
	row := func(heading string, cell func(run int) string) {
		fmt.Fprint(out, heading)
		for run := max(0, len(t.Runs)-mostColumns); run < len(t.Runs); run++ {
			fmt.Fprint(out, "\t", cmp.Or(cell(run), "-"))
		}
		fmt.Fprintln(out)
	}
	if len(t.Racks) > 0 {
		row("\nRacks", func(run int) string { return fmt.Sprint("#", run+1) })
	}
	for _, rack := range t.Racks {
		row("  "+cmp.Or(rack.Name, "(fleet)"), func(run int) string { return string(rack.Verdicts[run]) })
		for _, series := range rack.Metrics {
			row("    "+Describe(series.Kind), func(run int) string {
				if value, found := series.At(run); found {
					return fmt.Sprint(value)
				}
				return ""
			})
		}
	}
}

// Describe names a kind of measure that is shown by rack.
func Describe(kind results.Kind) string {
	name, worst := kind.Check+" "+kind.Metric, "slowest"
	if kind.Model != "" {
		name += " of " + kind.Model
	}
	if kind.LowerIsBetter {
		name, worst = name+" (lower is better)", "worst"
	}
	switch kind.GangNodes {
	case 0:
		return name
	case 1:
		return fmt.Sprintf("%s, %s node", name, worst)
	}
	return fmt.Sprintf("%s, %d nodes", name, kind.GangNodes)
}

// PartName is a part without its serials, as in "GPU 2".
func PartName(part cause.Part) string {
	kind := string(part.Kind)
	if part.Kind == cause.GPU || part.Kind == cause.NIC {
		kind = strings.ToUpper(kind)
	}
	return strings.TrimSpace(kind + " " + part.ID)
}

// Name says which subject a gang of so many nodes is.
func Name(subject results.Subject, nodes int) string {
	name := subject.Node
	if part := subject.Part; part.Kind != "" {
		name += " " + PartName(part)
	} else if name != "" && nodes > 1 {
		name += fmt.Sprintf(" and %d more", nodes-1)
	}
	switch {
	case subject.Rack == "":
		return cmp.Or(name, "the fleet")
	case name == "":
		return "rack " + subject.Rack
	}
	return fmt.Sprintf("%s (rack %s)", name, subject.Rack)
}
