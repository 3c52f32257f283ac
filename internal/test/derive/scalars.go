package derive

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
)

// placeholder matches text with a parameter in it, as the settings of entries and fragments may hold.
// Every scalar admits one, which spares the schema a second copy of each type.
const placeholder = `\$\{\w+\}`

// text takes numbers and booleans too, since the reader keeps them as they were written.
func text() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean", "null"}}
}

// spelled is a value of the given types which, if it is a string, must match a pattern.
func spelled(pattern, advice string, types ...string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Types:   append(types, "null"),
		Pattern: "^(" + pattern + ")$|" + placeholder,
		// yaml-language-server shows these in place of the types and the pattern.
		Extra: map[string]any{"errorMessage": advice, "patternErrorMessage": advice},
	}
}

func boolean() *jsonschema.Schema {
	return spelled(anyCase("true", "false"), "Expected true or false.", "boolean", "string")
}

func integer() *jsonschema.Schema {
	// With integer as the first type, editors would fill in a 0.
	return spelled(`[+-]?([0-9][0-9_]*|0[xXoObB][0-9a-fA-F_]+)`, "Expected a whole number.", "string", "integer")
}

func number() *jsonschema.Schema {
	return spelled(`[+-]?[0-9.][0-9a-fA-FxXpP_.+-]*`, "Expected a number.", "number", "string")
}

func duration() *jsonschema.Schema {
	return spelled(`[ +]*([0-9.][0-9. ]*([nuµμm] *s|[smh]) *)+`, "Expected a duration with its unit, such as 90s, 15m or 1h30m.", "string")
}

func percent() *jsonschema.Schema {
	return spelled(`\s*[+0-9.]\S*\s*%`, "Expected a share with its % sign, such as 95%.", "string")
}

func quantity() *jsonschema.Schema {
	return spelled(`\s*[+-]?[0-9.]*([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?\s*`, "Expected a quantity, such as 4, 500m or 16Gi.", "string", "number")
}

// word has an enum for editors to complete from, beside a pattern for the other spellings that the reader takes.
func word(pattern string, choices []string) *jsonschema.Schema {
	either := spelled(pattern, "Expected one of "+strings.Join(choices, ", ")+".", "string")
	return &jsonschema.Schema{Types: either.Types, AnyOf: []*jsonschema.Schema{enum(choices), either}}
}

func enum(choices []string) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}

// anyCase spells out both cases, because the patterns of JSON Schema take no flags.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for _, letter := range strings.Join(words, "|") {
		switch upper, lower := unicode.ToUpper(letter), unicode.ToLower(letter); {
		case upper != lower:
			pattern.WriteString(string([]rune{'[', lower, upper, ']'}))
		case letter == '|':
			pattern.WriteRune(letter)
		default:
			pattern.WriteString(regexp.QuoteMeta(string(letter)))
		}
	}
	return pattern.String()
}

func withoutNull(types []string) []string {
	return slices.DeleteFunc(slices.Clone(types), func(name string) bool { return name == "null" })
}
