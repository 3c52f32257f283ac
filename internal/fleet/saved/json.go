package saved

import (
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

// lineEnds counts those that are written to it.
type lineEnds int

func (l *lineEnds) Write(text []byte) (int, error) {
	*l += lineEnds(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func readJSON(input io.Reader, found *collection) (line int, err error) {
	var read, ahead lineEnds
	room := &io.LimitedReader{R: io.TeeReader(input, &read), N: MaxNodeBytes}
	found.added = func() { room.N = MaxNodeBytes }
	r := jsonReader{json.NewDecoder(room), found}
	for err == nil {
		var opening json.Token
		switch opening, err = r.Token(); {
		case errors.Is(err, io.EOF) && room.N > 0:
			return 0, nil
		case opening == json.Delim('{'):
			err = r.document()
		case err == nil:
			err = r.items(opening)
		}
	}
	if room.N == 0 {
		err = fmt.Errorf("no node ends within the limit of %d MiB from here", MaxNodeBytes>>20)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return int(read) + 1, errors.New("the JSON is cut short")
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the Node that ends here has an unexpected %s at %q", wrong.Value, wrong.Field)
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("not valid JSON, here or in the Node that starts here: %w", err)
	}
	_, _ = io.Copy(&ahead, r.Buffered()) // from memory
	return int(read-ahead) + 1, err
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
