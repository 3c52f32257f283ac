// Package jmes evaluates the part of JMESPath that health assertions use, and refuses the rest.
//
// Chainsaw's library parses and evaluates. It answers null to many mistakes, and an `error`
// assertion passes on null, so this package refuses those mistakes or makes errors of them. It is not a stable API.
package jmes

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"
)

// maxLength bounds the parser's recursion.
const maxLength = 2000

// Compile reads an expression.
func Compile(source string) (parsing.ASTNode, error) {
	if len(source) > maxLength {
		return parsing.ASTNode{}, fmt.Errorf("it is longer than %d characters", maxLength)
	}
	tree, err := parse(source)
	if err != nil {
		return tree, err
	}
	// A tree does not tell the field "true" from the slip of a bare true, so vet one without the former.
	unquoted, err := parse(strings.NewReplacer(`"true"`, `"_"`, `"false"`, `"_"`).Replace(source))
	if err == nil {
		err = vet(unquoted)
	}
	return strict(tree), err
}

// Evaluate takes a value as encoding/json decodes it, with every number a float64.
func Evaluate(source string, value any) (any, error) {
	tree, err := Compile(source)
	if err != nil {
		return nil, err
	}
	calls := &caller{}
	result, err := interpreter.NewInterpreter(value, calls, nil).Execute(tree, value)
	if calls.failure != nil {
		return nil, calls.failure
	}
	return result, err
}

func parse(source string) (tree parsing.ASTNode, err error) {
	defer func() {
		if recover() != nil { // the lexer panics on U+0080 after a name
			err = errors.New("unsupported syntax")
		}
	}()
	if tree, err = parsing.NewParser().Parse(source); err == nil {
		return tree, nil
	}
	mistake, isSyntax := errors.AsType[parsing.SyntaxError](err)
	if !isSyntax {
		return tree, fmt.Errorf("a literal is not JSON (%w); write text as 'text'", err)
	}
	switch rest := source[mistake.Offset:]; {
	case rest == "":
		return tree, errors.New("it ends too soon")
	case strings.IndexAny(strings.TrimPrefix(rest, "-"), "0123456789") == 0:
		return tree, errors.New("write a number between backticks, as in `0`")
	default:
		return tree, fmt.Errorf("unexpected %.20q", rest)
	}
}

// vet refuses what would quietly be null, as labels.app-name is when read as a subtraction.
func vet(node parsing.ASTNode) error {
	switch node.NodeType {
	case parsing.ASTField:
		if node.Value == "true" || node.Value == "false" {
			return fmt.Errorf("write %s between backticks, as in `%[1]s`", node.Value)
		}
	case parsing.ASTFunctionExpression:
		if err := vetCall(fmt.Sprint(node.Value), len(node.Children)); err != nil {
			return err
		}
	case parsing.ASTIdentity, parsing.ASTCurrentNode, parsing.ASTLiteral, parsing.ASTSubexpression, parsing.ASTPipe,
		parsing.ASTIndexExpression, parsing.ASTIndex, parsing.ASTProjection, parsing.ASTFilterProjection, parsing.ASTFlatten,
		parsing.ASTMultiSelectList, parsing.ASTComparator, parsing.ASTAndExpression, parsing.ASTOrExpression, parsing.ASTNotExpression:
	default:
		return errors.New(`unsupported syntax: arithmetic, =, $, &, slices, .* and {…} are refused; write a name with - or / as "name"`)
	}
	for _, child := range node.Children {
		if err := vet(child); err != nil {
			return err
		}
	}
	return nil
}

// strict gives null the meaning that it has in the original specification: missing.length(@)
// is an error rather than null, and missing | [a] is null rather than a list. It also has compare do the comparing.
func strict(node parsing.ASTNode) parsing.ASTNode {
	for i, child := range node.Children {
		node.Children[i] = strict(child)
	}
	switch node.NodeType {
	case parsing.ASTSubexpression:
		node.NodeType = parsing.ASTPipe
	case parsing.ASTComparator:
		return asCall(node)
	case parsing.ASTMultiSelectList:
		return parsing.ASTNode{NodeType: parsing.ASTSubexpression, Children: []parsing.ASTNode{{NodeType: parsing.ASTCurrentNode}, node}}
	}
	return node
}
