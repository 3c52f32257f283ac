package param

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/catalog/param/jmes"
)

// Mismatch says where an object differs from the pattern, or nothing if it matches.
// An error means that an expression failed, or a value is of another type, and nothing else differs, so that neither answer is proven.
func (a Assertion) Mismatch(object map[string]any) (string, error) {
	// Kubernetes decodes whole numbers as int64, where patterns and expressions know only float64.
	text, err := json.Marshal(object)
	if err != nil {
		return "", err
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return "", err
	}
	return mismatch("", a.Pattern, value)
}

func mismatch(path string, pattern, value any) (string, error) {
	switch pattern := pattern.(type) {
	case map[string]any:
		return mapMismatch(path, pattern, value)
	case []any:
		list, ok := value.([]any)
		if !ok || len(list) != len(pattern) {
			return difference(path, pattern, value, fmt.Sprintf("a list of %d", len(pattern)))
		}
		var doubt error
		for i := range pattern {
			differs, err := mismatch(fmt.Sprintf("%s[%d]", path, i), pattern[i], list[i])
			if doubt = cmp.Or(doubt, err); differs != "" {
				return differs, nil
			}
		}
		return "", doubt
	}
	if pattern != value {
		return difference(path, pattern, value, jmes.Show(pattern))
	}
	return "", nil
}

// difference is an error where the types differ, as in Chainsaw: a pattern of 0 could never match the quantity "0", and so would forbid nothing.
func difference(path string, pattern, value any, expected string) (string, error) {
	differs := fmt.Sprintf("%s is %s, expected %s", path, jmes.Show(value), expected)
	if pattern != nil && value != nil && reflect.TypeOf(pattern) != reflect.TypeOf(value) {
		return "", errors.New(differs + ", which is of another type")
	}
	return differs, nil
}

func mapMismatch(path string, pattern map[string]any, value any) (string, error) {
	object, isObject := value.(map[string]any)
	if value == nil || len(pattern) == 0 && !isObject {
		return difference(path, pattern, value, "a mapping")
	}
	var doubt error
	for _, key := range slices.Sorted(maps.Keys(pattern)) {
		at, found := strings.TrimPrefix(path+"."+key, "."), object[key]
		if source, ok := expressionOf(key); ok {
			var err error
			if found, err = jmes.Evaluate(source, value); err != nil {
				doubt = cmp.Or(doubt, fmt.Errorf("%s: %w", at, err))
				continue
			}
		} else if !isObject {
			return difference(path, pattern, value, "a mapping")
		}
		differs, err := mismatch(at, pattern[key], found)
		if doubt = cmp.Or(doubt, err); differs != "" {
			return differs, nil
		}
	}
	return "", doubt
}
