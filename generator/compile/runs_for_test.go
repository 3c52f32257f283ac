package compile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/generator/compile"
)

func TestTheBurnsTimeoutFollowsItsSeconds(t *testing.T) {
	for check, want := range map[string]string{
		"{use: gpu-burn}":                                    "10m",
		"{use: gpu-burn, with: {seconds: 3600}}":             "1h5m",
		"{use: gpu-burn, with: {seconds: 60}, timeout: 2m}":  "2m",
		"{use: gpu-burn, with: {seconds: 10}, scope: rack}":  "5m10s",
		"{use: gpu-burn, with: {seconds: 10}, scope: fleet}": "5m10s",
	} {
		step := compileCheck(t, "gb300", check)
		assert.Equal(t, want, step.Clock.Timeout.String(), check)
		assert.Nil(t, step.Workload.ComputeDomain, check)
	}
}

func TestATimeoutThatCutsTheLoadShortIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"checks: [{use: gpu-burn, timeout: 5m}]": "checks[0].timeout: gpu-burn runs for 5m, so a timeout of 5m would end it as hung; give it a timeout of at least 6m",
		"fragments: [{name: f, settings: {timeout: 20m}}], checks: [{use: gpu-burn, with: {seconds: 3600}}]":           "settings.timeout: gpu-burn runs for 1h, so a timeout of 20m",
		"checks: [{use: gpu-burn, timeout: null, with: {seconds: 3600}}]":                                              "a timeout of 30m",
		"catalog: [{name: own, runsFor: long, settings: {scope: node, image: x, command: [x]}}], checks: [{use: own}]": `runsFor: "long" is not a duration`,
	} {
		text := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: x}, spec: {platform: onprem, gpu: gb300, " + spec + "}}"
		_, err := compile.Sources([]compile.Source{{Name: "x.yaml", Data: []byte(text)}}, compile.Options{})
		assert.ErrorContains(t, err, want, spec)
	}
}
