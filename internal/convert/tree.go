package convert

import (
	"slices"

	"github.com/seatrial/seatrial/internal/doc"
)

// text makes a string that stems from a place in the source.
func text(at *doc.Node, value string) *doc.Node {
	return &doc.Node{Origin: at.Origin, Kind: doc.Scalar, Text: value, Quoted: true}
}

// plain makes a number, a boolean or a duration.
func plain(at *doc.Node, value string) *doc.Node {
	return &doc.Node{Origin: at.Origin, Kind: doc.Scalar, Text: value}
}

// mapping takes keys and their texts in turn.
func mapping(at *doc.Node, pairs ...string) *doc.Node {
	node := &doc.Node{Origin: at.Origin, Kind: doc.Map}
	for pair := range slices.Chunk(pairs, 2) {
		node = node.With(pair[0], text(at, pair[1]))
	}
	return node
}

// merged lays mappings over one another by key. It is nil if all are.
func merged(layers ...*doc.Node) *doc.Node {
	var all *doc.Node
	for _, layer := range layers {
		if all == nil || layer != nil && layer.Kind != doc.Map {
			all = layer // the compiler says what is wrong with one that is no mapping
			continue
		}
		for _, field := range fieldsOf(layer) {
			all = all.With(field.Key, field.Value)
		}
	}
	return all
}

func textOf(node *doc.Node) string {
	if node == nil {
		return ""
	}
	return node.Text
}

func fieldsOf(node *doc.Node) []doc.Field {
	if node == nil {
		return nil
	}
	return node.Fields
}

// given is nil for an empty text, list or mapping, which both formats take as unset.
func given(node *doc.Node) *doc.Node {
	if node == nil || node.Text == "" && len(node.Items)+len(node.Fields) == 0 {
		return nil
	}
	return node
}
