package expect

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
)

var (
	closed = evidence.Format{Name: "tool", Metrics: []evidence.Metric{{Name: "busGBps"}, {Name: "errors"}, {Name: "latency"}}}
	open   = evidence.Format{Name: "metrics", Open: true}
)

func TestViolation(t *testing.T) {
	metrics := map[string]float64{"busGBps": 612.4, "errors": 0}
	const notFinite = ", which could not be evaluated: a value is not finite, as after a division by zero"
	for source, want := range map[string]string{
		"busGBps >= 600":                     "",
		"errors == 0 && errors in [0, 1]":    "",
		"busGBps * 2 > 300 * nodes":          "",
		"busGBps > 1 / 2 * 1224 && 0 > -1":   "",
		"busGBps >= (nodes > 2 ? 600 : 800)": "",
		"errors == 0 || 1 / errors > 5":      "",
		"busGBps >=\n  800":                  "busGBps is 612.4, expected busGBps >= 800",
		"busGBps / nodes > 200":              "busGBps is 612.4, nodes is 4, expected busGBps / nodes > 200",
		"errors > 0 && busGBps > errors":     "errors is 0, busGBps is 612.4, expected errors > 0 && busGBps > errors",
		"busGBps > 1 || latency < 5":         "busGBps is 612.4, latency was not reported, expected busGBps > 1 || latency < 5",
		"1 / errors > 5":                     "errors is 0, expected 1 / errors > 5" + notFinite,
		"!(errors / errors < 5)":             "errors is 0, expected !(errors / errors < 5)" + notFinite,
		"int(1) / int(errors) > int(0) || true": "errors is 0, expected int(1) / int(errors) > int(0) || true, " +
			"which could not be evaluated: division by zero",
	} {
		rule, err := Compile(source, closed)
		require.NoError(t, err, source)
		assert.Equal(t, want, rule.Violation(metrics, 4), source)
	}
}

func TestNonFiniteMetricViolates(t *testing.T) {
	rule, err := Compile("busGBps != 0", closed)
	require.NoError(t, err)
	for _, value := range []float64{math.NaN(), math.Inf(1)} {
		assert.Contains(t, rule.Violation(map[string]float64{"busGBps": value}, 1), "not finite")
	}
}

func TestCompileErrors(t *testing.T) {
	for _, c := range []struct {
		source string
		format evidence.Format
		want   string
	}{
		{"busGbps > 1", closed, `unknown metric "busGbps"; did you mean "busGBps"? (the tool parser gives busGBps, errors, latency)`},
		{"temperature < 80", closed, `unknown metric "temperature" (the tool parser gives`},
		{"busGBps > node", closed, `did you mean "nodes"?`},
		{"busGBps > 1", evidence.Format{}, "the check has no parser"},
		{" ", closed, "the rule is empty"},
		{"true", closed, "names no metric"},
		{"nodes > 1", open, "names no metric"},
		{"busGBps * 2", closed, "must be true or false"},
		{"dyn(busGBps)", closed, "must be true or false"},
		{"busGBps >= 800GB", closed, "Syntax error"},
		{"busGBps = 800", closed, "(column 9)"},
		{`busGBps > "800"`, closed, "are all doubles"},
		{"[1, 2].all(x, x < speed)", open, "invalid rule"},
		{strings.Repeat("busGBps > 1 && ", 100) + "true", closed, "size exceeds limit"},
	} {
		_, err := Compile(c.source, c.format)
		require.ErrorContains(t, err, c.want, c.source)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestOpenFormatTakesAnyName(t *testing.T) {
	rule, err := Compile("size / nodes > writeGBps && size > 0", open)
	require.NoError(t, err)
	assert.Equal(t, []string{"size", "writeGBps"}, rule.Metrics())
	assert.Empty(t, rule.Violation(map[string]float64{"size": 10, "writeGBps": 4}, 2))
	assert.NotEmpty(t, rule.Violation(map[string]float64{"size": 10, "writeGBps": 4, "nodes": 1}, 3))
}

func FuzzCompile(f *testing.F) {
	for _, source := range []string{"a >= 800", "a / nodes > b || true", "{'k': a}.k > 1", "int > 1", ".a > 1"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		rule, err := Compile(source, open)
		if err != nil {
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		assert.NotEmpty(t, rule.Violation(nil, 1), "a rule held without evidence")
	})
}
