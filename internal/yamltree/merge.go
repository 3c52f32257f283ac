package yamltree

import (
	"hash/maphash"
	"slices"
)

// Rule changes how one field merges. Without a rule, mappings merge by key,
// null removes, and any other value replaces the one below it.
type Rule struct {
	// Key makes a list merge by this field of its items. Such a list may also be
	// written as a mapping from that key to the item, which lets null remove one.
	Key string
	// Whole makes an item or entry replace its namesake, where a blend of two would be invalid.
	Whole bool
	// Accumulate appends to a list the items that it lacks.
	Accumulate bool
}

// Rules holds the rule of each field by its dotted path from the root of a layer.
type Rules map[string]Rule

// Merge lays each tree over those before it, ignoring nil ones. The layers are not changed, and every
// value of the result keeps its origin. A removed field stays as null, so that Decode still checks its name.
func (rules Rules) Merge(messages *Messages, layers ...*Node) *Node {
	layers = slices.DeleteFunc(slices.Clone(layers), func(layer *Node) bool { return layer == nil })
	if len(layers) == 0 {
		return nil
	}
	return rules.merge(layers, "", messages)
}

// merge takes all layers at once, since one by one each would copy the sum of those below it.
func (rules Rules) merge(layers []*Node, path string, messages *Messages) *Node {
	switch rule, top := rules[path], layers[len(layers)-1]; {
	case rule.Key != "" && (top.Kind == List || top.Kind == Map):
		return rules.mergeItems(topmost(layers, List, Map), path, messages)
	case rule.Accumulate && top.Kind == List:
		return accumulate(topmost(layers, List))
	case top.Kind == Map:
		return rules.mergeFields(topmost(layers, Map), path, messages)
	default:
		return top
	}
}

// topmost returns the layers above the last one of another kind, which replaced all before it.
func topmost(layers []*Node, kinds ...Kind) []*Node {
	for i, layer := range slices.Backward(layers) {
		if !slices.Contains(kinds, layer.Kind) {
			return layers[i+1:]
		}
	}
	return layers
}

func (rules Rules) mergeFields(layers []*Node, path string, messages *Messages) *Node {
	merged := fieldSet{fields: make([]Field, 0, len(layers[0].Fields))}
	below := map[string][]*Node{}
	whole := rules[path].Whole
	for _, layer := range layers {
		for _, field := range layer.Fields {
			i := merged.index(field.Key)
			if i < 0 {
				merged.add(field)
				continue
			}
			if !whole {
				below[field.Key] = append(below[field.Key], merged.fields[i].Value)
			}
			merged.fields[i] = field
		}
	}
	for i, field := range merged.fields {
		if field.Value.Kind == Map || field.Value.Kind == List {
			merged.fields[i].Value = rules.merge(append(below[field.Key], field.Value), joinPath(path, field.Key), messages)
		}
	}
	return &Node{Origin: layers[len(layers)-1].Origin, Kind: Map, Fields: merged.fields}
}

// mergeItems forgets a removed item, so that one which a later layer brings back goes to the end.
func (rules Rules) mergeItems(layers []*Node, path string, messages *Messages) *Node {
	byKey := make([]*Node, len(layers))
	removed := map[string]bool{}
	for i, layer := range slices.Backward(layers) {
		byKey[i] = ByKey(layer, rules[path].Key, messages)
		byKey[i].Fields = slices.DeleteFunc(byKey[i].Fields, func(field Field) bool {
			if field.Value.Kind == Null {
				removed[field.Key] = true
			}
			return removed[field.Key]
		})
	}
	merged := rules.mergeFields(byKey, path, messages)
	list := &Node{Origin: merged.Origin, Kind: List}
	for _, field := range merged.Fields {
		list.Items = append(list.Items, field.Value)
	}
	return list
}

func accumulate(layers []*Node) *Node {
	merged := &Node{Origin: layers[len(layers)-1].Origin, Kind: List}
	alike := map[uint64][]*Node{}
	for _, layer := range layers {
		for _, item := range layer.Items {
			if hash := item.hash(); !slices.ContainsFunc(alike[hash], item.Equal) {
				merged.Items, alike[hash] = append(merged.Items, item), append(alike[hash], item)
			}
		}
	}
	return merged
}

var hashSeed = maphash.MakeSeed()

// hash is the same for nodes that are Equal.
func (n *Node) hash() uint64 {
	sum := maphash.String(hashSeed, n.Text)
	for _, item := range n.Items {
		sum = maphash.Comparable(hashSeed, [2]uint64{sum, item.hash()})
	}
	for _, field := range n.Fields {
		sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, field.Key), field.Value.hash()})
	}
	return sum
}

// ByKey turns a list of named items, or a mapping from names to items, into a mapping whose items all hold their name.
func ByKey(node *Node, key string, messages *Messages) *Node {
	if node == nil {
		return nil
	}
	var byKey fieldSet
	for _, field := range node.Fields {
		if written := field.Value.Get(key); written != nil && written.Text != field.Key {
			messages.Errorf(written, "differs from its key %q; remove it", field.Key)
		}
		if field.Value.Kind == Map {
			name := &Node{Origin: Origin{field.KeyAt, field.Value.Path, field.Value.Layer}, Kind: Scalar, Text: field.Key}
			field.Value = field.Value.With(key, name)
		}
		byKey.add(field)
	}
	for _, item := range node.Items {
		switch name := item.Get(key); {
		case name == nil || name.Kind != Scalar:
			messages.Errorf(item, "expected a mapping with a %s, such as {%s: ...}", key, key)
		case byKey.index(name.Text) >= 0:
			messages.Errorf(name, "%q is already in this list, on line %d", name.Text, byKey.fields[byKey.index(name.Text)].Value.Line)
		default:
			byKey.add(Field{name.Text, name.Position, item})
		}
	}
	return &Node{Origin: node.Origin, Kind: Map, Fields: byKey.fields}
}
