package report

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/counters"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/kernel"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// endBytes is shown of a log in which no line stands out, and lastLines of one in which some do, if its tool died.
	endBytes  = 8 << 10
	lastLines = 8
	// longestLogLine holds a row of a rack's matrix.
	longestLogLine = 1000
	// longestFiller is the longest line that is shown only because it lies alone between two others.
	longestFiller = 120
)

// Excerpt is the lines of a log that a failure's causes rest on or, if there are none, its end.
type Excerpt struct {
	Title string
	Lines []LogLine
	// Cites says that some of the lines are cited.
	Cites bool

	node string
	rank logRank
}

// LogLine is printable and bounded.
type LogLine struct {
	Text  string
	Cited bool
	// Gap marks a line of ours, which counts those that are left out.
	Gap bool
}

// Text has a > before each cited line.
func (e Excerpt) Text() string {
	var out strings.Builder
	for _, line := range e.Lines {
		switch {
		case line.Cited:
			out.WriteString("> ")
		case e.Cites:
			out.WriteString("  ")
		}
		out.WriteString(line.Text + "\n")
	}
	return out.String()
}

// excerptOf has no lines for a witness that has nothing to show.
func excerptOf(log store.Log, causes cause.List, broken []string) Excerpt {
	node, ofWitness := log.Node(), isWitnessLog(log)
	if ofWitness {
		causes = causes.Where(func(c cause.Cause) bool { return c.Node == "" || c.Node == node })
	}
	// The list of a gang's pods and events quotes their last words, which their own logs have too.
	if node == "" && strings.HasPrefix(log.Source, "(") {
		causes = nil
	}
	q := quote(log, causes, broken)
	switch {
	case !q.Found() && ofWitness:
		q = unmarked(bundle.LinesOf(log, witness.KernelLine))
		showEnd(q, len(q.Lines))
	case !q.Found():
		showEnd(q, len(q.Lines))
	case !ofWitness && q.Has(cause.Crashed, cause.Hung, cause.OutOfMemory, cause.EvidenceMissing):
		showEnd(q, lastLines)
	}
	return Excerpt{Title: oneLine(log.Title()), Lines: markedLines(q), Cites: q.Found(), node: node}
}

func unmarked(log []byte) *evidence.Quotation {
	return &evidence.Quotation{Lines: slices.Collect(strings.Lines(string(log))), Marks: map[int]evidence.Mark{}}
}

func quote(log store.Log, causes cause.List, broken []string) *evidence.Quotation {
	if len(causes) == 0 {
		return unmarked(log.Text)
	}
	q := evidence.NewQuotation(log.Text, causes, broken)
	if q.Node = log.Node(); isWitnessLog(log) {
		kernel.Cite(q)
		counters.CiteReadings(q)
		gpustate.CiteReadings(q)
	} else {
		formats.Cite(q)
	}
	return q
}

func showEnd(q *evidence.Quotation, lines int) {
	room := endBytes
	for i := len(q.Lines) - 1; i >= max(len(q.Lines)-lines, 0) && room > 0; i-- {
		q.Marks[i] = max(q.Marks[i], evidence.Context)
		room -= min(len(q.Lines[i]), longestLogLine) + 1
	}
}

// markedLines counts the lines that lie between those that it shows and, of a log's end, those before it.
func markedLines(q *evidence.Quotation) (lines []LogLine) {
	next := 0
	add := func(i int) {
		line := text.Printable(strings.TrimRight(q.Lines[i], "\n"))
		if len(line) > longestLogLine {
			line = strings.ToValidUTF8(line[:longestLogLine], "") + "..."
		}
		lines, next = append(lines, LogLine{Text: line, Cited: q.Marks[i] == evidence.Cited}), i+1
	}
	for i := range q.Lines {
		switch gap := i - next; {
		case q.Marks[i] == 0:
			continue
		case lines == nil && q.Found():
		case lines == nil && gap > 0:
			lines = append(lines, LogLine{Text: "[" + text.Count(gap, "earlier line") + "; `seatrial report --logs` prints all that is stored]", Gap: true})
		case gap == 1 && len(q.Lines[next]) <= longestFiller:
			add(next)
		case gap > 0:
			lines = append(lines, LogLine{Text: "[" + text.Count(gap, "line") + " not shown]", Gap: true})
		}
		add(i)
	}
	return lines
}
