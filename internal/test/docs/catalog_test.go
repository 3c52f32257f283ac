package docs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

func builtIn(t *testing.T) *loader.Library {
	t.Helper()
	known, err := compile.Library(nil)
	require.NoError(t, err)
	return known
}

func TestCatalogPages(t *testing.T) {
	var probes, others []loader.Entry
	families := map[string][]loader.Entry{}
	for _, entry := range builtIn(t).Entries {
		if settingOf(entry, "parser") == "probe" {
			probes = append(probes, entry)
		} else {
			others, families[entry.Family] = append(others, entry), append(families[entry.Family], entry)
		}
	}

	for family, entries := range families {
		keep(t, "docs/reference/checks.md", family, checkTable(entries)+"\n"+parameterTable(entries))
	}
	keep(t, "docs/reference/checks.md", "training-settings", settingTable(families["training"], "minGPUs", "tensorParallel", "firstStepTimeout", "stallTimeout"))
	keep(t, "docs/reference/checks.md", "images", imageTable(others))
	keep(t, "docs/reference/checks.md", "floors", floorTable(others))

	rows := [][]string{{"Check", "Timeout", "Does"}}
	for _, entry := range probes {
		assert.Equal(t, "once", settingOf(entry, "scope"), "the page gives one scope for all")
		rows = append(rows, []string{fmt.Sprintf("[`%s`](#%[1]s)", entry.Name), settingOf(entry, "timeout"), entry.Description})
		keep(t, "docs/reference/cluster-checks.md", entry.Name, parameterTable([]loader.Entry{entry}))
	}
	keep(t, "docs/reference/cluster-checks.md", "checks", table(rows))
}

func TestParserMetrics(t *testing.T) {
	for _, name := range formats.Names() {
		format, _ := formats.Describe(name)
		if format.Open {
			continue
		}
		var users []string
		for _, entry := range builtIn(t).Entries {
			if settingOf(entry, "parser") == name {
				users = append(users, entry.Name)
			}
		}
		rows := [][]string{{"Metric", "Meaning"}}
		for _, metric := range format.Metrics {
			rows = append(rows, []string{ticked(metric.Name), metric.Description})
		}
		judges := ""
		if users != nil {
			judges = "This parser judges " + ticked(users...) + ".\n\n"
		}
		keep(t, "docs/reference/parsers.md", name, judges+table(rows))
	}
}

func TestWitnessMetrics(t *testing.T) {
	rows := [][]string{{"Metric", "Meaning"}}
	for _, metric := range witness.Metrics {
		rows = append(rows, []string{ticked(metric.Name), metric.Description})
	}
	keep(t, "docs/reference/causes.md", "metrics", table(rows))
}

// settingOf gives an entry's value, and then that of each variant with its condition.
func settingOf(entry loader.Entry, key string) string {
	var values []string
	if value := entry.Settings.Get(key); value != nil {
		values = append(values, value.Text)
	}
	for _, variant := range entry.Variants {
		if value := variant.Settings.Get(key); value != nil {
			conditions := conditionsOf(variant.When)
			for _, name := range slices.Sorted(maps.Keys(variant.With)) {
				conditions = append(conditions, name+" "+variant.With[name])
			}
			values = append(values, value.Text+" with "+strings.Join(conditions, " and "))
		}
	}
	return strings.Join(values, "; ")
}

func checkTable(entries []loader.Entry) string {
	rows := [][]string{{"Check", "Scope", "Timeout", "Does"}}
	for _, entry := range entries {
		timeout := strings.ReplaceAll(settingOf(entry, "timeout"), "${seconds}s", " more than `seconds`")
		rows = append(rows, []string{ticked(entry.Name), settingOf(entry, "scope"), timeout, entry.Description})
	}
	return table(rows)
}

func settingTable(entries []loader.Entry, keys ...string) string {
	rows := [][]string{{"Setting"}}
	for _, key := range keys {
		rows = append(rows, []string{ticked(key)})
	}
	for _, entry := range entries {
		rows[0] = append(rows[0], ticked(entry.Name))
		for i, key := range keys {
			rows[i+1] = append(rows[i+1], settingOf(entry, key))
		}
	}
	return table(rows)
}

// parameterTable lists a parameter once, however many of the entries give it the same meaning, and names those whose default differs.
func parameterTable(entries []loader.Entry) string {
	type parameter struct{ name, kind, meaning string }
	owners := map[parameter][]loader.Entry{}
	var listed []parameter
	for _, entry := range entries {
		for _, name := range entry.ParameterNames() {
			p := parameter{name, boundedType(entry.Parameters[name]), entry.Parameters[name].Description}
			if owners[p] == nil {
				listed = append(listed, p)
			}
			owners[p] = append(owners[p], entry)
		}
	}
	rows := [][]string{{"Parameter", "Type", "Default", "Meaning"}}
	for _, p := range listed {
		name := p.name
		usual := owners[p][0].Parameters[name]
		label, defaults := ticked(name), ticked(usual.Default)
		var checks []string
		for _, entry := range owners[p] {
			checks = append(checks, entry.Name)
			if own := entry.Parameters[name].Default; own != usual.Default {
				defaults += "; " + ticked(own) + " for " + ticked(entry.Name)
			}
		}
		if len(checks) < len(entries) {
			label += " of " + ticked(checks...)
		}
		if slices.Equal(owners[p][0].NeedsOneOf, []string{name}) {
			defaults = "required"
		}
		rows = append(rows, []string{label, p.kind, defaults, p.meaning})
	}
	return table(rows)
}

func boundedType(parameter loader.Parameter) string {
	switch {
	case parameter.Maximum > 0:
		return fmt.Sprintf("%s, %d to %d", parameter.Type, parameter.Minimum, parameter.Maximum)
	case parameter.Minimum > 0:
		return fmt.Sprintf("%s, from %d", parameter.Type, parameter.Minimum)
	}
	return parameter.Type
}

func imageTable(entries []loader.Entry) string {
	users := map[string][]string{}
	for _, entry := range entries {
		image := settingOf(entry, "image")
		users[image] = append(users[image], entry.Name)
	}
	rows := [][]string{{"Image", "Checks"}}
	for _, image := range slices.Sorted(maps.Keys(users)) {
		rows = append(rows, []string{ticked(image), ticked(users[image]...)})
	}
	return table(rows)
}

func floorTable(entries []loader.Entry) string {
	rows := [][]string{{"Check", "GPU", "Nodes of one rack", "Floor", "Source"}}
	for _, entry := range entries {
		for _, floor := range entry.Floors {
			nodes := fmt.Sprint(floor.MinNodes)
			if floor.MaxNodes > floor.MinNodes {
				nodes += fmt.Sprint(" to ", floor.MaxNodes)
			}
			check := ticked(entry.Name)
			if scope := cmp.Or(string(floor.Scope), settingOf(entry, "scope")); scope != settingOf(entry, "scope") {
				check += ", scope " + scope
			}
			rule := ticked(fmt.Sprintf("%s >= %g", floor.Metric, floor.AtLeast))
			rows = append(rows, []string{check, strings.ToUpper(strings.TrimSpace(string(floor.GPU) + " " + floor.Form)), nodes, rule, floor.Source})
		}
	}
	return table(rows)
}
