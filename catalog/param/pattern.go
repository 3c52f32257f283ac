package param

import (
	"math"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/seatrial/seatrial/catalog/param/jmes"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// readPattern turns a tree into JSON's values. It refuses what Chainsaw would evaluate and this would take as plain
// text, because an error operation that can never match always passes.
func readPattern(node *yamltree.Node, messages *yamltree.Messages) any {
	switch node.Kind {
	case yamltree.Map:
		object := map[string]any{}
		for _, field := range node.Fields {
			if source, ok := expressionOf(field.Key); ok {
				if _, err := jmes.Compile(source); err != nil {
					messages.KeyErrorf(field, "unsupported expression: %v", err)
				}
			} else if strings.IndexAny(field.Key, `(~\$`) == 0 || strings.Contains(field.Key, "->") {
				messages.KeyErrorf(field, "a key is a field's name or an (expression); iteration, bindings and escapes are not supported")
			}
			object[field.Key] = readPattern(field.Value, messages)
		}
		return object
	case yamltree.List:
		list := []any{}
		for _, item := range node.Items {
			list = append(list, readPattern(item, messages))
		}
		return list
	case yamltree.Scalar:
		return readScalar(node, messages)
	default:
		return nil
	}
}

func readScalar(node *yamltree.Node, messages *yamltree.Messages) any {
	if _, ok := expressionOf(node.Text); ok || strings.HasPrefix(node.Text, `\`) && strings.HasSuffix(node.Text, `\`) {
		messages.Errorf(node, "an expression or escape is not supported as a value; compare in the key, as in (a == b): true")
	}
	if node.Quoted {
		return node.Text
	}
	var flag bool
	var number float64
	switch plain := (yaml.Node{Kind: yaml.ScalarNode, Value: node.Text}); {
	case plain.ShortTag() == "!!bool" && plain.Decode(&flag) == nil:
		return flag
	case plain.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
		return number
	}
	return node.Text
}

// expressionOf unwraps a key or value that stands in parentheses.
func expressionOf(text string) (source string, ok bool) {
	source, opens := strings.CutPrefix(text, "(")
	source, closes := strings.CutSuffix(source, ")")
	return source, opens && closes
}
