package docs

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/test/derive"
)

// recipeWithSlots has no layer that would hide a default, and what it takes for each default to have an effect.
const recipeWithSlots = `
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: defaults}
spec:
  gpu: gb300
  <spec>
  schedule: {cron: 0 2 * * *, <schedule>}
  setup: [{name: up, image: tool, command: [up], <setup>}]
  checks: [{name: own, scope: rack, image: tool, command: [run], parser: nccl, maxConcurrent: 2, <check>}]
  teardown: [{name: down, image: tool, command: [down], <teardown>}]
`

// recipeEffectOf returns all that a setting can change.
func recipeEffectOf(slot, key, value string) (plan.Plan, error) {
	if slot == "spec" && strings.HasPrefix(key, "schedule.") {
		slot, key = "schedule", strings.TrimPrefix(key, "schedule.")
	}
	if outer, inner, nested := strings.Cut(key, "."); nested {
		key, value = outer, "{"+inner+": "+value+"}"
	}
	text := strings.Replace(recipeWithSlots, "<"+slot+">", key+": "+value, 1)
	text = regexp.MustCompile(`<\w+>`).ReplaceAllString(text, "")
	results, err := compile.Sources([]compile.Source{{Name: "defaults.yaml", Data: []byte(text)}}, compile.Options{})
	if err != nil {
		return plan.Plan{}, err
	}
	effect := results[0].Plan
	// The plan leaves these defaults to the run.
	effect.Outline.Results.QuarantineLimit = effect.Outline.Results.QuarantinePercent()
	effect.Outline.Outliers.Tolerance = effect.Outline.Outliers.Share()
	return effect, nil
}

func TestRecipeDefaultsAreTheCompilers(t *testing.T) {
	slots := map[string]reflect.Type{
		"spec": reflect.TypeFor[recipe.Spec](), "check": reflect.TypeFor[recipe.Check](),
		"setup": reflect.TypeFor[recipe.Step](), "teardown": reflect.TypeFor[recipe.Step](),
	}
	others := []string{"true", "false", "7", "7s", "7%", "mpi", "Europe/Paris", "[error, failed]"}
	for slot, of := range slots {
		pinned := 0
		for _, field := range recipeFields(t, of) {
			stated := recipeDefaultIn(slot, field)
			if stated == "" {
				continue
			}
			pinned++
			t.Run(fmt.Sprintf("%s %s", slot, field.Key), func(t *testing.T) {
				unset, err := recipeEffectOf(slot, field.Key, "null")
				require.NoError(t, err)
				written, err := recipeEffectOf(slot, field.Key, stated)
				require.NoError(t, err)
				require.Equal(t, unset, written, "the default is not %s", stated)
				require.True(t, slices.ContainsFunc(others, func(other string) bool {
					changed, err := recipeEffectOf(slot, field.Key, other)
					return err == nil && !reflect.DeepEqual(unset, changed)
				}), "no other value has an effect here, so the default is not tested")
			})
		}
		require.NotZero(t, pinned, slot)
	}
}

// recipeDefaultIn returns the stated default, or "" if it is not one literal value.
func recipeDefaultIn(slot string, field derive.Field) string {
	if _, own, has := strings.Cut(field.Meaning, "Teardown defaults to "); has && slot == "teardown" {
		field.Default = strings.TrimSuffix(own, ".")
	}
	return strings.Trim(regexp.MustCompile("^`[^`]+`$").FindString(field.Default), "`")
}
