package evidence

import (
	"bytes"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// These keep a quotation short enough to take in at a glance.
const (
	mostCited   = 12
	mostMarked  = 60
	mostPerSign = 3
)

// Mark says why a line of a log is worth showing.
type Mark int

// The marks. Most lines have none.
const (
	// Context makes a cited line readable, as a table's heading does.
	Context Mark = iota + 1
	// Cited is a line that a cause rests on.
	Cited
)

// Quotation finds the lines of a stored log that some causes rest on. It decides nothing: the causes are already known.
type Quotation struct {
	// Lines are as the log has them, but that a JSON report is indented anew. Texts and Fields have each as a parser reads it.
	Lines, Texts []string
	Fields       []Field
	Causes       cause.List
	// Node is the one whose log this is, if that is known.
	Node string
	// Broken names the metrics that missed a limit, where that is known.
	Broken []string
	// Marks holds the lines that were found, by index.
	Marks map[int]Mark

	cited int
}

// NewQuotation starts with no line marked.
func NewQuotation(log []byte, causes cause.List, broken []string) *Quotation {
	q := &Quotation{Causes: causes, Broken: broken, Marks: map[int]Mark{}}
	var documents JSONCollector
	var ofDocument []int
	for line := range bytes.Lines(log) {
		for piece := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte("\r")) {
			text := strings.Join(slices.Collect(Texts(piece)), "")
			if q.add(string(piece), text, Field{Object: -1}); text == "" {
				continue
			}
			document, isJSON := documents.Read(text)
			if isJSON {
				ofDocument = append(ofDocument, len(q.Lines)-1)
			}
			if document != nil {
				q.layOut(document, ofDocument)
			}
			if documents.depth == 0 {
				ofDocument = nil
			}
		}
	}
	return q
}

func (q *Quotation) add(line, text string, field Field) {
	q.Lines, q.Texts, q.Fields = append(q.Lines, line), append(q.Texts, text), append(q.Fields, field)
}

// Cite marks a line, and those that make it readable. A negative index stands for a line that the log lacks.
func (q *Quotation) Cite(line int, context ...int) {
	if line < 0 || q.cited == mostCited {
		return
	}
	if q.Marks[line] != Cited {
		q.Marks[line] = Cited
		q.cited++
	}
	q.Show(context...)
}

// Show marks lines as context.
func (q *Quotation) Show(lines ...int) {
	for _, line := range lines {
		if line >= 0 && q.Marks[line] == 0 && len(q.Marks) < mostMarked {
			q.Marks[line] = Context
		}
	}
}

// CiteWhere cites the lines for which a test holds.
func (q *Quotation) CiteWhere(test func(text string) bool) {
	for i, text := range q.Texts {
		if test(text) {
			q.Cite(i)
		}
	}
}

// Found reports whether any line is cited.
func (q *Quotation) Found() bool { return q.cited > 0 }

// Has reports whether a cause has one of the codes.
func (q *Quotation) Has(codes ...cause.Code) bool { return q.Causes.Has(codes...) }

// Missed reports whether a cause may be about the value of one of some metrics.
func (q *Quotation) Missed(metrics ...string) bool {
	return q.Has(cause.TooSlow, cause.SlowGPU, cause.Outlier, cause.FabricSlow, cause.ExpectationUnmet) &&
		(len(q.Broken) == 0 || slices.ContainsFunc(metrics, func(name string) bool { return slices.Contains(q.Broken, name) }))
}

// Concerns holds for a part that a cause names on the log's node, and for any part of a kind of which they name none there.
func (q *Quotation) Concerns(kind cause.PartKind, id string) bool {
	own := q.Causes.Where(func(c cause.Cause) bool { return q.Node == "" || c.Node == "" || c.Node == q.Node })
	named := own.Where(func(c cause.Cause) bool { return c.Part.Kind == kind && c.Part.ID != "" })
	return own != nil && named == nil || slices.ContainsFunc(named, func(c cause.Cause) bool { return c.Part.ID == id })
}

// CiteSigns cites the messages of shells, launchers, CUDA and NCCL, which may be in any tool's log.
func (q *Quotation) CiteSigns() {
	times, died := map[*sign]int{}, q.Has(cause.Crashed, cause.Hung)
	for i, text := range q.Texts {
		if q.Has(cause.DaemonLost) && lostDaemon.MatchString(text) {
			q.Cite(i)
		}
		if strings.Contains(text, "NCCL INFO") {
			continue
		}
		// Every rank repeats them.
		if s := signOf(text); s != nil && times[s] < mostPerSign && (q.Has(s.code) || died && s.weight >= symptom) {
			times[s]++
			if q.Cite(i); s.weight == launchError {
				q.Show(min(i+1, len(q.Texts)-1), min(i+2, len(q.Texts)-1)) // mpirun writes paragraphs
			}
		}
	}
}
