package yamltree

import (
	"fmt"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Limits on one file, far above real use. Those on values and text count what aliases expand to.
const (
	MaxFileBytes     = 1 << 20
	MaxDepth         = 64
	MaxKeys          = 2_000
	MaxValues        = 100_000
	MaxExpandedBytes = 16 << 20
)

// Read parses every document of a YAML or JSON file, leaving out empty ones.
func Read(file string, data []byte) ([]*Node, Errors) {
	if len(data) > MaxFileBytes {
		return nil, Errors{{Position: Position{File: file}, Text: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileBytes>>20)}}
	}
	r := reader{file: file}
	var documents []*Node
	keep := func(root *yaml.Node) bool {
		if node := r.convert(root, "", 0); node.Kind != Null {
			documents = append(documents, node)
		}
		return !r.overLimit
	}
	text := asUTF8(data)
	if offset, cause := unreadable(text); offset >= 0 {
		return nil, Errors{{Position: Position{file, 1, 1}.after(text[:offset]), Text: cause}}
	}
	if !parseJSON(text, keep) {
		if err := parseYAML(text, keep); err != nil {
			r.messages.errors = append(r.messages.errors, explain(file, text, err))
		}
	}
	if r.messages.Count() > 0 {
		return nil, r.messages.Errors()
	}
	return documents, nil
}

type reader struct {
	file          string
	messages      Messages
	values, bytes int
	overLimit     bool
}

func (r *reader) position(source *yaml.Node) Position {
	return Position{r.file, source.Line, source.Column}
}

func (r *reader) convert(source *yaml.Node, path string, depth int) *Node {
	node := &Node{Origin: Origin{Position: r.position(source), Path: path}}
	if source.Kind == yaml.AliasNode {
		source = source.Alias
	}
	if !r.admit(source, node, depth) {
		return node
	}
	switch tag := source.ShortTag(); {
	case !strings.HasPrefix(tag, "!!") || tag == "!!binary":
		r.messages.Errorf(node, "the YAML tag %s is not supported; quote text that starts with !", tag)
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		for i := 0; i < len(source.Content) && !r.overLimit; i++ {
			node.Items = append(node.Items, r.convert(source.Content[i], path+"["+strconv.Itoa(i)+"]", depth+1))
		}
	case source.Kind == yaml.MappingNode:
		node.Kind = Map
		r.convertFields(source, node, depth)
	case tag != "!!null":
		node.Kind, node.Text, node.Quoted = Scalar, source.Value, source.Style != 0
		if strings.ContainsRune(node.Text, 0) {
			r.messages.Errorf(node, "text cannot hold a NUL character")
		}
	}
	return node
}

// admit counts a value against the limits, and reports the first one passed.
func (r *reader) admit(source *yaml.Node, node *Node, depth int) bool {
	if r.overLimit {
		return false
	}
	r.values++
	r.bytes += len(source.Value) + len(node.Path)
	var excess string
	switch {
	case depth > MaxDepth:
		excess = fmt.Sprintf("values nest deeper than the limit of %d levels; does an alias refer to itself?", MaxDepth)
	case source.Kind == yaml.MappingNode && len(source.Content) > 2*MaxKeys:
		excess = fmt.Sprintf("a mapping has more keys than the limit of %d", MaxKeys)
	case r.values > MaxValues:
		excess = fmt.Sprintf("with its aliases expanded, the file has more values than the limit of %d", MaxValues)
	case r.bytes > MaxExpandedBytes:
		excess = fmt.Sprintf("with its aliases expanded, the file is larger than the limit of %d MiB", MaxExpandedBytes>>20)
	default:
		return true
	}
	r.overLimit = true
	r.messages.errors = append(r.messages.errors, Message{Position: node.Position, Text: excess})
	return false
}

func (r *reader) convertFields(source *yaml.Node, node *Node, depth int) {
	const duplicate = "duplicate key; it is already set on line %d"
	var merges []merge
	for i := 0; i+1 < len(source.Content) && !r.overLimit; i += 2 {
		key, value := source.Content[i], source.Content[i+1]
		keyAt := r.position(key)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			if r.admit(key, node, depth) {
				r.messages.Errorf(node, "a key must be plain text; quote text that starts with {")
			}
		case key.ShortTag() == "!!merge":
			merges = append(merges, merge{keyAt, r.mergeSources(value, node, depth)})
		default:
			field := Field{key.Value, keyAt, r.convert(value, joinPath(node.Path, key.Value), depth+1)}
			switch first := node.index(field.Key); {
			case first < 0:
				node.Fields = append(node.Fields, field)
			case field.Key == "apiVersion":
				r.messages.KeyErrorf(field, duplicate+"; if another document starts here, put a line of --- before it", node.Fields[first].KeyAt.Line)
			default:
				r.messages.KeyErrorf(field, duplicate, node.Fields[first].KeyAt.Line)
			}
		}
	}
	node.inherit(merges)
}

// merge is one << key.
type merge struct {
	at      Position
	parents []*Node
}

// inherit adds the fields that a mapping does not set itself. Within one << the first parent wins,
// and so it is between two of them, where other readers take the last: those clashes it notes.
func (n *Node) inherit(merges []merge) {
	own := len(n.Fields)
	for _, each := range merges {
		earlier := len(n.Fields)
		for _, parent := range each.parents {
			for _, field := range parent.Fields {
				if i := n.index(field.Key); i < 0 {
					n.Fields = append(n.Fields, field)
				} else if i >= own && i < earlier && !n.Fields[i].Value.Equal(field.Value) {
					text := fmt.Sprintf("an earlier << also sets %.60q, and wins here but not in every reader; write one, as in <<: [*a, *b], where the first wins", field.Key)
					n.clashes = append(n.clashes, Message{each.at, n.Path, text})
				}
			}
		}
	}
}

// mergeSources returns the mappings that a << key names.
func (r *reader) mergeSources(value *yaml.Node, into *Node, depth int) []*Node {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode && r.admit(value, into, depth) {
		sources = value.Content
	}
	var parents []*Node
	for _, source := range sources {
		parent := r.convert(source, into.Path, depth+1)
		if parent.Kind != Map && !r.overLimit {
			r.messages.Errorf(parent, "<< takes a mapping or a list of mappings, not %s", parent.describe())
		}
		parents = append(parents, parent)
	}
	return parents
}

func joinPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
