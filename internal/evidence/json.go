package evidence

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// maxDocumentBytes holds every nvbandwidth matrix of a rack several times over.
const maxDocumentBytes = 8 << 20

var (
	jsonStart = regexp.MustCompile(`^\{\s*(?:"|$)`)
	jsonInner = regexp.MustCompile(`^(?:["{}\],]|\[\s*(?:["{\[\]]|$))`)
)

// JSONCollector picks JSON objects out of a log that also holds other lines.
type JSONCollector struct {
	// Marker is text that the tool's documents contain and others' do not.
	Marker   string
	document []byte
	depth    int
	// lost means that a document was dropped for its size.
	lost bool
}

// Read returns one of the tool's documents when text closes it, and says whether text was JSON at all.
// The document is valid until the next call.
func (c *JSONCollector) Read(text string) (document []byte, isJSON bool) {
	if c.depth == 0 {
		if text[0] != '{' || !jsonStart.MatchString(text) {
			return nil, false
		}
		c.document = c.document[:0]
	} else if !jsonInner.MatchString(text) && !json.Valid([]byte(strings.TrimSuffix(text, ","))) {
		return nil, false
	}
	if len(c.document)+len(text) > maxDocumentBytes {
		c.lost, c.depth = true, 0
		return nil, true
	}
	c.document = append(append(c.document, text...), '\n')
	c.depth = max(c.depth+nesting(text), 0)
	if c.depth > 0 || !c.marked() {
		return nil, true
	}
	return c.document, true
}

func (c *JSONCollector) marked() bool { return bytes.Contains(c.document, []byte(c.Marker)) }

// Judge reports a document that never closed.
func (c *JSONCollector) Judge(f *Findings) {
	if c.depth > 0 && (f.Seen || c.marked()) {
		f.Seen, f.Complete = true, false
		f.Gap("the JSON report is cut short")
	}
	if c.lost {
		f.Complete = false
		f.Gap("a JSON document is larger than %d MiB", maxDocumentBytes>>20)
	}
}

// nesting counts the braces that a line opens less those it closes. A JSON string cannot span lines.
func nesting(text string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && c == '{':
			depth++
		case !quoted && c == '}':
			depth--
		}
	}
	return depth
}

// Scalar is a JSON value that is a string in some versions of a tool and a number in others.
type Scalar string

// UnmarshalJSON keeps a number as it is written.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if string(data) != "null" {
		*s = Scalar(data)
	}
	return nil
}
