package doc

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
func (rules Rules) Merge(report *Report, layers ...*Node) *Node {
	var merged *Node
	for _, layer := range layers {
		if layer != nil {
			merged = rules.merge(merged, layer, "", report)
		}
	}
	return merged
}

func (rules Rules) merge(below, above *Node, path string, report *Report) *Node {
	switch rule := rules[path]; {
	case rule.Key != "" && (above.Kind == List || above.Kind == Map):
		byKey := rules.mergeFields(ByKey(below, rule.Key, report), ByKey(above, rule.Key, report), path, report)
		list := &Node{Origin: above.Origin, Kind: List}
		for _, field := range byKey.Fields {
			if field.Value.Kind != Null {
				list.Items = append(list.Items, field.Value)
			}
		}
		return list
	case rule.Accumulate && above.Kind == List:
		return accumulate(below, above)
	case above.Kind == Map:
		return rules.mergeFields(below, above, path, report)
	default:
		return above
	}
}

func (rules Rules) mergeFields(below, above *Node, path string, report *Report) *Node {
	var merged fieldSet
	if below != nil {
		merged.fields = append(make([]Field, 0, len(below.Fields)+len(above.Fields)), below.Fields...)
	} else {
		merged.fields = make([]Field, 0, len(above.Fields))
	}
	whole := rules[path].Whole
	for _, field := range above.Fields {
		i := merged.index(field.Key)
		if field.Value.Kind == Map || field.Value.Kind == List {
			var namesake *Node
			if i >= 0 && !whole {
				namesake = merged.fields[i].Value
			}
			field.Value = rules.merge(namesake, field.Value, joinPath(path, field.Key), report)
		}
		if i < 0 {
			merged.add(field)
		} else {
			merged.fields[i] = field
		}
	}
	return &Node{Origin: above.Origin, Kind: Map, Fields: merged.fields}
}

func accumulate(below, above *Node) *Node {
	merged := &Node{Origin: above.Origin, Kind: List}
	if below != nil {
		merged.Items = slices.Clone(below.Items)
	}
	alike := map[uint64][]*Node{}
	for _, item := range merged.Items {
		alike[item.hash()] = append(alike[item.hash()], item)
	}
	for _, item := range above.Items {
		if hash := item.hash(); !slices.ContainsFunc(alike[hash], item.Equal) {
			merged.Items, alike[hash] = append(merged.Items, item), append(alike[hash], item)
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
func ByKey(node *Node, key string, report *Report) *Node {
	if node == nil {
		return nil
	}
	var byKey fieldSet
	for _, field := range node.Fields {
		if written := field.Value.Get(key); written != nil && written.Text != field.Key {
			report.Errorf(written, "differs from its key %q; remove it", field.Key)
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
			report.Errorf(item, "expected a mapping with a %s, such as {%s: ...}", key, key)
		case byKey.index(name.Text) >= 0:
			report.Errorf(name, "%q is already in this list, on line %d", name.Text, byKey.fields[byKey.index(name.Text)].Value.Line)
		default:
			byKey.add(Field{name.Text, name.Position, item})
		}
	}
	return &Node{Origin: node.Origin, Kind: Map, Fields: byKey.fields}
}
