package evidence

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Field is what a line of a JSON report holds. It is empty for any other line.
type Field struct {
	// Name is also that of the list that the line is an element of.
	Name string
	// Value has no quotes. It is empty if the line only opens or closes something.
	Value string
	// Object is the line that opens the object around this one, or -1.
	Object int
}

// fewestLinesOfReport tells a report that came on one line from a record of a structured log.
const fewestLinesOfReport = 20

var jsonField = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)": (.*)`)

// layOut puts a document, with a field on each line, in the place of the lines that it came on.
func (q *Quotation) layOut(document []byte, from []int) {
	var indented bytes.Buffer
	if json.Indent(&indented, bytes.TrimSpace(document), "", " ") != nil {
		return
	}
	lines := strings.Split(indented.String(), "\n")
	if len(from) == 1 && len(lines) < fewestLinesOfReport {
		return
	}
	kept := from[0]
	for i := kept; i < len(q.Lines); i++ {
		if _, ofDocument := slices.BinarySearch(from, i); !ofDocument {
			q.Lines[kept], q.Texts[kept] = q.Lines[i], q.Texts[i]
			kept++
		}
	}
	q.Lines, q.Texts, q.Fields = q.Lines[:kept], q.Texts[:kept], q.Fields[:kept]

	open := []Field{{Object: -1}}
	for _, line := range lines {
		text, inner := strings.TrimSpace(line), &open[len(open)-1]
		value := strings.TrimSuffix(text, ",")
		if m := jsonField.FindStringSubmatch(value); m != nil {
			inner.Name, value = m[1], m[2]
		}
		if unquoted, err := strconv.Unquote(value); err == nil {
			inner.Value = unquoted
		} else {
			inner.Value = strings.Trim(value, `"{}[]`)
		}
		q.add(line, text, *inner)
		switch value {
		case "{":
			open = append(open, Field{Object: len(q.Lines) - 1})
		case "}":
			open = open[:len(open)-1]
		}
	}
}

// Around finds the fields with some names that have a value, in every object around a line, the innermost first.
func (q *Quotation) Around(line int, names ...string) (lines []int) {
	for object := q.Fields[line].Object; object >= 0; object = q.Fields[object].Object {
		for i := object + 1; i < len(q.Fields) && q.Fields[i].Object >= object; i++ {
			if f := q.Fields[i]; f.Object == object && f.Value != "" && slices.Contains(names, f.Name) {
				lines = append(lines, i)
			}
		}
	}
	return lines
}

// CiteField cites a line of JSON with the fields around it that say what it is about.
func (q *Quotation) CiteField(line int, about ...string) {
	if q.cited < mostCited {
		q.Cite(line, q.Around(line, about...)...)
	}
}
