package loader

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms"
	"github.com/seatrial/seatrial/platforms/fragment"
)

func TestBuiltInSettingsAreWellFormed(t *testing.T) {
	library, err := read(catalog.Files(), platforms.Files())
	require.NoError(t, err)
	require.NotEmpty(t, library.Entries)
	var messages yamltree.Messages
	for _, entry := range library.Entries {
		values := entry.Values(nil, &messages)
		values["gpusPerNode"], values["runnerImage"] = "4", "runner:1"
		values["tensorParallel"] = "1"
		for name := range formats.Scripts() {
			values[name] = "true"
		}
		settings := Substitute(recipe.Merge(&messages, entry.Settings), values)
		yamltree.Decode(settings, new(recipe.Settings), &messages)
		settings.Walk(func(n *yamltree.Node) { require.NotContains(t, n.Text, "${", n.Path) })
		require.NotEmpty(t, entry.Description, entry.Name)
	}
	for _, fragment := range library.Fragments {
		yamltree.Decode(recipe.Merge(&messages, fragment.Settings), new(recipe.Settings), &messages)
		require.NotEmpty(t, fragment.Description, fragment.Name)
	}
	require.Empty(t, messages.Errors())
}

func TestEveryMatchAppliesInOrder(t *testing.T) {
	library, err := read(fstest.MapFS{
		"2.yaml": {Data: []byte(`fragments:
  - {name: not-h100, when: {gpu: {notIn: [H100]}}}
  - {name: mpi-collectives, when: {family: {equals: communication}, launcher: {equals: mpi}}}
  - {name: one-check, when: {check: {in: [burn]}}}`)},
		"1.yaml": {Data: []byte(`fragments:
  - {name: always}
  - {name: cloud-gb, when: {platform: {in: [aws, gcp]}, gpu: {equals: gb200}}}`)},
	})
	require.NoError(t, err)
	for subject, want := range map[fragment.Subject][]string{
		{Platform: "aws", GPU: "gb200"}:                         {"always", "cloud-gb", "not-h100"},
		{Platform: "onprem", GPU: "gb200", Check: "burn"}:       {"always", "not-h100", "one-check"},
		{Platform: "aws", GPU: "h100", Launcher: "mpi"}:         {"always"},
		{GPU: "h100", Family: "communication", Launcher: "mpi"}: {"always", "mpi-collectives"},
	} {
		var names []string
		for _, fragment := range library.Fragments {
			if fragment.Match(subject, new(yamltree.Messages)).Holds {
				names = append(names, fragment.Name)
			}
		}
		require.Equal(t, want, names, subject)
	}
}

func TestLoadRefusesBadData(t *testing.T) {
	for want, text := range map[string]string{
		`did you mean "gb300"`:    "fragments: [{when: {gpu: {equals: gb3000}}}]",
		"needs a name of its own": "checks: [{name: a}, {name: a}]",
		"this gives a string":     "fragments: [{when: {expression: gpu}}]",
		"from 1 to 4":             "checks: [{name: a, parameters: {level: {type: integer, minimum: 1, maximum: 4, default: 5}}}]",
		`found "half"`:            "checks: [{name: a, parameters: {n: {type: size, default: 1G, gpuDefaults: [{gpus: [l40], default: half}]}}}]",
		`unknown type "number"`:   "checks: [{name: a, parameters: {level: {type: number}}}]",
	} {
		_, err := read(fstest.MapFS{"bad.yaml": {Data: []byte(text)}})
		require.ErrorContains(t, err, want)
	}
}

func TestAVastSiteTakesLinearWork(t *testing.T) {
	builtIn, err := BuiltIn()
	require.NoError(t, err)
	allocated := func(count int) uint64 {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, `---
checks: [{name: c%d, family: f%[1]d, parameters: {p%[1]d: {type: text}}, settings: {}}]
fragments: [{name: f%[1]d, settings: {env: {V%[1]d: x}, volumes: [{name: v%[1]d}], tolerations: [{key: k%[1]d}]}}]
`, i)
		}
		documents, mistakes := yamltree.Read("site.yaml", []byte(text.String()))
		require.Nil(t, mistakes)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var messages yamltree.Messages
		var layers []*yamltree.Node
		for _, fragment := range builtIn.WithSite(documents, &messages).Fragments[len(builtIn.Fragments):] {
			layers = append(layers, fragment.Settings)
		}
		require.Len(t, recipe.Merge(&messages, layers...).Get("env").Fields, count)
		runtime.ReadMemStats(&after)
		require.Empty(t, messages.Errors())
		return after.TotalAlloc - before.TotalAlloc
	}
	require.Less(t, allocated(2000), 15*allocated(200))
}

func TestASitesConditionsAreCompiledThoughNothingReachesThem(t *testing.T) {
	builtIn, err := BuiltIn()
	require.NoError(t, err)
	documents, mistakes := yamltree.Read("site.yaml", []byte(`checks:
  - name: burn
    settings: {scope: node}
    variants: [{}, {when: {platform: aws, expression: gpus == 'h100'}}]
fragments:
  - {name: cloud, when: {platform: aws, expression: gpu}}`))
	require.Nil(t, mistakes)
	var messages yamltree.Messages
	builtIn.WithSite(documents, &messages)
	require.Len(t, messages.Errors(), 2)
	require.ErrorContains(t, messages.Errors(), "site.yaml:4:55: checks[0].variants[1].when.expression: undeclared reference to 'gpus'")
	require.ErrorContains(t, messages.Errors(), "site.yaml:6:53: fragments[0].when.expression: this gives a string")
}
