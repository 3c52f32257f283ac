package convert

import (
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// longestFlow is the most that is written on one line, between braces or brackets.
const longestFlow = 90

// write prints a tree and reads the text back, so that what is compiled is what the user would see.
func write(comment string, tree *yamltree.Node) (*Recipe, error) {
	body, err := marshal(tree)
	if err != nil {
		return nil, err
	}
	documents, mistakes := yamltree.Read("the converted recipe", []byte(comment+body))
	if mistakes != nil {
		return nil, mistakes
	}
	if len(documents) != 1 || !documents[0].Equal(tree) {
		return nil, errors.New("some text here cannot be written as YAML unchanged; move it to a ConfigMap")
	}
	restoreOrigins(documents[0], tree)
	return &Recipe{Text: []byte(comment + body), Document: documents[0]}, nil
}

func restoreOrigins(node, source *yamltree.Node) {
	node.Origin = source.Origin
	for i, item := range node.Items {
		restoreOrigins(item, source.Items[i])
	}
	for i, field := range source.Fields {
		node.Fields[i].KeyAt = field.KeyAt
		restoreOrigins(node.Fields[i].Value, field.Value)
	}
}

func marshal(tree *yamltree.Node) (string, error) {
	out, err := yamltree.Marshal(printer{}.node(tree, 0))
	return string(out), err
}

// printer remembers the files that it has written, which several checks may share.
type printer map[*yamltree.Node]*yaml.Node

func (p printer) node(n *yamltree.Node, depth int) *yaml.Node {
	out := &yaml.Node{Kind: yaml.MappingNode}
	switch n.Kind {
	case yamltree.Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	case yamltree.Scalar:
		return scalar(n.Text, n.Quoted)
	case yamltree.List:
		out.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			out.Content = append(out.Content, p.node(item, depth+1))
		}
	case yamltree.Map:
		for _, field := range n.Fields {
			out.Content = append(out.Content, scalar(field.Key, true), p.field(field, depth+1))
		}
	}
	// The spec and its lists stay open, for the user to add to.
	if flow := n.Flow(); depth > 2 && len(flow) <= longestFlow && !strings.Contains(flow, `\n`) {
		out.Style = yaml.FlowStyle
	}
	return out
}

func (p printer) field(field yamltree.Field, depth int) *yaml.Node {
	if first := p[field.Value]; first != nil {
		first.Anchor = fmt.Sprintf("%s-%d", field.Key, first.Line)
		return &yaml.Node{Kind: yaml.AliasNode, Value: first.Anchor}
	}
	out := p.node(field.Value, depth)
	if field.Key == "files" && out.Kind == yaml.MappingNode {
		out.Line = len(p) + 1
		p[field.Value] = out
	}
	return out
}

func scalar(value string, isText bool) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	if isText {
		out.Tag = "!!str"
	}
	// The encoder gets a block wrong that starts with white space.
	if value == "<<" || strings.TrimLeft(value, " \t\r\n") != value || strings.ContainsAny(value, "\u0085\u2028\u2029") {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}
