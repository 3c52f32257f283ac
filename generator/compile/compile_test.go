package compile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

const own = "image: busybox, command: [run]"

func source(spec string) Source {
	return Source{"r.yaml", []byte("apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: r}\nspec: {platform: onprem, " + spec + "}")}
}

func mustCompile(t *testing.T, spec string) *Result {
	t.Helper()
	results, err := Sources([]Source{source(spec)}, Options{})
	require.NoError(t, err)
	return results[0]
}

func quantities(list corev1.ResourceList) map[string]string {
	texts := map[string]string{}
	for name, quantity := range list {
		texts[string(name)] = quantity.String()
	}
	return texts
}

func TestEveryCatalogCheckCompilesForEveryGPU(t *testing.T) {
	builtIn, err := loader.BuiltIn()
	require.NoError(t, err)
	for _, gpu := range gpus.Types() {
		for _, name := range builtIn.Names() {
			if entry, _ := builtIn.Entry(name); entry.Family == "cluster" || name == "nic-optics" {
				continue // these hold no GPU, and some need parameters
			}
			check := mustCompile(t, fmt.Sprintf("gpu: %s, checks: [{use: %s}]", gpu, name)).Checks[0]
			require.Equal(t, fmt.Sprint(check.GPUsPerNode), quantities(check.Workload.Resources.Limits)["nvidia.com/gpu"])
			require.NotContains(t, check.Workload.Env, "NCCL_IB_HCA")
			require.NotContains(t, check.Workload.Env, "UCX_NET_DEVICES")
		}
	}
}

func TestFragmentsReachOwnAndCatalogChecksAlike(t *testing.T) {
	checks := "checks: [{use: nccl-loopback}, {use: nccl-loopback-nvswitch}, {name: own, scope: rack, " + own + "}]"
	nvl72 := mustCompile(t, "gpu: gb300, "+checks)
	require.Len(t, nvl72.Runner.Tolerations, 2)
	for _, check := range nvl72.Checks {
		require.Equal(t, 4, check.GPUsPerNode)
		require.NotNil(t, check.Workload.ComputeDomain)
		require.Equal(t, nvl72.Runner.Tolerations, check.Workload.Tolerations)
		require.Subset(t, check.Workload.Env, map[string]string{"NCCL_MNNVL_ENABLE": "1", "PMIX_MCA_gds": "^ds12"})
	}
	require.Subset(t, nvl72.Checks[0].Workload.Env, map[string]string{"NCCL_SHM_DISABLE": "1", "NCCL_P2P_DISABLE": "1", "NCCL_NVLS_ENABLE": "0"})
	require.Equal(t, "1", nvl72.Checks[1].Workload.Env["NCCL_NVLS_ENABLE"])
	require.Equal(t, "1", nvl72.Checks[2].Workload.Env["NCCL_NVLS_ENABLE"])
	require.NotContains(t, nvl72.Checks[1].Workload.Env, "NCCL_P2P_DISABLE")

	control := mustCompile(t, "gpu: h100, "+checks)
	require.Empty(t, control.Runner.Tolerations)
	for _, check := range control.Checks {
		require.Equal(t, 8, check.GPUsPerNode)
		require.Nil(t, check.Workload.ComputeDomain)
		require.Nil(t, check.DetectNIC)
		require.Empty(t, check.Workload.Tolerations)
		require.NotEqual(t, "1", check.Workload.Env["NCCL_NVLS_ENABLE"])
	}
}

func TestLayersApplyInOrder(t *testing.T) {
	workload := mustCompile(t, `gpu: gb300,
  defaults: {gpusPerNode: 2, env: {NCCL_DEBUG: WARN, A: defaults, B: defaults}, tolerations: [{key: a, operator: Exists}]},
  checks: [{use: nccl-loopback, with: {maxBytes: 1M}, mnnvl: false, computeDomain: false,
    env: [{name: B, value: "${maxBytes}"}], volumes: {dshm: null}, securityContext: {capabilities: {add: [SYS_NICE]}},
    tolerations: [{operator: Exists, key: a}, {key: b, operator: Exists}]}]`).Plan.Checks[0].Workload

	require.Subset(t, workload.Env, map[string]string{"NCCL_DEBUG": "WARN", "A": "defaults", "B": "${maxBytes}", "NCCL_MNNVL_ENABLE": "0"})
	require.Contains(t, strings.Join(workload.Command, " "), "-e 1M -f 2 -g 2")
	require.Nil(t, workload.ComputeDomain)
	require.Len(t, workload.Tolerations, 4)
	require.Empty(t, workload.Volumes)
	require.Empty(t, workload.VolumeMounts)
	require.Equal(t, []corev1.Capability{"IPC_LOCK", "SYS_NICE"}, workload.SecurityContext.Capabilities.Add)
}

func TestEnvBeatsMNNVL(t *testing.T) {
	result := mustCompile(t, `gpu: gb300, checks: [
  {name: set, use: nccl-loopback, mnnvl: false, env: {NCCL_MNNVL_ENABLE: 2}},
  {name: removed, use: nccl-loopback, env: {NCCL_MNNVL_ENABLE: null}}]`)
	require.Equal(t, "2", result.Checks[0].Workload.Env[plan.MNNVLEnv])
	require.NotContains(t, result.Checks[1].Workload.Env, plan.MNNVLEnv)
	require.Len(t, result.Notices, 1)
	require.Contains(t, result.Notices[0].Text, "mnnvl has no effect on set")
}

func TestMPIGangsCannotUseAParserOfOneNode(t *testing.T) {
	result := mustCompile(t, `gpu: gb300, checks: [
  {name: gang, scope: rack, launcher: mpi, parser: dcgm, `+own+`},
  {name: alone, scope: node, launcher: mpi, parser: dcgm, `+own+`},
  {name: apart, scope: rack, parser: dcgm, `+own+`}]`)
	require.Len(t, result.Notices, 1)
	require.Contains(t, result.Notices[0].String(), "checks[0].launcher: parser dcgm needs each node's own output")
}

func TestALoopbackWithoutNICsGetsANotice(t *testing.T) {
	result := mustCompile(t, `gpu: h100, checks: [
  {use: nccl-loopback}, {name: named, use: nccl-loopback, nicResource: rdma/ib}, {name: meant, use: nccl-loopback, rdma: false}]`)
	require.Len(t, result.Notices, 1)
	require.Contains(t, result.Notices[0].String(), "checks[0]: nccl-loopback requests no NIC")
}

func TestDeviceDefaultsSkipChecksWithoutGPUs(t *testing.T) {
	result := mustCompile(t, `gpu: gb300,
  defaults: {gpusPerNode: 4, nicResource: rdma/ib, mnnvl: true, minNodes: 9, resources: {limits: {nvidia.com/gpu: 4}}},
  checks: [{name: once, scope: once, `+own+`}, {name: disk, scope: node, gpusPerNode: 0, `+own+`}]`)
	for _, check := range result.Checks {
		require.Zero(t, check.GPUsPerNode+check.MinNodes)
		require.Zero(t, check.Workload.Resources)
		require.Empty(t, check.Workload.Env)
		require.Equal(t, result.Runner.Tolerations, check.Workload.Tolerations)
	}
}

func TestNICs(t *testing.T) {
	for settings, want := range map[string]struct {
		requested string
		detect    *plan.NICWish
	}{
		"retries: 1":                           {detect: &plan.NICWish{PerNode: 8}},
		"nicsPerNode: 2":                       {detect: &plan.NICWish{PerNode: 2, CountIsSet: true}},
		"nicsPerNode: 0":                       {},
		"detectNIC: false":                     {},
		"nicResource: rdma/ib":                 {requested: "8"},
		"nicResource: rdma/ib, nicsPerNode: 0": {},
		"resources: {limits: {rdma/ib: 1}}":    {requested: "1"},
	} {
		check := mustCompile(t, "gpu: gb300, checks: [{use: nccl-loopback, "+settings+"}]").Checks[0]
		require.Equal(t, want.detect, check.DetectNIC, settings)
		require.Equal(t, want.requested, quantities(check.Workload.Resources.Requests)["rdma/ib"], settings)
		require.Equal(t, want.requested, quantities(check.Workload.Resources.Limits)["rdma/ib"], settings)
	}
}

func TestBuiltInResourcesYieldToTheUsers(t *testing.T) {
	sized, err := Library([]Source{{"sized.yaml", []byte(`
checks:
  - {name: sized, settings: {scope: once, ` + own + `, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}}`)}})
	require.NoError(t, err)
	for resources, want := range map[string]struct{ request, limit, notice string }{
		"limits: {memory: 512Mi}":                         {"512Mi", "512Mi", "sized requests 512Mi of memory instead of the default 1Gi"},
		"limits: {memory: 1024Mi}":                        {"1Gi", "1Gi", ""},
		"requests: {memory: 3Gi}":                         {"3Gi", "3Gi", "sized is limited to 3Gi of memory instead of the default 2Gi"},
		"requests: {memory: 3Gi}, limits: {memory: null}": {"3Gi", "", ""},
	} {
		documents, _ := yamltree.Read("r.yaml", source("checks: [{use: sized, resources: {"+resources+"}}]").Data)
		c := newCompiler(Options{}, sized)
		result := c.compile(documents[0])
		require.Empty(t, c.messages.Errors())
		settled := result.Checks[0].Workload.Resources
		require.Equal(t, want.request, quantities(settled.Requests)["memory"], resources)
		require.Equal(t, want.limit, quantities(settled.Limits)["memory"], resources)
		if want.notice == "" {
			require.Empty(t, result.Notices, resources)
		} else {
			require.Contains(t, result.Notices[0].Text, want.notice)
		}
	}
}

func TestChecksFollowTheirNeedsAndOtherwiseKeepTheirOrder(t *testing.T) {
	var order []string
	for _, check := range mustCompile(t, `gpu: h100, checks: [{name: a, use: nccl-loopback}, {name: b, use: nccl-loopback, needs: [d]},
  {name: c, use: nccl-loopback}, {name: d, use: nccl-loopback}]`).Checks {
		order = append(order, check.Name)
	}
	require.Equal(t, []string{"a", "d", "b", "c"}, order)
}

func TestMinNodes(t *testing.T) {
	for settings, want := range map[string]int{"scope: fleet": 2, "nodesPerJob: 1": 1, "nodesPerJob: 8": 2, "minNodes: 16": 16} {
		require.Equal(t, want, mustCompile(t, "gpu: h100, checks: [{use: nccl-alltoall, "+settings+"}]").Plan.Checks[0].MinNodes, settings)
	}
}

func manyChecks(count int, settings string) string {
	var checks []string
	for i := range count {
		checks = append(checks, fmt.Sprintf("{name: c%d, use: nccl-loopback, %s}", i, settings))
	}
	return "gpu: h100, checks: [" + strings.Join(checks, ", ") + "]"
}

func TestLanesShrinkAsChecksGrow(t *testing.T) {
	for checks, lanes := range map[int]int{1: 128, 10: 128, 11: 116, MaxSteps: 12} {
		require.Equal(t, lanes, mustCompile(t, manyChecks(checks, "")).Outline.MaxLanes)
	}
}

func TestSizeLimits(t *testing.T) {
	for want, spec := range map[string]string{
		"more than the limit of 100":     manyChecks(MaxSteps+1, ""),
		"the settings of c0 take":        manyChecks(1, "args: ["+strings.Repeat("$", plan.MaxTaskBytes/6)+"]"),
		"the settings of all steps take": manyChecks(8, "args: ["+strings.Repeat("x", plan.MaxTaskBytes/2)+"]"),
	} {
		_, err := Sources([]Source{source(spec)}, Options{})
		require.ErrorContains(t, err, want)
	}
}

func TestMaxDurationIncludesTheExitHandler(t *testing.T) {
	spec := manyChecks(1, "pullTimeout: 5m")
	total := mustCompile(t, spec).Budget.Total()
	mustCompile(t, fmt.Sprintf("maxDuration: %s, %s", total, spec))
	_, err := Sources([]Source{source(fmt.Sprintf("maxDuration: %s, %s", total-1, spec))}, Options{})
	require.ErrorContains(t, err, "the worst case is "+total.String())
}

func TestADurationIsInTheWorstCaseOnce(t *testing.T) {
	recipe, err := os.ReadFile("../../workflows/nvl72-acceptance.yaml")
	require.NoError(t, err)
	total := func(recipe string) plan.Seconds {
		results, err := Sources([]Source{{"r.yaml", []byte(recipe)}}, Options{})
		require.NoError(t, err)
		return results[0].Budget.Total()
	}
	soaking := strings.Replace(string(recipe), "timeout: 90m", "timeout: 90m\n      duration: 48h", 1)
	// Each of two attempts gains a round for an interruption, and the start of a last one.
	const round, start = 101*60 + 30, 11*60 + 30
	require.Equal(t, plan.Seconds(48*3600+2*(round+start)), total(soaking)-total(string(recipe)))
}
