package jmes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/jmespath-community/go-jmespath/pkg/functions"
	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
)

var supported = []string{"contains", "ends_with", "length", "not_null", "starts_with"}

var library = sync.OnceValue(func() map[string]functions.FunctionEntry {
	byName := map[string]functions.FunctionEntry{}
	for _, function := range functions.GetDefaultFunctions() {
		if function.Name == "contains" {
			function.Handler = contains
		}
		byName[function.Name] = function
	}
	return byName
})

// vetCall finds in the recipe what the library would find only in the run.
func vetCall(name string, arguments int) error {
	if !slices.Contains(supported, name) {
		return fmt.Errorf("the function %.40s is not supported; choose from %s", name, strings.Join(supported, ", "))
	}
	wanted := library()[name].Arguments
	if arguments < len(wanted) || arguments > len(wanted) && !wanted[len(wanted)-1].Variadic {
		return fmt.Errorf("%s takes %d arguments, not %d", name, len(wanted), arguments)
	}
	return nil
}

// contains replaces the library's, which panics on a list of mappings and answers false for a text and a null.
func contains(arguments []any) (any, error) {
	if list, isList := arguments[0].([]any); isList {
		return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(item, arguments[1]) }), nil
	}
	text, isText := arguments[0].(string)
	part, partIsText := arguments[1].(string)
	if !isText || !partIsText {
		return nil, errors.New("a text can contain only text")
	}
	return strings.Contains(text, part), nil
}

// caller remembers the first call that failed, since the library drops an error to the left of [] or [?…].
type caller struct{ failure error }

func (c *caller) CallFunction(name string, arguments []any) (any, error) {
	if name == comparison {
		result, err := compare(arguments[0], arguments[1], arguments[2])
		c.failure = cmp.Or(c.failure, err)
		return result, err
	}
	result, err := interpreter.NewFunctionCaller(library()[name]).CallFunction(name, arguments)
	if err != nil {
		c.failure = cmp.Or(c.failure, fmt.Errorf("%s cannot take %s", name, Show(arguments[0])))
	}
	return result, err
}

// Show writes the start of a value for a message.
func Show(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return fmt.Sprintf("%.80s", text)
}
