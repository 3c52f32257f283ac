package saved

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// About how much is parsed at once, since a YAML tree takes twenty times its text, and far more if it is all empty documents.
const (
	pieceBytes  = 1 << 20
	pieceStarts = 2_000 // of items and documents
)

// piece is a part of a YAML file that can be parsed by itself.
type piece struct {
	text        []byte
	linesBefore int
	// ofMany is false for a file that is a single piece.
	ofMany bool
}

func (p piece) start() yamltree.Position { return yamltree.Position{Line: p.linesBefore + 1} }

// pieces cuts a large file between documents, or between the items of a list as kubectl writes it.
func pieces(input io.Reader) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		lines := bufio.NewScanner(input)
		lines.Buffer(nil, MaxNodeBytes)
		var current piece
		var tracker seamTracker
		starts, lastSeam, sinceSeam := 0, 0, 0
		for number := 0; sinceSeam <= MaxNodeBytes && lines.Scan(); number++ {
			line := lines.Bytes()
			if at, found := tracker.seamIn(line); found {
				lastSeam, sinceSeam = number, 0
				if starts++; starts > pieceStarts || len(current.text) > pieceBytes {
					current.text, current.ofMany = append(append(current.text, line[:at.column]...), at.closer...), true
					if !yield(current, nil) {
						return
					}
					lead := at.opener + strings.Repeat(" ", at.column)
					current = piece{append(make([]byte, 0, len(current.text)+bufferBytes), lead...), number - strings.Count(lead, "\n"), true}
					line, starts = line[at.column:], 1
				}
			}
			current.text, sinceSeam = append(append(current.text, line...), '\n'), sinceSeam+len(line)+1
		}
		err := lines.Err()
		if sinceSeam > MaxNodeBytes || errors.Is(err, bufio.ErrTooLong) {
			err = oversizeNode(yamltree.Position{Line: lastSeam + 1})
		}
		yield(current, err)
	}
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
