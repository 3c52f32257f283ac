package compile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

func compileCheck(t *testing.T, gpu, check string) plan.Step {
	t.Helper()
	text := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: x}, spec: {platform: onprem, gpu: " + gpu + ", checks: [" + check + "]}}"
	results, err := compile.Sources([]compile.Source{{Name: "x.yaml", Data: []byte(text)}}, compile.Options{})
	require.NoError(t, err)
	return results[0].Checks[0]
}

func TestWhereRDMAIsExpected(t *testing.T) {
	for _, test := range []struct {
		gpu, check string
		want       plan.RDMA
	}{
		{"gb300", "{use: nccl-all-reduce}", plan.RDMA{Used: plan.ReachAcrossRacks}},
		{"gb300", "{use: nccl-all-reduce, mnnvl: false, nicsPerNode: 0}", plan.RDMA{Used: plan.ReachAcrossNodes}},
		{"gb300", "{use: nccl-all-reduce, mnnvl: false, rdma: false}", plan.RDMA{}},
		{"gb300", "{use: nccl-loopback}", plan.RDMA{Used: plan.ReachAlways}},
		{"b200", "{use: nccl-all-reduce}", plan.RDMA{Used: plan.ReachAcrossNodes, IfNICFound: true}},
		{"h100", "{use: nccl-all-reduce}", plan.RDMA{}},
		{"h100", "{use: nccl-all-reduce, nicResource: rdma/ib}", plan.RDMA{Used: plan.ReachAcrossNodes}},
	} {
		assert.Equal(t, test.want, compileCheck(t, test.gpu, test.check).Demands.RDMA, "%s on %s", test.check, test.gpu)
	}
}

func TestWhereNVLinkMustJoinTheNodes(t *testing.T) {
	for _, test := range []struct {
		gpu, check string
		want       bool
	}{
		{"gb300", "{use: nccl-all-reduce}", true},
		{"gb200", "{use: nccl-alltoall, scope: fleet}", true},
		{"gb300", "{use: nccl-all-reduce, env: {NCCL_MNNVL_ENABLE: null}}", true},
		{"gb300", "{use: nccl-all-reduce, mnnvl: false}", false},
		{"gb300", "{use: nccl-all-reduce, env: {NCCL_P2P_DISABLE: 1}}", false},
		{"gb300", "{use: nccl-loopback, scope: rack}", false},
		{"gb300", "{use: nemotron5-8b}", false},
		{"h100", "{use: nccl-all-reduce, mnnvl: true}", false},
	} {
		assert.Equal(t, test.want, compileCheck(t, test.gpu, test.check).Demands.NVLinkInRack, "%s on %s", test.check, test.gpu)
	}
}

func TestTheParsersLearnOfGPUDirectAndTheGPUType(t *testing.T) {
	assert.False(t, compileCheck(t, "gb300", "{use: nccl-loopback}").Demands.ViaHostMemory)
	assert.True(t, compileCheck(t, "gb300", "{use: nccl-loopback, gpuDirect: false}").Demands.ViaHostMemory)
	assert.Equal(t, "gb200", compileCheck(t, "gb200", "{use: gpu-inventory}").Demands.GPU)
}

func TestTheLargestMessageFitsTheGPU(t *testing.T) {
	for _, test := range []struct{ gpu, check, want string }{
		{"gb300", "{use: nccl-all-reduce}", "16G"},
		{"L40S", "{use: nccl-all-reduce}", "8G"},
		{"a100", "{use: nccl-loopback}", "8G"},
		{"a100", "{use: nccl-loopback, with: {maxBytes: 16G}}", "16G"},
	} {
		command := strings.Join(compileCheck(t, test.gpu, test.check).Workload.Command, " ")
		assert.Contains(t, command, " -e "+test.want+" ", "%s on %s", test.check, test.gpu)
	}
}

func TestVariantsFollowParametersAndHardware(t *testing.T) {
	assert.Equal(t, "5m", compileCheck(t, "gb300", "{use: dcgm-diag, with: {level: 1}}").Clock.Timeout.String())
	assert.Equal(t, "3h", compileCheck(t, "gb300", "{use: dcgm-diag, with: {level: 4}}").Clock.Timeout.String())
	assert.Equal(t, plan.LauncherMPI, compileCheck(t, "gb300", "{use: nvbandwidth, scope: rack}").Workload.Launcher)
	assert.Nil(t, compileCheck(t, "gb300", "{use: gpu-inventory}").Workload.ComputeDomain)

	large := compileCheck(t, "h100", "{use: nemotron5-56b}")
	assert.Equal(t, 4, large.MinNodes)
	assert.Contains(t, large.Workload.Command[2], "--tensor-model-parallel-size 8 ")
}

func TestIsolationIsPartOfTheDeadline(t *testing.T) {
	plain, isolating := compileCheck(t, "gb300", "{use: nccl-all-reduce}"), compileCheck(t, "gb300", "{use: nccl-all-reduce, isolate: true}")
	assert.Equal(t, "2h23m", (isolating.Clock.Deadline() - plain.Clock.Deadline()).String())
}
