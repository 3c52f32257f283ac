package progress

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/cwriter"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	barWidth = 14
	// widestName cuts the middle out of a rack's name, which is often a UUID.
	widestName = 20
	// tallest leaves a large window room for the lines above the bars.
	tallest = 30
)

// terminal redraws the bars, and prints faults and waits above them, where they stay.
type terminal struct {
	out       io.Writer
	container *mpb.Progress
	// frame is one bar of mpb's with a line for each row, since rows come, go and merge.
	frame  *mpb.Bar
	latest atomic.Pointer[Progress]
	said   said
}

func newTerminal(out io.Writer, screen *cwriter.Writer) *terminal {
	t := &terminal{out: out, container: mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(time.Second/2))}
	t.latest.Store(&Progress{})
	headline := func(w io.Writer, space decor.Statistics) error {
		_, err := io.WriteString(w, ansi.Truncate(t.latest.Load().headline(), space.AvailableWidth-1, "…"))
		return err
	}
	body := func(w io.Writer, space decor.Statistics) error {
		// A line stays above the frame, or tmux would copy every frame to its history.
		_, height, _ := screen.GetTermSize()
		_, err := io.WriteString(w, t.latest.Load().body(space.AvailableWidth-1, min(height-3, tallest)))
		return err
	}
	t.frame = t.container.MustAdd(0, mpb.BarFillerFunc(headline), mpb.BarFillerTrim(), mpb.BarExtender(mpb.BarFillerFunc(body), false))
	return t
}

func (t *terminal) Show(p Progress) {
	t.latest.Store(&p)
	for _, line := range t.said.news(slices.Concat(p.Faults, p.Waits)) {
		fmt.Fprintln(t.container, line)
	}
}

func (t *terminal) Close() {
	t.frame.Abort(true)
	t.container.Wait()
	fmt.Fprint(t.out, "\r"+ansi.EraseLineRight) // the echo of Ctrl-C has moved the cursor
}

func (p Progress) headline() string {
	if p.Name == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s; %s", p.Name, p.Stage, p.times())
}

// line is one bar, for a row or for racks that are alike.
type line struct {
	name        string
	done, total int
	status      string
}

// body has a bar for each row, and under them what the run waits for, in at most so many lines.
func (p Progress) body(width, height int) string {
	waits := slices.Clone(p.Waits[:min(len(p.Waits), 2)])
	if p.Glimpse.Line != "" {
		waits = append(waits, Note{Text: "log of " + shortened(p.Glimpse.Place) + ": " + p.Glimpse.Line})
	}
	linesOf := func(rows ...Row) (lines []line) {
		for _, row := range rows {
			if len(row.Steps) > 0 {
				lines = append(lines, line{shortened(row.Name), row.done(), len(row.Steps), row.status()})
			}
		}
		return lines
	}
	var racks []line
	if room := max(2, height-len(waits)-len(p.rows(nil))); len(p.Racks) <= room {
		racks = linesOf(p.Racks...)
	} else {
		racks = merged(p.Racks, room)
	}
	lines := slices.Concat(linesOf(p.Setup, p.Once), racks, linesOf(p.Fleet, p.Teardown))

	nameWidth, countWidth := 0, 0
	for _, l := range lines {
		nameWidth, countWidth = max(nameWidth, ansi.StringWidth(l.name)), max(countWidth, 1+2*len(fmt.Sprint(l.total)))
	}
	var all []string
	for _, l := range lines {
		var bar strings.Builder
		_ = mpb.BarStyle().Build().Fill(&bar, decor.Statistics{ // a Builder cannot fail
			AvailableWidth: barWidth, Total: int64(l.total), Current: int64(l.done), Completed: l.done == l.total,
		})
		all = append(all, fmt.Sprintf("  %-*s %s %*s  %s", nameWidth, l.name, &bar, countWidth, fmt.Sprintf("%d/%d", l.done, l.total), l.status))
	}
	for _, wait := range waits {
		all = append(all, "  "+text.Line(wait.Text, longestNote))
	}
	var body strings.Builder
	for _, l := range all[:max(0, min(len(all), height))] {
		body.WriteString(ansi.Truncate(text.Printable(l), width, "…") + "\n")
	}
	return body.String()
}

func shortened(name string) string {
	if len(name) <= widestName {
		return name
	}
	return name[:widestName/2] + "…" + name[len(name)-widestName/2+1:]
}

// status puts trouble first, since a narrow window cuts off the end.
func (r Row) status() string {
	activity, step := r.activity()
	if step.State == Running {
		activity += " " + clock(step.Took)
	}
	if step.Attempt > 1 {
		activity += fmt.Sprint(", attempt ", step.Attempt)
	}
	return r.trouble() + activity
}

func (r Row) trouble() string {
	var failed, unproven []string
	if r.Unfit {
		failed = append(failed, "discover")
	}
	for _, step := range r.Steps {
		if step.Verdict == results.Failed {
			failed = append(failed, step.Name)
		} else if step.red() {
			unproven = append(unproven, step.Name)
		}
	}
	switch {
	case failed != nil:
		return "FAILED " + text.Some(failed, 1) + "; "
	case unproven != nil:
		return "INCOMPLETE " + text.Some(unproven, 1) + "; "
	}
	return ""
}

// activity says what a row is at, and gives the step if one is running.
func (r Row) activity() (string, Step) {
	in := func(state State) int {
		return slices.IndexFunc(r.Steps, func(step Step) bool { return step.State == state })
	}
	switch running, next := in(Running), in(Ahead); {
	case running >= 0:
		return r.Steps[running].Name, r.Steps[running]
	case next < 0:
		return "done", Step{}
	case r.done() == 0:
		return "not started", Step{}
	default:
		return "next: " + r.Steps[next].Name, Step{}
	}
}

// merged gives one line to the racks that are alike: those in trouble first, and then the slowest.
func merged(racks []Row, room int) []line {
	type likeness struct {
		done              int
		trouble, activity string
	}
	var groups text.Groups[likeness]
	for _, rack := range racks {
		activity, _ := rack.activity()
		groups.Add(likeness{rack.done(), rack.trouble(), activity}, shortened(rack.Name))
	}
	type group struct {
		likeness
		names []string
	}
	var all []group
	for alike, names := range groups.All() {
		all = append(all, group{alike, names})
	}
	slices.SortStableFunc(all, func(a, b group) int { return cmp.Or(min(1, len(b.trouble))-min(1, len(a.trouble)), a.done-b.done) })

	total := len(racks[0].Steps)
	var lines []line
	for i, g := range all {
		switch {
		case i == room-1 && len(all) > room:
			count, least := 0, total
			for _, other := range all[i:] {
				count, least = count+len(other.names), min(least, other.done)
			}
			return append(lines, line{text.Count(count, "more rack"), least, total, "or further"})
		case len(g.names) == 1:
			lines = append(lines, line{g.names[0], g.done, total, g.trouble + g.activity})
		default:
			lines = append(lines, line{text.Count(len(g.names), "rack"), g.done, total, g.trouble + g.activity + " (" + text.Some(g.names, 2) + ")"})
		}
	}
	return lines
}
