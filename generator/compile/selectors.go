package compile

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// validateNarrowing checks the target's expressions and taints.
func (c *compiler) validateNarrowing(at *yamltree.Node, target recipe.Target) {
	for i, expression := range target.MatchExpressions {
		item := at.At("matchExpressions").Item(i)
		c.require(labelKey, item.At("key"), expression.Key)
		for j, value := range expression.Values {
			c.require(labelValue, item.At("values").Item(j), value)
		}
		switch expression.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
			if len(expression.Values) == 0 {
				c.messages.Errorf(item, "operator %s needs values", expression.Operator)
			}
		case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
			if len(expression.Values) > 0 {
				c.messages.Errorf(item.At("values"), "operator %s takes no values; remove them", expression.Operator)
			}
		default:
			c.messages.Errorf(item.At("operator"), "%s", yamltree.Unknown("operator", string(expression.Operator), []string{"In", "NotIn", "Exists", "DoesNotExist"}))
		}
	}
	for i, taint := range target.Taints {
		item := at.At("taints").Item(i)
		c.require(labelKey, item.At("key"), taint.Key)
		c.optional(labelValue, item.At("value"), taint.Value)
		c.oneOf(item.Get("effect"), "effect", "NoSchedule", "PreferNoSchedule", "NoExecute")
	}
}

// validateSelector points out a key without a value, which is dropped and so selects more nodes.
func (c *compiler) validateSelector(selector *yamltree.Node) {
	c.validateLabels(selector)
	for _, field := range selector.Entries() {
		if field.Value.Kind == yamltree.Null {
			c.messages.Noticef(field.Value, `this key has no value, so it is ignored; write "" to select a label that is empty, or remove the key`)
		}
	}
}
