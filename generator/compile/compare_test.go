package compile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
)

func TestCompareTakesAnyMetric(t *testing.T) {
	for check, want := range map[string]map[string]plan.Better{
		ownOnNodes + ", parser: metrics, compare: {tokensPerSecond: higher, latencyUs: Lower}": {"tokensPerSecond": plan.Higher, "latencyUs": plan.Lower},
		ownOnNodes + ", compare: {minTempMargin: higher}":                                      {"minTempMargin": plan.Higher},
		"use: nccl-loopback, compare: {busBandwidthGBps: higher, nicErrors: lower}":            {"busBandwidthGBps": plan.Higher, "nicErrors": plan.Lower},
		"use: nccl-loopback, compare: {nicErrors: null}":                                       nil,
	} {
		assert.Equal(t, want, mustCompile(t, "gpu: gb300, checks: [{"+check+"}]").Checks[0].Compare, check)
	}
}

func TestWhatCannotBeComparedIsRefused(t *testing.T) {
	for check, want := range map[string]string{
		"use: nccl-loopback, compare: {busBandwidthGbps: higher}":         `did you mean "busBandwidthGBps"`,
		"use: nccl-loopback, compare: {busBandwidthGBps: lower}":          "higher is better",
		"use: nccl-loopback, compare: {nicErrors: less}":                  `direction "less"`,
		"use: nccl-loopback, compare: [nicErrors]":                        "mapping",
		"use: nccl-loopback, witness: false, compare: {nicErrors: lower}": "which is off for nccl-loopback",
		ownOnNodes + ", compare: {tokens: higher}":                        "set parser",
		ownOnNodes + ", gpusPerNode: 0, compare: {xids: lower}":           "own holds none",
		ownOnNodes + ", " + restricted + ", compare: {xids: lower}":       "needs the kernel log",
		ownOnNodes + ", parser: metrics, compare: {read-rate: higher}":    "cannot be a metric",
		ownOnNodes + ", parser: metrics, compare: {nodes: higher}":        "cannot be a metric",
	} {
		_, err := Sources([]Source{source("gpu: gb300, checks: [{" + check + "}]")}, Options{})
		assert.ErrorContains(t, err, want, check)
	}
}
