package yamltree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"gopkg.in/yaml.v3"
)

// jsonReader makes of valid JSON the trees that the YAML parser would.
type jsonReader struct {
	*json.Decoder
	text   []byte
	offset int
	at     Position
}

// parseJSON reports false unless text is one object or array, or several in a row as jq prints them.
// The YAML parser refuses those rows, and the escapes \/ and \ud83d\ude80.
func parseJSON(text []byte, visit func(*yaml.Node) bool) bool {
	var err error
	for decoder := json.NewDecoder(bytes.NewReader(text)); err == nil; {
		err = decoder.Decode(new(json.RawMessage))
	}
	if err != io.EOF || bytes.IndexAny(bytes.TrimSpace(text), "{[") != 0 {
		return false
	}
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: Position{Line: 1, Column: 1}}
	r.UseNumber()
	for goOn := true; goOn && r.More(); {
		goOn = visit(r.value())
	}
	return true
}

func (r *jsonReader) value() *yaml.Node {
	start := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\r\n,:"))
	r.at, r.offset = r.at.after(r.text[r.offset:start]), start
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: r.at.Line, Column: r.at.Column}
	token, _ := r.Token() // valid
	switch token := token.(type) {
	case nil:
		node.Tag = "!!null"
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind, node.Tag = yaml.SequenceNode, "!!seq"; token == '{' {
			node.Kind, node.Tag = yaml.MappingNode, "!!map"
		}
		for r.More() {
			node.Content = append(node.Content, r.value())
		}
		_, _ = r.Token() // the closing bracket
	default:
		node.Value = fmt.Sprint(token)
	}
	return node
}
