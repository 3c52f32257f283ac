package saved

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

type jsonReader struct {
	*json.Decoder
	found *collection
}

// lines hands over one line at a time, so that a mistake is in the last. It leaves out the indentation, which is
// half of what kubectl writes, and the byte-order marks of files that cat has joined.
type lines struct {
	input  *bufio.Reader
	found  *collection
	rest   []byte
	number int
	within bool // a line that is longer than the buffer
}

func (l *lines) Read(buffer []byte) (int, error) {
	if len(l.rest) == 0 {
		text, err := l.input.ReadSlice('\n')
		if l.found.sinceNode += len(text); l.found.sinceNode > MaxNodeBytes {
			return 0, fmt.Errorf("no node ends within the limit of %d MiB", MaxNodeBytes>>20)
		} else if len(text) == 0 {
			return 0, err
		}
		if l.rest = text; !l.within {
			l.rest, l.number = bytes.TrimLeft(bytes.TrimPrefix(text, []byte("\ufeff")), " "), l.number+1
		}
		l.within = err != nil
	}
	n := copy(buffer, l.rest)
	l.rest = l.rest[n:]
	return n, nil
}

func readJSON(input *bufio.Reader, found *collection) (line int, err error) {
	text := &lines{input: input, found: found}
	for r := (jsonReader{json.NewDecoder(text), found}); err == nil; {
		var opening json.Token
		switch opening, err = r.Token(); {
		case errors.Is(err, io.EOF):
			return 0, nil
		case opening == json.Delim('{'):
			err = r.document()
		case err == nil:
			err = r.items(opening)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON is cut short")
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the Node that ends here has an unexpected %s at %q", wrong.Value, wrong.Field)
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("not valid JSON: %w", err)
	}
	return text.number, err
}

// document follows the opening brace. A list's own fields may come after its items.
func (r jsonReader) document() error {
	var document object
	fields := map[json.Token]any{"kind": &document.Kind, "metadata": &document.Metadata, "spec": &document.Spec, "status": &document.Status}
	for hasItems := false; ; {
		key, err := r.Token()
		switch {
		case err != nil:
		case key == json.Delim('}'):
			return r.found.addDocument(&document, hasItems)
		case key == "items":
			hasItems = true
			if key, err = r.Token(); key != nil {
				err = r.items(key)
			}
		default:
			into := fields[key] // nil takes anything
			err = r.Decode(&into)
		}
		if err != nil {
			return err
		}
	}
}

func (r jsonReader) items(opening json.Token) error {
	if opening != json.Delim('[') {
		return errors.New("expected a list of Nodes")
	}
	for r.More() {
		var item object
		if err := r.Decode(&item); err != nil {
			return err
		}
		if err := r.found.add(&item); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}
