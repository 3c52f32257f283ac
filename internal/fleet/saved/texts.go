package saved

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"
)

// texts are labels or quantities, and most of what is read of a Node.
type texts map[string]string

var errNotText = errors.New("expected text")

// UnmarshalJSONFrom takes a number or a boolean for its text, as YAML does.
func (m *texts) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	opening, err := decoder.ReadToken()
	if err != nil || opening.Kind() == 'n' {
		return err
	}
	if opening.Kind() != '{' {
		return errNotText
	}
	words := make([]string, 0, 512) // keys and values, so that the map is made once at its size
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		switch token.Kind() {
		case '{', '[':
			return errNotText
		case 'n':
			words = append(words, "")
		case '}':
			*m = make(texts, len(words)/2)
			for i := 0; i < len(words); i += 2 {
				(*m)[words[i]] = words[i+1]
			}
			return nil
		default:
			words = append(words, token.String())
		}
	}
}

// UnmarshalYAML spares plain text the library's reflection, and its comparing of every key with every other.
func (m *texts) UnmarshalYAML(mapping *yaml.Node) error {
	notText := func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode || n.Tag != "!!str" }
	if mapping.Kind != yaml.MappingNode || slices.ContainsFunc(mapping.Content, notText) {
		return mapping.Decode((*map[string]string)(m))
	}
	*m = make(texts, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		(*m)[mapping.Content[i].Value] = mapping.Content[i+1].Value
	}
	return nil
}
