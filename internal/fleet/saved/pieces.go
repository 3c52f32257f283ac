package saved

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"

	"github.com/seatrial/seatrial/internal/doc"
)

// pieceBytes is about how much is parsed at once, since a YAML tree takes twenty times its text.
const pieceBytes = 1 << 20

// piece is a part of a YAML file that can be parsed by itself.
type piece struct {
	text        []byte
	linesBefore int
	// ofMany is false for a file that is a single piece.
	ofMany bool
}

func (p piece) position(line, column int) doc.Position {
	return doc.Position{Line: p.linesBefore + line, Column: column}
}

// pieces cuts a large file between documents, or between the items of a list as kubectl writes it.
func pieces(input io.Reader) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		lines := bufio.NewScanner(input)
		lines.Buffer(nil, MaxNodeBytes)
		var current piece
		var list itemsTracker
		lastCut, sinceCut := 0, 0
		for number := 0; sinceCut <= MaxNodeBytes && lines.Scan(); number++ {
			line := lines.Bytes()
			if startsItem := list.startsItem(line); startsItem || startsDocument(line) {
				lastCut, sinceCut = number, 0
				if len(current.text) > pieceBytes {
					if current.ofMany = true; !yield(current, nil) {
						return
					}
					current = piece{make([]byte, 0, pieceBytes+bufferBytes), number, true}
					if startsItem && list.keyed {
						current.text, current.linesBefore = append(current.text, "items:\n"...), number-1
					}
				}
			}
			current.text, sinceCut = append(append(current.text, line...), '\n'), sinceCut+len(line)+1
		}
		err := lines.Err()
		if sinceCut > MaxNodeBytes || errors.Is(err, bufio.ErrTooLong) {
			err = oversizeNode(doc.Position{Line: lastCut + 1})
		}
		yield(current, err)
	}
}

func startsDocument(line []byte) bool { return startsWithMark(line, "---") }

func startsWithMark(line []byte, mark string) bool {
	rest, found := bytes.CutPrefix(line, []byte(mark))
	return found && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// itemsTracker follows the lines of a document's own items. A document may also be nothing but its items.
type itemsTracker struct {
	outside bool
	keyed   bool // under items:
	started bool
	indent  int // of the first item
}

var itemsKey = regexp.MustCompile(`^["']?items["']?:\s*(\s#.*)?$`)

func (t *itemsTracker) startsItem(line []byte) bool {
	text, indent := unindent(line)
	switch {
	case len(text) == 0 || text[0] == '#':
	case startsDocument(line):
		*t = itemsTracker{}
	case !t.outside && startsWithMark(text, "-"):
		if !t.started {
			t.started, t.indent = true, indent
		}
		return indent == t.indent
	case indent == 0 || !t.started:
		keyed := indent == 0 && itemsKey.Match(line)
		*t = itemsTracker{outside: !keyed, keyed: keyed}
	}
	return false
}

func unindent(line []byte) (text []byte, indent int) {
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	return line[indent:], indent
}

// withoutBulk blanks the blocks that make up most of a Node and are never read.
func withoutBulk(text []byte) []byte {
	thin := make([]byte, 0, len(text))
	const none = -1
	bulkIndent := none
	for rest := text; len(rest) > 0; {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		content, indent := unindent(line)
		if bulkIndent != none && (len(content) == 0 || indent > bulkIndent || indent == bulkIndent && startsWithMark(content, "-")) {
			thin = append(thin, '\n')
			continue
		}
		if bulkIndent = none; opensBulk(content, rest) {
			bulkIndent = indent
		}
		thin = append(append(thin, line...), '\n')
	}
	return thin
}

// opensBulk wants a list or a mapping to follow, which tells these keys from a label of the same name.
func opensBulk(line, rest []byte) bool {
	switch string(line) {
	case "images:", "managedFields:", "annotations:", "capacity:", "nodeInfo:", "addresses:":
		next, _, _ := bytes.Cut(rest, []byte("\n"))
		next, _ = unindent(next)
		return startsWithMark(next, "-") || bytes.Contains(next, []byte(": ")) && next[0] != '#'
	}
	return false
}
