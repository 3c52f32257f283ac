package compile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	baseline   = "securityContext: {capabilities: {add: null}}"
	restricted = "securityContext: {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {add: null, drop: [ALL]}}"
	ownOnNodes = "name: own, scope: node, " + own
)

func TestWitnessOfACheck(t *testing.T) {
	for spec, want := range map[string]*plan.Witness{
		"checks: [{use: dcgm-diag}]":                                                    {KernelLog: true},
		"checks: [{" + ownOnNodes + ", gpuClass: gpu.nvidia.com}]":                      {KernelLog: true},
		"defaults: {witness: required}, checks: [{use: dcgm-diag}]":                     {KernelLog: true, Required: true},
		"defaults: {witness: false}, checks: [{use: dcgm-diag, witness: True}]":         {KernelLog: true},
		"defaults: {" + baseline + "}, checks: [{use: dcgm-diag}]":                      {},
		"checks: [{" + ownOnNodes + ", " + restricted + "}]":                            {},
		"checks: [{use: dcgm-diag, witness: false}]":                                    nil,
		"defaults: {witness: required}, checks: [{" + ownOnNodes + ", gpusPerNode: 0}]": nil,
		"defaults: {witness: required}, checks: [{use: rack-inventory}]":                nil,
	} {
		assert.Equal(t, want, mustCompile(t, "gpu: gb300, "+spec).Checks[0].Witness, spec)
	}
}

func TestWhatTheWitnessCannotGiveIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"defaults: {witness: required, " + baseline + "}, checks: [{use: dcgm-diag}]":                      "defaults.witness: `required` needs the kernel log",
		"checks: [{" + ownOnNodes + ", expect: [xids == 0], " + restricted + "}]":                          "expect[0]: xids needs the kernel log",
		"checks: [{use: nccl-loopback, witness: false, expect: [xids == 0]}]":                              "which is off for nccl-loopback",
		"checks: [{" + ownOnNodes + ", witness: false, expect: [nicErrors == 0]}]":                         "which is off for own",
		"checks: [{" + ownOnNodes + ", gpusPerNode: 0, expect: [xids == 0]}]":                              "own holds none",
		"checks: [{" + ownOnNodes + ", expect: [xid == 0]}]":                                               `did you mean "xids"? (the witness gives xids,`,
		"checks: [{use: dcgm-diag, witness: always}]":                                                      "required",
		"defaults: {expect: [busBandwidthGBps > 1]}, checks: [{use: nccl-loopback}]":                       "belongs on its check",
		"defaults: {expect: [xids == 0], witness: false}, checks: [{" + ownOnNodes + ", parser: metrics}]": "defaults.expect[0]: xids is a metric of the witness",
	} {
		_, err := Sources([]Source{source("gpu: gb300, " + spec)}, Options{})
		assert.ErrorContains(t, err, want, spec)
	}
	mustCompile(t, "gpu: gb300, checks: [{"+ownOnNodes+", parser: metrics, witness: false, expect: [xids == 0]}]")
	mustCompile(t, "gpu: gb300, checks: [{"+ownOnNodes+", expect: [nvlinkErrors == 0], "+restricted+"}]")
}

func TestDefaultRulesJoinEachChecksOwn(t *testing.T) {
	result := mustCompile(t, `gpu: gb300, defaults: {expect: [xids == 0]},
  catalog: [{name: site, settings: {scope: node, parser: metrics, expect: [score > 1], `+own+`}}], checks: [
  {`+ownOnNodes+`}, {use: nccl-all-reduce, expect: [busBandwidthGBps >= 800]}, {use: rack-inventory},
  {use: site, expect: [nicErrors == 0, xids == 0]}, {use: dcgm-diag, expect: null}, {use: gpu-inventory, witness: false}]`)
	rules := map[string][]string{}
	for _, check := range result.Checks {
		rules[check.Name] = check.Expect
	}
	require.Equal(t, map[string][]string{
		"own": {"xids == 0"}, "nccl-all-reduce": {"busBandwidthGBps >= 800", "xids == 0"}, "site": {"score > 1", "nicErrors == 0", "xids == 0"},
		"rack-inventory": nil, "dcgm-diag": nil, "gpu-inventory": nil,
	}, rules)
	require.Len(t, result.Notices, 1)
	require.Contains(t, result.Notices[0].Text, "not held to the rules in defaults.expect")
}

func TestARuleOnTheWitnessKeepsEveryFloor(t *testing.T) {
	for _, check := range []string{"use: nccl-all-reduce", "use: nccl-all-reduce, mnnvl: false", "use: nemotron5-8b", "use: nvbandwidth"} {
		want := mustCompile(t, "gpu: gb300, checks: [{"+check+"}]").Checks[0].Demands
		require.Equal(t, want, mustCompile(t, "gpu: gb300, checks: [{"+check+", expect: [xids == 0]}]").Checks[0].Demands, check)
	}
}
