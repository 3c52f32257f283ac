package convert

import (
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// text makes a string that stems from a place in the source.
func text(at *yamltree.Node, value string) *yamltree.Node {
	return &yamltree.Node{Origin: at.Origin, Kind: yamltree.Scalar, Text: value, Quoted: true}
}

// plain makes a number, a boolean or a duration.
func plain(at *yamltree.Node, value string) *yamltree.Node {
	return &yamltree.Node{Origin: at.Origin, Kind: yamltree.Scalar, Text: value}
}

// mapping takes keys and their texts in turn.
func mapping(at *yamltree.Node, pairs ...string) *yamltree.Node {
	node := &yamltree.Node{Origin: at.Origin, Kind: yamltree.Map}
	for pair := range slices.Chunk(pairs, 2) {
		node = node.With(pair[0], text(at, pair[1]))
	}
	return node
}

// merged lays mappings over one another by key. It is nil if all are.
func merged(layers ...*yamltree.Node) *yamltree.Node {
	var all *yamltree.Node
	for _, layer := range layers {
		if all == nil || layer != nil && layer.Kind != yamltree.Map {
			all = layer // the compiler says what is wrong with one that is no mapping
			continue
		}
		for _, field := range layer.Entries() {
			all = all.With(field.Key, field.Value)
		}
	}
	return all
}

func textOf(node *yamltree.Node) string {
	if node == nil {
		return ""
	}
	return node.Text
}

// given is nil for an empty text, list or mapping, which both formats take as unset.
func given(node *yamltree.Node) *yamltree.Node {
	if node == nil || node.Text == "" && len(node.Items)+len(node.Fields) == 0 {
		return nil
	}
	return node
}
