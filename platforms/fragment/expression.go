package fragment

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
)

// costLimit is far above any real condition, and ends one that loops over itself.
const costLimit = 100_000

var facts = []string{"platform", "gpu", "fabric", "family", "check", "launcher", "scope"}

// Expression is a condition in CEL on the facts of a Subject.
type Expression struct {
	source  string
	program cel.Program // nil without a condition
}

// DecodeScalar compiles the condition.
func (e *Expression) DecodeScalar(text string) error {
	var variables []cel.EnvOption
	for _, fact := range facts {
		variables = append(variables, cel.Variable(fact, cel.StringType))
	}
	env, err := cel.NewEnv(variables...)
	if err != nil {
		return err
	}
	tree, issues := env.Compile(text)
	if issues.Err() != nil {
		return fmt.Errorf("%s; write a condition in CEL on %s, such as gpu.startsWith('gb')", issues.Errors()[0].Message, strings.Join(facts, ", "))
	}
	if !tree.OutputType().IsExactType(cel.BoolType) {
		return fmt.Errorf("this gives a %s; write a condition, such as gpu == 'gb300'", tree.OutputType())
	}
	e.source = strings.Join(strings.Fields(text), " ")
	e.program, err = env.Program(tree, cel.CostLimit(costLimit))
	return err
}

func (e Expression) test(s Subject) (Match, error) {
	value, _, err := e.program.Eval(map[string]any{
		"platform": string(s.Platform), "gpu": string(s.GPU), "fabric": string(s.Fabric), "family": s.Family,
		"check": s.Check, "launcher": string(s.Launcher), "scope": string(s.Scope),
	})
	if err != nil {
		return Match{}, fmt.Errorf("the condition cannot be evaluated: %w; correct it", err)
	}
	holds := value == types.True
	return Match{Holds: holds, Why: fmt.Sprintf("`%s` is %t", e.source, holds)}, nil
}
