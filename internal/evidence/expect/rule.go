package expect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
)

// Rule is a compiled expectation. It is safe for concurrent use.
type Rule struct {
	source    string
	metrics   []string
	usesNodes bool
	onSpeed   bool
	program   cel.Program
}

// Metrics lists the metrics that the rule names, in order of appearance.
func (r *Rule) Metrics() []string { return slices.Clone(r.metrics) }

// UsesNodes reports whether the rule names the size of the gang.
func (r *Rule) UsesNodes() bool { return r.usesNodes }

// Violation returns "" if the rule holds, and otherwise a sentence with the values that broke it.
// A metric that is missing is a violation, whatever the rest of the rule says.
func (r *Rule) Violation(metrics map[string]float64, nodes int) string {
	variables := map[string]any{nodesVariable: float64(nodes)}
	var found []string
	missing := false
	for _, name := range r.metrics {
		value, ok := metrics[name]
		if !ok {
			missing = true
			found = append(found, name+" was not reported")
			continue
		}
		variables[name] = value
		found = append(found, name+" is "+strconv.FormatFloat(value, 'f', -1, 64))
	}
	if r.usesNodes {
		found = append(found, fmt.Sprintf("%s is %d", nodesVariable, nodes))
	}
	violation := strings.Join(found, ", ") + ", expected " + r.source
	if missing {
		return violation
	}
	holds, err := r.evaluate(variables)
	switch {
	case err != nil:
		return fmt.Sprintf("%s, which could not be evaluated: %v", violation, err)
	case !holds:
		return violation
	}
	return ""
}

// evaluate inspects every intermediate value, because CEL lets || absorb an
// error and divides by zero to infinity, which is above every floor.
func (r *Rule) evaluate(variables map[string]any) (bool, error) {
	result, details, err := r.program.Eval(variables)
	if err != nil {
		return false, err
	}
	state := details.State()
	for _, id := range slices.Sorted(slices.Values(state.IDs())) {
		value, _ := state.Value(id)
		switch value := value.(type) {
		case *types.Err:
			return false, value
		case types.Double:
			if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
				return false, errors.New("a value is not finite, as after a division by zero")
			}
		}
	}
	return result == types.True, nil
}
