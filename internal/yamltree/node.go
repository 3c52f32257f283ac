// Package yamltree reads YAML and JSON into trees that remember where every value came from,
// merges such trees, and decodes them strictly into Go types.
package yamltree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Position is a place in a file. Line and Column count from 1, and are 0 when unknown.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Layer names the source of a setting, such as a fragment or the recipe's defaults.
type Layer struct {
	Name string
	// BuiltIn marks catalog entries and fragments, whose values yield to the recipe's.
	BuiltIn bool
	// Site marks those of them that the user wrote.
	Site bool
}

// Origin says where a value was written. It survives merging.
type Origin struct {
	Position
	Path  string
	Layer Layer
}

// Node is one value of a document. Get, Entries, Has, Without and Walk accept a nil node as an absent value.
type Node struct {
	Origin
	Kind   Kind
	Text   string // a scalar as it was written, so that 010 and 1.50 keep their digits
	Quoted bool
	Items  []*Node
	Fields []Field // in the order written

	clashes []Message // between its merge keys
}

// Field is one entry of a mapping.
type Field struct {
	Key   string
	KeyAt Position
	Value *Node
}

// Get follows keys through mappings. It returns nil if the value is absent or null.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		i := n.index(key)
		if i < 0 || n.Fields[i].Value.Kind == Null {
			return nil
		}
		n = n.Fields[i].Value
	}
	return n
}

// Entries is Fields for a mapping that may be absent.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Has reports whether Get would find a value.
func (n *Node) Has(keys ...string) bool { return n.Get(keys...) != nil }

// At follows keys as far as they lead, so that a message about a missing field points at its parent.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		next := n.Get(key)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// Item returns an item of a list, or the node itself if it has no such item.
func (n *Node) Item(i int) *Node {
	if i < len(n.Items) {
		return n.Items[i]
	}
	return n
}

// Without returns a copy of a mapping that lacks the given keys.
func (n *Node) Without(keys ...string) *Node {
	if n == nil {
		return nil
	}
	rest := *n
	rest.Fields = slices.DeleteFunc(slices.Clone(n.Fields), func(f Field) bool { return slices.Contains(keys, f.Key) })
	return &rest
}

// With returns a copy of a mapping in which key has the given value.
func (n *Node) With(key string, value *Node) *Node {
	changed := n.Without(key)
	changed.Fields = append(changed.Fields, Field{Key: key, KeyAt: value.Position, Value: value})
	return changed
}

// Walk visits a node and everything below it.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		item.Walk(visit)
	}
	for _, field := range n.Fields {
		field.Value.Walk(visit)
	}
}

// SetLayer marks a whole tree as belonging to one layer.
func (n *Node) SetLayer(layer Layer) { n.Walk(func(each *Node) { each.Layer = layer }) }

// MapScalars returns a copy of the tree in which each scalar is what replace makes of it.
func (n *Node) MapScalars(replace func(*Node) *Node) *Node {
	if n.Kind == Scalar {
		return replace(n)
	}
	changed := *n
	changed.Items, changed.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range n.Items {
		changed.Items[i] = item.MapScalars(replace)
	}
	for i, field := range n.Fields {
		changed.Fields[i].Value = field.Value.MapScalars(replace)
	}
	return &changed
}

// Equal compares values, whatever their origin and the order of their keys.
func (n *Node) Equal(other *Node) bool {
	if n.Kind != other.Kind || n.Text != other.Text || len(n.Fields) != len(other.Fields) {
		return false
	}
	for _, field := range n.Fields {
		if i := other.index(field.Key); i < 0 || !field.Value.Equal(other.Fields[i].Value) {
			return false
		}
	}
	return slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
}

// Flow writes a value on one line, in YAML's flow style.
func (n *Node) Flow() string {
	var parts []string
	switch n.Kind {
	case Scalar:
		if quoted := strconv.Quote(n.Text); n.Text == "" || n.Text == "null" || len(quoted) != len(n.Text)+2 || strings.ContainsAny(n.Text, " ,[]{}") {
			return quoted
		}
		return n.Text
	case List:
		for _, item := range n.Items {
			parts = append(parts, item.Flow())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Map:
		for _, field := range n.Fields {
			parts = append(parts, field.Key+": "+field.Value.Flow())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return "null"
	}
}

func (n *Node) index(key string) int {
	return slices.IndexFunc(n.Fields, func(field Field) bool { return field.Key == key })
}

func (n *Node) describe() string {
	switch n.Kind {
	case Scalar:
		return fmt.Sprintf("%.60q", n.Text)
	case List:
		return "a list"
	case Map:
		return "a mapping"
	default:
		return "nothing"
	}
}
