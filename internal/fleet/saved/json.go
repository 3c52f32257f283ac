package saved

import (
	"bytes"
	"errors"
	"io"

	// The next version of encoding/json, which reads a stream in one pass and tells where a mistake is.
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// jsonReader decodes one node at a time.
type jsonReader struct {
	*jsontext.Decoder
	input io.Reader
	found *collection

	// recent is the text of the current node, kept for the positions of messages. It starts at offset, which is at.
	recent bytes.Buffer
	offset int64
	at     yamltree.Position

	// The nodes so far, and the offset at which the last of them ended.
	count   int
	lastEnd int64
}

func (r *jsonReader) Read(buffer []byte) (int, error) {
	if r.offset+int64(r.recent.Len())-r.lastEnd > MaxNodeBytes {
		return 0, oversizeNode(r.at)
	}
	n, err := r.input.Read(buffer[:min(len(buffer), bufferBytes)])
	r.recent.Write(buffer[:n])
	return n, err
}

// tokenAt returns the index in recent of the first token from an offset on.
func (r *jsonReader) tokenAt(offset int64) int {
	text := r.recent.Bytes()
	return len(text) - len(bytes.TrimLeft(text[min(max(offset-r.offset, 0), int64(len(text))):], ", \t\r\n"))
}

func (r *jsonReader) position(offset int64) yamltree.Position {
	return r.at.After(r.recent.Bytes()[:r.tokenAt(offset)])
}

// here is the position of the next token. Text before it is no longer needed.
func (r *jsonReader) here() yamltree.Position {
	r.PeekKind() // reads up to it
	next := r.tokenAt(r.InputOffset())
	r.at, r.offset = r.at.After(r.recent.Next(next)), r.offset+int64(next)
	return r.at
}

// keep takes the outcome of adding what began at start.
func (r *jsonReader) keep(start yamltree.Position, err error) error {
	if err != nil {
		return mistakef(start, "%v", err)
	}
	if count := len(r.found.nodes); count > r.count {
		r.count, r.lastEnd = count, r.InputOffset()
	}
	return nil
}

func readJSON(input io.Reader, found *collection) error {
	r := &jsonReader{input: input, found: found, at: yamltree.Position{Line: 1, Column: 1}}
	r.Decoder = jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))
	for {
		start := r.here()
		opening, err := r.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case opening.Kind() == '{':
			err = r.document(start)
		case opening.Kind() == '[':
			err = r.items()
		case err == nil:
			err = mistakef(start, "expected a list or a Node, found a lone value")
		}
		if err != nil {
			return r.explain(err)
		}
	}
}

func (r *jsonReader) explain(err error) error {
	if wrong, ok := errors.AsType[mistake](err); ok {
		return wrong
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return mistakef(r.at.After(r.recent.Bytes()), "the JSON is cut short")
	}
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return mistakef(r.position(wrong.ByteOffset), "duplicate key %.60q", wrong.JSONPointer.LastToken())
		}
		return mistakef(r.position(wrong.ByteOffset), "not valid JSON: %v", wrong.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return mistakef(r.position(wrong.ByteOffset), "a Node has no such value at %.200s", wrong.JSONPointer)
	}
	return err
}

// document follows the opening brace. A list's own fields may come after its items.
func (r *jsonReader) document(start yamltree.Position) error {
	var document object
	hasItems := false
	for r.PeekKind() != '}' {
		key, err := r.ReadToken()
		if err != nil {
			return err
		}
		switch key.String() {
		case "items":
			hasItems, err = true, r.list(start)
		case "kind":
			err = json.UnmarshalDecode(r.Decoder, &document.Kind)
		case "metadata":
			err = json.UnmarshalDecode(r.Decoder, &document.Metadata)
		case "spec":
			err = json.UnmarshalDecode(r.Decoder, &document.Spec)
		case "status":
			err = json.UnmarshalDecode(r.Decoder, &document.Status)
		default:
			err = r.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	return r.keep(start, r.found.addDocument(&document, hasItems))
}

func (r *jsonReader) list(document yamltree.Position) error {
	opening, err := r.ReadToken()
	if err != nil || opening.Kind() == 'n' {
		return err
	}
	if opening.Kind() != '[' {
		return mistakef(document, "items is not a list")
	}
	return r.items()
}

func (r *jsonReader) items() error {
	for start := r.here(); r.PeekKind() != ']'; start = r.here() {
		var item object
		if err := json.UnmarshalDecode(r.Decoder, &item); err != nil {
			return err
		}
		if err := r.keep(start, r.found.add(&item)); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}
