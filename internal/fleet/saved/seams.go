package saved

import (
	"bytes"
	"regexp"
)

// seam is a place in a line where a document or one of its items starts.
type seam struct {
	column int
	// closer completes the text before it, and opener is the line that the text after it needs first.
	closer, opener string
}

// seamTracker goes by indentation alone. A seam that it takes from inside a quote or a bracket leaves a piece that does not parse.
type seamTracker struct {
	block blockItems
	flow  flowItems
}

func (t *seamTracker) seamIn(line []byte) (seam, bool) {
	if startsWithMark(line, "---") {
		*t = seamTracker{flow: flowItems{braced: bytes.HasPrefix(bytes.TrimLeft(line, "- \t"), []byte("{"))}}
		return seam{}, true
	}
	text, indent := unindent(line)
	if len(text) == 0 || text[0] == '#' {
		return seam{}, false
	}
	if at, found := t.block.seamIn(text, indent); found {
		return at, true
	}
	return t.flow.seamIn(text, indent)
}

// blockItems follows a document's own items, each after a dash. A document may also be nothing but its items.
type blockItems struct {
	outside bool
	opener  string // empty unless they are under a key
	started bool
	indent  int // of the first item
}

var blockKey = regexp.MustCompile(`^["']?items["']?:\s*(\s#.*)?$`)

func (b *blockItems) seamIn(text []byte, indent int) (seam, bool) {
	switch {
	case !b.outside && startsWithMark(text, "-"):
		if !b.started {
			b.started, b.indent = true, indent
		}
		return seam{opener: b.opener}, indent == b.indent
	case indent == 0 && blockKey.Match(text):
		*b = blockItems{opener: "items:\n"}
	case indent == 0 || !b.started:
		*b = blockItems{outside: true}
	}
	return seam{}, false
}

// flowItems follows a document's own items between brackets. In -o kyaml, a line of "}, {" parts them.
type flowItems struct {
	braced            bool // the document too is in flow style
	hasKeys           bool
	keyIndent         int // of the document's own keys
	inside, hasIndent bool
	indent            int // of the lines that start an item
}

var (
	flowKey  = regexp.MustCompile(`^["']?items["']?:\s*\[\s*(\{)?\s*(\s#.*)?$`)
	flowItem = regexp.MustCompile(`^(\},\s*)?\{`)
)

func (f *flowItems) seamIn(text []byte, indent int) (seam, bool) {
	switch {
	case !f.hasKeys && text[0] == '{':
		f.braced = true
		return seam{}, false
	case !f.hasKeys:
		f.hasKeys, f.keyIndent = true, indent
	case f.inside && !f.hasIndent:
		f.hasIndent, f.indent = true, indent
	}
	if f.inside && indent == f.indent && flowItem.Match(text) {
		column := indent + bytes.IndexByte(text, '{')
		if f.braced {
			return seam{column, "]}", "{items: [\n"}, true
		}
		return seam{column, "]", "items: [\n"}, true
	}
	if indent == 0 || f.braced && indent <= f.keyIndent {
		key := flowKey.FindSubmatch(text)
		f.inside, f.hasIndent, f.indent = key != nil, key != nil && key[1] != nil, indent
	}
	return seam{}, false
}

func startsWithMark(line []byte, mark string) bool {
	rest, found := bytes.CutPrefix(line, []byte(mark))
	return found && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

func unindent(line []byte) (text []byte, indent int) {
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	return line[indent:], indent
}
