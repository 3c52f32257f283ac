package docs

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/test/derive"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// recipeFields lists a struct's fields, each followed by those of the section that it opens, under dotted keys.
func recipeFields(t *testing.T, of reflect.Type) []derive.Field {
	t.Helper()
	fields, err := recipeComments(t).Fields(of)
	require.NoError(t, err)
	var all []derive.Field
	for _, field := range fields {
		all = append(all, field)
		section := field.Type
		if section.Kind() == reflect.Pointer {
			section = section.Elem()
		}
		if section.Kind() != reflect.Struct || section.PkgPath() != of.PkgPath() {
			continue
		}
		for _, inner := range recipeFields(t, section) {
			inner.Key = field.Key + "." + inner.Key
			all = append(all, inner)
		}
	}
	return all
}

func TestRecipeFieldTables(t *testing.T) {
	tables := map[string][][]string{}
	add := func(name, key string, field derive.Field) {
		if field.Required {
			field.Default = "required"
		}
		tables[name] = append(tables[name], []string{"`" + key + "`", field.Default, field.Meaning})
	}

	for _, field := range recipeFields(t, reflect.TypeFor[recipe.Recipe]()) {
		name, key := "recipe", field.Key
		for _, section := range []string{"spec", "target", "runner"} {
			if rest, within := strings.CutPrefix(key, section+"."); within {
				name, key = section, rest
			}
		}
		add(name, key, field)
	}

	groups := map[string][]string{
		"gangs":    slices.Concat(yamltree.Keys[recipe.Queue](), yamltree.Keys[recipe.Gang]()),
		"devices":  yamltree.Keys[recipe.Devices](),
		"pod":      yamltree.Keys[recipe.Pod](),
		"attempts": slices.DeleteFunc(slices.Clone(yamltree.Keys[recipe.Defaults]()), func(key string) bool { return key == "expect" }),
		"check":    yamltree.Keys[recipe.Check](),
	}
	for _, field := range recipeFields(t, reflect.TypeFor[recipe.Check]()) {
		outer, _, _ := strings.Cut(field.Key, ".")
		for _, name := range []string{"gangs", "devices", "pod", "attempts", "check"} {
			if slices.Contains(groups[name], outer) {
				add(name, field.Key, field)
				break
			}
		}
	}

	for name, rows := range tables {
		keep(t, "docs/reference/recipes.md", name, table(append([][]string{{"Field", "Default", "Meaning"}}, rows...)))
	}
}

func TestRecipeStepFields(t *testing.T) {
	var keys []string
	for _, field := range recipeFields(t, reflect.TypeFor[recipe.Step]()) {
		if outer, _, _ := strings.Cut(field.Key, "."); !slices.Contains(yamltree.Keys[recipe.Pod](), outer) {
			keys = append(keys, "`"+field.Key+"`")
		}
	}
	keep(t, "docs/reference/recipes.md", "step", "A step takes "+strings.Join(keys, ", ")+" and the fields of [the pod](#the-pod). It needs `name`, `image` and `command`.")
}

func TestRecipeFieldNeedsADescription(t *testing.T) {
	for _, comment := range []string{"", "Default: `1`.", "Required.", "no sentence"} {
		comments := recipeComments(t)
		comments["Gang.MinNodes"] = comment
		_, err := comments.Fields(reflect.TypeFor[recipe.Check]())
		require.ErrorContains(t, err, "recipe.Gang.MinNodes needs a comment", comment)
	}
}
