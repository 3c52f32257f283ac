package jmes

import (
	"fmt"
	"strings"

	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"
)

// comparison is the function that an operator becomes. No expression can name it.
const comparison = "(compare)"

// asCall turns a comparison into a call with the operator and both operands, so that compare sees their types.
func asCall(node parsing.ASTNode) parsing.ASTNode {
	return parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: comparison, Children: append([]parsing.ASTNode{literal(node.Value)}, node.Children...)}
}

func literal(value any) parsing.ASTNode {
	return parsing.ASTNode{NodeType: parsing.ASTLiteral, Value: value}
}

// compare refuses an answer that the operands' types alone would decide. Kubernetes writes
// quantities and conditions as text, and to JMESPath "0" is neither equal to 0 nor below 4.
func compare(operator, left, right any) (any, error) {
	result, err := interpreter.NewInterpreter(nil, nil, nil).Execute(
		parsing.ASTNode{NodeType: parsing.ASTComparator, Value: operator, Children: []parsing.ASTNode{literal(left), literal(right)}}, nil)
	switch {
	case left == nil || right == nil: // Kubernetes leaves out a field that is 0.
	case result == nil:
		return nil, fmt.Errorf("only numbers can be ordered, not %s and %s", Show(left), Show(right))
	case spells(left, right) || spells(right, left):
		return nil, fmt.Errorf("%s and %s are of different types; write text as 'text', and a number or flag between backticks", Show(left), Show(right))
	}
	return result, err
}

// spells reports whether the first is the second, a number or a flag, written as text.
func spells(text, value any) bool {
	switch value.(type) {
	case float64, bool:
		spelling, isText := text.(string)
		return isText && strings.EqualFold(spelling, Show(value))
	}
	return false
}
