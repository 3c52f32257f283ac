package compile_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

func outlineOf(t *testing.T, recipe []byte) plan.Outline {
	t.Helper()
	compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: "x.yaml", Data: recipe})
	require.NoError(t, err)
	return compiled.Recipes[0].Outline
}

func doesAsMuch(check, other plan.Summary) bool {
	return check.Rigor.Test == other.Rigor.Test && check.Rigor.AsDeepAs(other.Rigor) && check.Rigor.AsStrictAs(other.Rigor)
}

func TestWhichCheckDoesAsMuchAsAnother(t *testing.T) {
	const own = "scope: node, image: x, command: [a]"
	for pair, want := range map[string]bool{
		"{name: a, use: dcgm-diag}, {use: dcgm-diag, with: {level: 2}}":                                      true,
		"{name: a, use: dcgm-diag, with: {level: 2}}, {use: dcgm-diag}":                                      false,
		"{name: a, use: gpu-burn, timeout: 1h, image: newer, priorityClassName: low}, {use: gpu-burn}":       true,
		"{name: a, use: gpu-burn, with: {size: 256}}, {use: gpu-burn}":                                       false,
		"{name: a, use: gpu-burn}, {use: gpu-burn, duration: 48h}":                                           false,
		"{name: a, use: gpu-burn}, {use: gpu-burn, repeat: 2}":                                               false,
		"{name: a, use: gpu-burn, witness: false}, {use: gpu-burn}":                                          false,
		"{name: a, use: gpu-burn, gpusPerNode: 1}, {use: gpu-burn}":                                          false,
		"{name: a, use: gpu-burn}, {use: gpu-burn, expect: [xids == 0]}":                                     false,
		"{name: a, use: nccl-all-reduce}, {use: nccl-all-reduce, mnnvl: false}":                              false,
		"{name: a, use: nccl-all-reduce}, {use: nccl-all-reduce, scope: fleet}":                              false,
		"{name: a, use: nccl-all-reduce, env: {NCCL_P2P_DISABLE: 1}}, {use: nccl-all-reduce, isolate: true}": false,
		"{name: a, " + own + "}, {name: b, " + own + "}":                                                     true,
		"{name: a, " + own + "}, {name: b, " + own + ", args: [b]}":                                          false,
	} {
		checks := outlineOf(t, []byte("{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: x}, spec: {platform: onprem, gpu: gb300, checks: ["+pair+"]}}")).Checks
		require.Equal(t, "a", checks[0].Name)
		assert.Equal(t, want, doesAsMuch(checks[0], checks[1]), pair)
	}
}

func TestTheShippedRepairAnswersWhatAcceptanceAndNightlyFindInARack(t *testing.T) {
	shipped := func(name string) []plan.Summary {
		recipe, err := os.ReadFile("../../workflows/nvl72-" + name + ".yaml")
		require.NoError(t, err)
		return outlineOf(t, recipe).Checks
	}
	repair := shipped("repair")
	for _, check := range slices.Concat(shipped("acceptance"), shipped("nightly")) {
		if check.Scope.InRack() {
			assert.NotEmpty(t, check.Rigor.Test)
			assert.True(t, slices.ContainsFunc(repair, func(own plan.Summary) bool { return doesAsMuch(own, check) }), check.Name)
		}
	}
}

func TestWhichCheckLoadsTheGPUs(t *testing.T) {
	const own = "name: a, scope: node, image: x, command: [a]"
	for check, want := range map[string]bool{
		"use: gpu-burn": true, "use: nccl-all-reduce": true, "use: nccl-loopback": true, "use: nvbandwidth": true, "use: nemotron5-8b": true,
		"use: dcgm-diag, with: {level: 2}": true, "use: dcgm-diag, with: {level: 1}": false,
		"use: gpu-inventory": false, "use: disk": false, "use: gpu-burn, skip: later": false,
		own: false, own + ", loadsGPUs: true": true, own + ", loadsGPUs: true, gpusPerNode: 0": false,
	} {
		outline := outlineOf(t, []byte("{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: x}, spec: {platform: onprem, gpu: gb300, checks: [{use: host-memory}, {"+check+"}]}}"))
		assert.Equal(t, want, outline.LoadsGPUs(), check)
	}
}
