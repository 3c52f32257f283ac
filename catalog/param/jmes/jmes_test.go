package jmes

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var status = map[string]any{
	"ready": 2.0, "wanted": 2.0, "phase": "Running", "a.b/c": "x", "empty": []any{}, "gpus": "0",
	"conditions": []any{
		map[string]any{"type": "Ready", "status": "True", "codes": []any{1.0, 2.0}},
		map[string]any{"type": "Stuck", "status": "False", "codes": []any{3.0}, "state": map[string]any{"reason": "Crash"}},
	},
}

var answers = map[string]string{
	"ready > `0`":                 `true`,
	"ready > `2`":                 `false`,
	"ready <= `2` && ready < `3`": `true`,
	"ready == wanted":             `true`,
	"phase != 'Running'":          `false`,
	"gpus == '0' && phase != `0` && phase != `[]`": `true`,
	"ready >= `3`":            `false`,
	"missing > `0`":           `null`,
	"(missing || `0`) >= `0`": `true`,
	"`0` || 'zero is true'":   `0`,
	"empty || phase":          `"Running"`,
	"!empty":                  `true`,
	"ready == `2` || ready == `1` && missing": `true`,
	`"a.b/c"`:                                   `"x"`,
	"conditions[-1].type":                       `"Stuck"`,
	"conditions[2]":                             `null`,
	"empty[0]":                                  `null`,
	"conditions[*].state.reason":                `["Crash"]`,
	"conditions[].codes[]":                      `[1,2,3]`,
	"conditions[*].codes[0]":                    `[1,3]`,
	"conditions[?type == 'Ready'].status":       `["True"]`,
	"conditions[?type == 'Ready'].status | [0]": `"True"`,
	"conditions[?type == 'Ready'].status == `[\"True\"]`":         `true`,
	"conditions[?state.reason == 'Crash'] | length(@) > `0`":      `true`,
	"(missing || `[]`)[?state.reason == 'Crash'] | length(@)":     `0`,
	"[missing, conditions][] | [?state].type":                     `["Stuck"]`,
	"conditions[?contains(['Ready', 'Up'], type)].[type, status]": `[["Ready","True"]]`,
	"missing[?a]": `null`,
	"starts_with(phase, 'Run') && ends_with(phase, 'ing') && contains(phase, 'nn')": `true`,
	"not_null(missing, ready)":             `2`,
	"contains(conditions[*].codes, `[3]`)": `true`,
	"missing | [phase]":                    `null`,
	"missing.not_null(@, 'none')":          `"none"`,
	`"true" == "false"`:                    `true`,
	`'it\'s'`:                              `"it's"`,
}

func TestEvaluate(t *testing.T) {
	for source, want := range answers {
		got, err := Evaluate(source, status)
		require.NoError(t, err, source)
		text, err := json.Marshal(got)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(text), source)
	}
}

func TestWrongTypeIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		"conditions[?length(missing) > `0`] || phase": "length cannot take null",
		"conditions[?length(missing)][]":              "length cannot take null",
		"(conditions[?length(missing)])[?type]":       "length cannot take null",
		"missing.length(@) > `0`":                     "length cannot take null",
		"contains(phase, missing)":                    `contains cannot take "Running"`,
		"starts_with(ready, 'a')":                     "starts_with cannot take 2",
		"gpus < `4`":                                  `only numbers can be ordered, not "0" and 4`,
		"ready >= '1'":                                `only numbers can be ordered, not 2 and "1"`,
		"gpus == `0`":                                 `"0" and 0 are of different types; write text as 'text', and a number or flag between backticks`,
		"conditions[?`true` != status][]":             `true and "True" are of different types; write text as 'text', and a number or flag between backticks`,
	} {
		_, err := Compile(source)
		require.NoError(t, err, source)
		_, err = Evaluate(source, status)
		require.EqualError(t, err, want, source)
	}
}

func TestTheRestIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"": "ends too soon", "a ==": "ends too soon", "a[?b": "ends too soon", "a b": `unexpected "b"`,
		"a > 0": "between backticks", "a == true": "between backticks", "a == `Ready`": "is not JSON",
		"$name": "unsupported syntax", "a[1:2]": "unsupported syntax", "a.*": "unsupported syntax",
		"{a: b}": "unsupported syntax", "a + b": "unsupported syntax", "a = 'b'": "unsupported syntax",
		"sum(a)": "sum is not supported", "length(a, b)": "takes 1", "not_null()": "takes 1",
		"labels.app-name == 'a'": "unsupported syntax", "a\u0080": "unsupported syntax", `"true" == true`: "between backticks",
	} {
		_, err := Compile(source)
		assert.ErrorContains(t, err, want, source)
	}
}

func FuzzCompile(f *testing.F) {
	for source := range answers {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := Compile(source); err == nil {
			value, _ := Evaluate(source, status)
			assert.NotEmpty(t, Show(value), "the result is JSON")
		}
	})
}
