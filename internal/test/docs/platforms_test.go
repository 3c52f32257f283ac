package docs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
	"github.com/seatrial/seatrial/platforms/gpus"
)

func TestPlatformsPage(t *testing.T) {
	const page = "docs/reference/platforms.md"
	keep(t, page, "facts", table([][]string{
		{"Field", "Values"}, {"`platform`", ticked(recipe.Platforms()...)}, {"`gpu`", ticked(gpus.Types()...)},
		{"`fabric`", ticked(recipe.Fabric("").Choices()...)},
	}))

	sections := map[string][][]string{}
	tray := fragment.Subject{Platform: "onprem", GPU: "gb300", Scope: "rack"}
	env := map[string]string{}
	var messages yamltree.Messages
	for _, fragment := range builtIn(t).Fragments {
		platform := fragment.When.Platform
		section := "other-platforms"
		if platform.Allows("onprem") {
			section = "any-platform"
		}
		if platform.Names("onprem") {
			section = "onprem"
		}
		conditions := conditionsOf(fragment.When)
		if expression := fragment.At.Get("when", "expression"); expression != nil {
			conditions = append(conditions, ticked(expression.Text))
		}
		when := cmp.Or(strings.Join(conditions, "; "), "always")
		sections[section] = append(sections[section], []string{ticked(fragment.Name), when, fragment.Description, ticked(plainSettings(fragment.Settings)...)})

		if variables := fragment.Settings.Get("env"); variables != nil && fragment.Match(tray, &messages).Holds {
			for _, variable := range variables.Fields {
				env[variable.Key] = variable.Value.Text
			}
		}
	}
	require.Zero(t, messages.Count())
	for section, rows := range sections {
		keep(t, page, section, table(slices.Insert(rows, 0, []string{"Fragment", "When", "Does", "Among its settings"})))
	}

	rows := [][]string{{"Variable", "Value"}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		rows = append(rows, []string{ticked(name), ticked(env[name])})
	}
	keep(t, page, "onprem-environment", table(rows))
}

// plainSettings leaves out the environment, and whatever else is too long for a table.
func plainSettings(settings *yamltree.Node) []string {
	var plain []string
	for _, field := range settings.Fields {
		if value := field.Value; (value.Kind == yamltree.Scalar || value.Kind == yamltree.Null) && len(value.Text) < 30 && field.Key != "launcherPath" {
			plain = append(plain, field.Key+": "+value.Flow())
		}
	}
	return plain
}

func conditionsOf(when fragment.When) []string {
	return slices.Concat(
		condition("platform", when.Platform), condition("gpu", when.GPU), condition("fabric", when.Fabric), condition("family", when.Family),
		condition("check", when.Check), condition("launcher", when.Launcher), condition("scope", when.Scope),
	)
}

func condition[T ~string](fact string, matcher fragment.Matcher[T]) []string {
	either := func(values ...T) string {
		var words []string
		for _, value := range values {
			words = append(words, ticked(string(value)))
		}
		return strings.Join(words, " or ")
	}
	var conditions []string
	for _, words := range []string{either(matcher.Equals), either(matcher.In...)} {
		if words != "" {
			conditions = append(conditions, fact+" "+words)
		}
	}
	if matcher.NotIn != nil {
		conditions = append(conditions, fact+" not "+either(matcher.NotIn...))
	}
	return conditions
}
