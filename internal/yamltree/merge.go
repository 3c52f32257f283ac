package yamltree

import (
	"slices"
	"strings"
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
	var fields []Field
	places, below := map[string]int{}, map[string][]*Node{}
	for _, layer := range layers {
		for _, field := range layer.Fields {
			i, found := places[field.Key]
			if !found {
				places[field.Key], fields = len(fields), append(fields, field)
				continue
			}
			if !rules[path].Whole {
				below[field.Key] = append(below[field.Key], fields[i].Value)
			}
			fields[i] = field
		}
	}
	for i, field := range fields {
		if field.Value.Kind == Map || field.Value.Kind == List {
			fields[i].Value = rules.merge(append(below[field.Key], field.Value), joinPath(path, field.Key), messages)
		}
	}
	return &Node{Origin: layers[len(layers)-1].Origin, Kind: Map, Fields: fields}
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
	seen := map[string]bool{}
	for _, layer := range layers {
		for _, item := range layer.Items {
			sorted := item.Without()
			slices.SortFunc(sorted.Fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
			if text := sorted.Flow(); !seen[text] {
				merged.Items, seen[text] = append(merged.Items, item), true
			}
		}
	}
	return merged
}

// ByKey turns a list of named items, or a mapping from names to items, into a mapping whose items all hold their name.
func ByKey(node *Node, key string, messages *Messages) *Node {
	if node == nil {
		return nil
	}
	byKey, named := &Node{Origin: node.Origin, Kind: Map}, map[string]*Node{}
	for _, field := range node.Fields {
		if written := field.Value.Get(key); written != nil && written.Text != field.Key {
			messages.Errorf(written, "differs from its key %q; remove it", field.Key)
		}
		if field.Value.Kind == Map {
			name := &Node{Origin: Origin{field.KeyAt, field.Value.Path, field.Value.Layer}, Kind: Scalar, Text: field.Key}
			field.Value = field.Value.With(key, name)
		}
		byKey.Fields = append(byKey.Fields, field)
	}
	for _, item := range node.Items {
		switch name := item.Get(key); {
		case name == nil || name.Kind != Scalar:
			messages.Errorf(item, "expected a mapping with a %s, such as {%s: ...}", key, key)
		case named[name.Text] != nil:
			messages.Errorf(name, "%q is already in this list, on line %d", name.Text, named[name.Text].Line)
		default:
			byKey.Fields, named[name.Text] = append(byKey.Fields, Field{name.Text, name.Position, item}), item
		}
	}
	return byKey
}
