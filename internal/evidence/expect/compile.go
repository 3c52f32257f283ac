// Package expect checks a run's metrics against rules written in CEL.
package expect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const (
	nodesVariable = "nodes"
	// Without macros CEL has no loops, so a rule's length bounds its work.
	maxSourceLength = 1000
	maxCost         = 10_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.ClearMacros(), cel.ParserExpressionSizeLimit(maxSourceLength))
})

// Compile checks a rule against the metrics of a format. Its errors are one line long.
func Compile(source string, format evidence.Format) (*Rule, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the rule is empty")
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, fmt.Errorf("invalid rule: %s", firstIssue(issues))
	}
	widenIntegers(parsed)
	names := identifiers(parsed)
	metrics := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == nodesVariable })
	if err := checkMetrics(metrics, format); err != nil {
		return nil, err
	}
	program, err := build(env, parsed, names)
	if err != nil {
		return nil, err
	}
	return &Rule{source: oneLine(source), metrics: metrics, usesNodes: len(names) > len(metrics), onSpeed: slices.ContainsFunc(metrics, format.MeasuresSpeed), program: program}, nil
}

func build(env *cel.Env, parsed *cel.Ast, names []string) (cel.Program, error) {
	var variables []cel.EnvOption
	for _, name := range names {
		variables = append(variables, cel.Variable(name, cel.DoubleType))
	}
	env, err := env.Extend(variables...)
	if err != nil {
		return nil, fmt.Errorf("invalid rule: %s", oneLine(err.Error()))
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, fmt.Errorf("invalid rule: %s; metrics, nodes and numbers are all doubles", firstIssue(issues))
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("the rule must be true or false, but gives a %s; compare it, as in %s >= 1", checked.OutputType(), names[0])
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptTrackState))
	if err != nil {
		return nil, fmt.Errorf("invalid rule: %s", oneLine(err.Error()))
	}
	return program, nil
}

// widenIntegers turns 800 into 800.0, since CEL has no arithmetic between an int and a double.
func widenIntegers(parsed *cel.Ast) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if value, ok := e.AsLiteral().(types.Int); ok {
			e.SetKindCase(factory.NewLiteral(e.ID(), types.Double(value)))
		}
	}))
}

// identifiers lists the names in a rule once each, in order of appearance.
func identifiers(parsed *cel.Ast) []string {
	var names []string
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.IdentKind && !slices.Contains(names, e.AsIdent()) {
			names = append(names, e.AsIdent())
		}
	}))
	return names
}

func checkMetrics(metrics []string, format evidence.Format) error {
	if len(format.Metrics) == 0 && !format.Open {
		return errors.New("the check has no parser, so it has no metrics")
	}
	if len(metrics) == 0 {
		return errors.New("the rule names no metric, so no evidence could fail it")
	}
	if format.Open {
		return nil
	}
	valid := []string{nodesVariable}
	for _, metric := range format.Metrics {
		valid = append(valid, metric.Name)
	}
	for _, name := range metrics {
		if !slices.Contains(valid, name) {
			return fmt.Errorf("unknown metric %q%s (%s)", name, yamltree.DidYouMean(name, valid), offered(format))
		}
	}
	return nil
}

// offered words where a format's metrics come from.
func offered(format evidence.Format) string {
	var parsed, witnessed []string
	for _, metric := range format.Metrics {
		if slices.Contains(witness.Metrics, metric) {
			witnessed = append(witnessed, metric.Name)
		} else {
			parsed = append(parsed, metric.Name)
		}
	}
	var sources []string
	if parsed != nil {
		sources = append(sources, fmt.Sprintf("the %s parser gives %s", format.Name, strings.Join(parsed, ", ")))
	}
	if witnessed != nil {
		sources = append(sources, "the witness gives "+strings.Join(witnessed, ", "))
	}
	return strings.Join(sources, "; ")
}

func firstIssue(issues *cel.Issues) string {
	issue := issues.Errors()[0]
	if column := issue.Location.Column(); column >= 0 {
		return fmt.Sprintf("%s (column %d)", oneLine(issue.Message), column+1)
	}
	return oneLine(issue.Message)
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
