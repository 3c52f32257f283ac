package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// asUTF8 also drops the marks that `cat` leaves at the start of each later file.
func asUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(encoding.BOMOverride(transform.Nop), data) // replaces what it cannot decode
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
}

// after returns the position that follows text which starts at p.
func (p Position) after(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p.Line, p.Column, text = p.Line+bytes.Count(text, []byte("\n")), 1, text[last+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}

// unreadable finds the first character that YAML allows nowhere, for which its parser gives no position.
func unreadable(text []byte) (offset int, cause string) {
	for offset < len(text) {
		char, size := utf8.DecodeRune(text[offset:])
		switch {
		case char == utf8.RuneError && size == 1:
			return offset, fmt.Sprintf("the byte 0x%X is not UTF-8; save the file as UTF-8", text[offset])
		case char == 0:
			return offset, "a NUL character; save the file as UTF-8 text"
		case unicode.IsControl(char) && !strings.ContainsRune("\t\n\r\u0085", char):
			return offset, fmt.Sprintf(`the control character %U; remove it, or write it as \u%04x between double quotes`, char, char)
		}
		offset += size
	}
	return -1, ""
}

// Marshal writes a value, or a node of the YAML library, indented by two spaces.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	return out.Bytes(), nil
}
