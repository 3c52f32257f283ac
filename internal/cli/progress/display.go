package progress

import (
	"fmt"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8/cwriter"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// Display shows a run's progress, again and again.
type Display interface {
	Show(Progress)
	// Close leaves the output ready for other text.
	Close()
}

// NewDisplay draws bars on a terminal that can redraw them, and prints plain lines anywhere else.
func NewDisplay(out io.Writer) Display {
	screen := cwriter.New(out)
	if width, height, err := screen.GetTermSize(); err == nil && width > 0 && height > 0 && os.Getenv("TERM") != "dumb" {
		return newTerminal(out, screen)
	}
	return &plain{out: out}
}

const (
	longestNote = 400
	// mostOnTopic keeps a fault that every rack has from filling the screen.
	mostOnTopic = 5
	// mostRacksListed is how many racks get plain lines of their own.
	mostRacksListed = 16
)

// said holds the keys of the notes that have been printed, by topic. The zero value is empty.
type said struct{ keys map[string]map[string]bool }

// news returns the lines of the notes that are new. Notes with no topic are never too many.
func (s *said) news(notes []Note) (lines []string) {
	if s.keys == nil {
		s.keys = map[string]map[string]bool{}
	}
	for _, note := range notes {
		if s.keys[note.Topic] == nil {
			s.keys[note.Topic] = map[string]bool{}
		}
		keys := s.keys[note.Topic]
		if keys[note.Key] {
			continue
		}
		keys[note.Key] = true
		switch line := text.Line(note.Text, longestNote); {
		case note.Topic == "" || len(keys) < mostOnTopic:
			lines = append(lines, line)
		case len(keys) == mostOnTopic:
			lines = append(lines, line+" (no more such lines follow)")
		}
	}
	return lines
}

// plain prints a line for each change.
type plain struct {
	out  io.Writer
	said said
}

func (d *plain) Show(p Progress) {
	for _, notes := range [][]Note{p.changes(), p.Faults, p.Waits, p.Glimpse.waits()} {
		for _, line := range d.said.news(notes) {
			fmt.Fprintf(d.out, "[%s] %s\n", p.times(), line)
		}
	}
}

func (*plain) Close() {}

// changes has a note for the stage, and for each step that has begun or ended.
func (p Progress) changes() []Note {
	say := func(format string, args ...any) Note {
		line := fmt.Sprintf(format, args...)
		return Note{Key: line, Text: line}
	}
	racks := p.Racks
	var notes []Note
	if len(racks) > mostRacksListed {
		notes, racks = tenthsOf(racks), nil
	}
	for _, row := range p.rows(racks) {
		for i, step := range row.Steps {
			switch place := fmt.Sprintf("%s %d/%d: %s", row.Name, i+1, len(row.Steps), step.Name); {
			case step.State == Running && step.Attempt > 1:
				notes = append(notes, say("%s started, attempt %d", place, step.Attempt))
			case step.State == Running:
				notes = append(notes, say("%s started", place))
			case step.State == Done:
				notes = append(notes, say("%s %s", place, outcomeOf(step)))
			}
		}
	}
	stage := say("%s: %s", p.Name, p.Stage)
	if p.Stage == Finishing {
		return append(notes, stage)
	}
	return append([]Note{stage}, notes...)
}

func outcomeOf(step Step) string {
	switch step.Verdict {
	case "":
		return "ended"
	case results.Error:
		return "could not test"
	default:
		return string(step.Verdict)
	}
}

// tenthsOf tells of a check when it begins, and each time that it has ended in another tenth of the racks.
func tenthsOf(racks []Row) (notes []Note) {
	for i, check := range racks[0].Steps {
		begun, done, red := false, 0, 0
		for _, rack := range racks {
			step := rack.Steps[i]
			begun = begun || step.State != Ahead
			if step.State == Done {
				done++
			}
			if step.State == Done && step.red() {
				red++
			}
		}
		line := fmt.Sprintf("racks %d/%d: %s has ended in %d of %d racks", i+1, len(racks[0].Steps), check.Name, done, len(racks))
		if red > 0 {
			line += fmt.Sprintf(", and did not pass in %d", red)
		}
		if begun {
			notes = append(notes, Note{Key: fmt.Sprint(check.Name, " ", 10*done/len(racks)), Text: line})
		}
	}
	return notes
}
