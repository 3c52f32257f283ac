package saved

import (
	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/internal/yamltree"
)

func tooManyValues(at yamltree.Position) error {
	return mistakef(at, "this part of the file has more values than the limit of %d", MaxValues)
}

func tooDeep(node *yaml.Node) error {
	return mistakef(positionOf(node), "values nest deeper than the limit of %d levels", yamltree.MaxDepth)
}

// admit refuses what the library's decoder would take minutes over.
func (p *parsed) admit(node *yaml.Node, depth int) error {
	switch p.values++; {
	case depth > yamltree.MaxDepth:
		return tooDeep(node)
	case p.values > MaxValues:
		return tooManyValues(positionOf(node))
	case node.Kind == yaml.AliasNode:
		return p.admitAlias(node, node.Alias, depth)
	case node.Kind == yaml.MappingNode:
		if err := admitKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := p.admit(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// admitAlias only measures what an alias stands for, since that was admitted where it was written.
func (p *parsed) admitAlias(alias, node *yaml.Node, depth int) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch p.anchors.aliased++; {
	case depth > yamltree.MaxDepth:
		return tooDeep(alias)
	case node.IsZero():
		return mistakef(positionOf(alias), "the anchor of this alias is far above it, and came after others had filled the limit of %d MiB", MaxAnchorBytes>>20)
	case p.anchors.aliased > MaxAliasedValues:
		return mistakef(positionOf(alias), "up to here, aliases stand for more values than the limit of %d", MaxAliasedValues)
	}
	for _, child := range node.Content {
		if err := p.admitAlias(alias, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func admitKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*yamltree.MaxKeys {
		return mistakef(positionOf(mapping), "a mapping has more keys than the limit of %d", yamltree.MaxKeys)
	}
	lines := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if first, repeated := lines[key.Value]; repeated {
			return mistakef(positionOf(key), "%.60q: %s", key.Value, yamltree.DuplicateKey(key.Value, first))
		}
		lines[key.Value] = key.Line
	}
	return nil
}
