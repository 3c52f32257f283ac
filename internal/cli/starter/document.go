package starter

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// mapping edits a part of a ready recipe, and keeps the order and the comments of the rest.
type mapping struct{ node *yaml.Node }

func parse(recipe []byte) (mapping, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(recipe, &document); err != nil {
		return mapping{}, fmt.Errorf("reading the ready recipe: %w", err)
	}
	return mapping{document.Content[0]}, nil
}

// write puts a heading in the place of the ready recipe's.
func (m mapping) write(heading ...string) ([]byte, error) {
	m.node.Content[0].HeadComment = asComment(heading)
	return yamltree.Marshal(m.node)
}

func (m mapping) index(key string) int {
	for i := 0; i < len(m.node.Content); i += 2 {
		if m.node.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// entry finds a key and its value, or adds it with an empty mapping. What is added to the spec goes above the checks and their defaults.
func (m mapping) entry(key string) (name, value *yaml.Node) {
	i := m.index(key)
	if i < 0 {
		if i = m.index("defaults"); i < 0 {
			i = len(m.node.Content)
		}
		m.node.Content = slices.Insert(m.node.Content, i, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: yaml.MappingNode})
	}
	return m.node.Content[i], m.node.Content[i+1]
}

func (m mapping) at(key string) mapping {
	_, value := m.entry(key)
	return mapping{value}
}

// set writes a value under the lines of a comment.
func (m mapping) set(key string, value any, comment ...string) {
	name, node := m.entry(key)
	_ = node.Encode(value) // plain data
	compact(node)
	if len(comment) > 0 {
		name.HeadComment, m.node.Style = asComment(comment), 0
	}
}

// compact puts a value on one line, or each item of a list of mappings on one.
func compact(node *yaml.Node) {
	switch {
	case node.Kind == yaml.SequenceNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		for _, item := range node.Content {
			compact(item)
		}
	case node.Kind != yaml.ScalarNode:
		node.Style = yaml.FlowStyle
	}
}

// comment replaces the comment above an item of a list.
func (m mapping) comment(lines ...string) { m.node.HeadComment = asComment(lines) }

// asComment keeps each line on one line, whatever a node's labels hold.
func asComment(lines []string) string {
	commented := make([]string, len(lines))
	for i, line := range lines {
		commented[i] = "# " + text.Line(line, 300)
	}
	return strings.Join(commented, "\n")
}

// check finds one of the spec's checks. If this recipe has none of that name, edits go nowhere.
func (m mapping) check(name string) mapping {
	checks := m.at("checks").node.Content
	if i := slices.IndexFunc(checks, named(name)); i >= 0 {
		return mapping{checks[i]}
	}
	return mapping{&yaml.Node{Kind: yaml.MappingNode}}
}

func (m mapping) removeCheck(name string) {
	checks := m.at("checks").node
	checks.Content = slices.DeleteFunc(checks.Content, named(name))
}

func named(name string) func(*yaml.Node) bool {
	return func(check *yaml.Node) bool {
		i := mapping{check}.index("name")
		if i < 0 {
			i = mapping{check}.index("use")
		}
		return check.Content[i+1].Value == name
	}
}
