package fragment

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// costLimit is far above any real condition, and ends one that loops over itself.
const costLimit = 100_000

var facts = []string{"platform", "gpu", "family", "check", "launcher", "scope"}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	var variables []cel.EnvOption
	for _, fact := range facts {
		variables = append(variables, cel.Variable(fact, cel.StringType))
	}
	return cel.NewEnv(variables...)
})

// Expression is a condition in CEL on the facts of a Subject.
type Expression struct {
	source  string
	program func() (cel.Program, error) // nil without a condition
}

// DecodeScalar puts off compiling the condition, since setting up CEL is slow and most recipes reach no built-in one.
func (e *Expression) DecodeScalar(text string) error {
	e.source = strings.Join(strings.Fields(text), " ")
	e.program = sync.OnceValues(func() (cel.Program, error) { return compileCondition(text) })
	return nil
}

// Validate reports a condition that does not compile.
func (e Expression) Validate(at *yamltree.Node, messages *yamltree.Messages) {
	if e.program == nil {
		return
	}
	if _, err := e.program(); err != nil {
		messages.Errorf(at, "%v", err)
	}
}

func compileCondition(text string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, fmt.Errorf("%s; write a condition in CEL on %s, such as gpu.startsWith('gb')", issues.Errors()[0].Message, strings.Join(facts, ", "))
	}
	if !tree.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("this gives a %s; write a condition, such as gpu == 'gb300'", tree.OutputType())
	}
	return env.Program(tree, cel.CostLimit(costLimit))
}

func (e Expression) test(s Subject) (Match, error) {
	program, err := e.program()
	if err != nil {
		return Match{}, err
	}
	value, _, err := program.Eval(map[string]any{
		"platform": string(s.Platform), "gpu": string(s.GPU), "family": s.Family,
		"check": s.Check, "launcher": string(s.Launcher), "scope": string(s.Scope),
	})
	if err != nil {
		return Match{}, fmt.Errorf("the condition cannot be evaluated: %w; correct it", err)
	}
	holds := value == types.True
	return Match{Holds: holds, Why: fmt.Sprintf("`%s` is %t", e.source, holds)}, nil
}
