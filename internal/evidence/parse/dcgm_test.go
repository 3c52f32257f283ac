package parse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	dcgmPCIeOnGPU1 = `{"entity_group": "GPU", "entity_id": 1, "info": ["a } in text \" {"], "status": "Pass"}`
	dcgmLevel2     = `{
"DCGM Diagnostic" :
{
"test_categories": [
  {"category": "Deployment", "tests": [{"name": "software", "results": [
    {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
    {"entity_group": "GPU", "entity_id": 1, "status": "PASS"}], "test_summary": {"status": "Pass"}}]},
  {"category": "Hardware", "tests": [{"name": "memory", "results": [
    {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},
    {"entity_group": "GPU", "entity_id": 1, "status": "Pass"}]}]},
  {"category": "Integration", "tests": [{"name": "pcie", "results":
  [
    {"entity_group": "GPU", "entity_id": 0, "status": "Pass"},` + dcgmPCIeOnGPU1 + `
  ]}]}
]},
"entity_groups": [{"entity_group": "GPU", "entities": [{"serial_num": "165001"}, {"serial_num": "165002"}]}],
"metadata": {"Driver Version Detected": "580.95.05", "version": "4.5.2"}
}
`
	dcgmV3 = `{"DCGM GPU Diagnostic": {"test_categories": [
{"category": "Deployment", "tests": [{"name": "Denylist", "results": [{"status": "Pass"}]}]},
{"category": "Integration", "tests": [{"name": "PCIe", "results": [{"gpu_ids": "0,1", "info": "fine", "status": "Pass"}]}]},
{"category": "Hardware", "tests": [
  {"name": "GPU Memory", "results": [{"gpu_id": "0", "status": "Pass"}, {"gpu_id": 1, "status": "Pass"}]},
  {"name": "EUD Test", "results": [{"gpu_ids": "0,1", "status": "Skip"}]}]}
]}, "version": "3.3.9", "GPU Device Serials": {"0": "132001", "1": "132002"}}
`
)

func dcgmCases() []logCase {
	level2 := Want{GPUsPerNode: 2, Command: []string{"dcgmi", "diag", "-r", "2", "-j"}}
	pcie := func(rest string) string {
		return swap(dcgmLevel2, dcgmPCIeOnGPU1, `{"entity_group": "GPU", "entity_id": 1, `+rest+`}`)
	}
	runtimeError := func(message string) string { return `{"DCGM Diagnostic": {"runtime_error": "` + message + `"}}` }
	iterations := func(result string, reports ...string) string {
		return `{"Overall Result": "` + result + `", "iterations": [` + "\n" + strings.Join(reports, ",") + "]}"
	}
	return []logCase{
		{name: "4.x", log: dcgmLevel2, want: level2, metrics: map[string]float64{"testsPassed": 3, "testsFailed": 0, "gpus": 2},
			facts: map[string]string{"gpuSerials": "165001,165002", "driverVersion": "580.95.05", "dcgmVersion": "4.5.2"}},
		{name: "3.x", log: dcgmV3, want: level2, metrics: map[string]float64{"testsPassed": 3, "testsSkipped": 1}, note: "EUD Test",
			facts: map[string]string{"gpuSerials": "132001,132002"}},
		{name: "failure", log: pcie(`"status": "Fail", "warnings": [{"warning": "replays", "error_id": 3, "error_severity": 2}]`),
			problem: "pcie failed on GPU 1 (error 3, isolate the GPU): replays", causes: []string{"gpu-fault gpu 1"}, metrics: map[string]float64{"testsFailed": 1}},
		{name: "3.x deployment failure", log: swap(dcgmV3, `"Pass"`, `"Fail", "warnings": [{"warnings": "nouveau"}]`), problem: "Denylist failed: nouveau"},
		{name: "early 3.x failure", log: swap(dcgmV3, `"Pass"`, `"Fail", "warnings": "nouveau"`), problem: "Denylist failed: nouveau"},
		{name: "failure in the summary only", log: swap(dcgmLevel2, `{"status": "Pass"}`, `{"status": "Fail"}`), problem: "software failed"},
		{name: "optional plugin failed", log: swap(dcgmV3, "Skip", "Fail"), problem: "EUD Test failed on GPU 0,1"},
		{name: "warning", log: pcie(`"status": "Warn"`), problem: "pcie warned on GPU 1"},
		{name: "unknown status", log: pcie(`"status": "Fine"`), problem: `unknown status "Fine"`},
		{name: "skipped on one GPU", log: pcie(`"status": "Skip"`), problem: "proves nothing: pcie"},
		{name: "not run", log: pcie(`"status": "Not Run"`), problem: "proves nothing: pcie"},
		{name: "a GPU without a result", log: swap(dcgmLevel2, ","+dcgmPCIeOnGPU1, ""), problem: "proves nothing: pcie"},
		{name: "a level too low", log: dcgmLevel2, want: running("dcgmi diag --run long"),
			problem: "missing from the report: diagnostic, memory_bandwidth, targeted_stress, targeted_power"},
		{name: "plugins by name", log: dcgmLevel2, want: running("dcgmi diag -r pcie,memory")},
		{name: "an optional plugin by name", log: dcgmV3, want: running("dcgmi diag -r 2,eud"), problem: "proves nothing: EUD Test"},
		{name: "missing GPUs", log: dcgmLevel2, want: Want{GPUsPerNode: 4}, problem: "tested 2 GPUs, expected 4", causes: []string{"gpu-missing"}},
		{name: "iterations", log: iterations("Pass", dcgmLevel2, dcgmLevel2), want: level2, metrics: map[string]float64{"testsPassed": 6}},
		{name: "a failed iteration", log: iterations("Pass", pcie(`"status": "Fail"`), dcgmLevel2), problem: "pcie failed"},
		{name: "overall failure", log: iterations("Fail", dcgmLevel2), problem: "overall result is Fail"},
		{name: "a second report cut short", log: dcgmLevel2 + "{\n", problem: "cut short"},
		{name: "no tests", log: `{"DCGM Diagnostic": {}}`, problem: "holds no tests"},
		{name: "wrong shape", log: `{"DCGM Diagnostic": {"test_categories": 1}}`, problem: "unreadable"},
		{name: "busy engine", log: runtimeError("A diag instance is already running"), problem: "already running", untested: true},
		{name: "runtime error about a GPU", log: runtimeError("GPU is lost"), causes: []string{"gpu-fault"}},
		{name: "a timeout", log: runtimeError("Timed out"), problem: "DCGM stopped", causes: []string{"tool-failed"}},
		{name: "the fabric is not up", log: runtimeError("cuInit: system not yet initialized"), causes: []string{"nvlink-fault"}},
		{name: "an old driver", log: pcie(`"status": "Fail", "warnings": [{"warning": "CUDA driver version is insufficient"}]`), causes: []string{"driver-mismatch gpu 1"}, untested: true},
		{name: "an error under a pass", log: pcie(`"status": "Pass", "warnings": [{"warning": "hot", "error_category": 9}]`),
			problem: "pcie passed with an error on GPU 1: hot", causes: []string{"diagnostic-failed gpu 1"}},
		{name: "an error under a passing summary", log: swap(dcgmLevel2, `{"status": "Pass"}`, `{"status": "Pass", "warnings": [{"error_id": 44, "error_category": 16}]}`), causes: []string{"tool-failed"}},
		{name: "an empty warning", log: pcie(`"status": "Pass", "warnings": ""`)},
		{name: "a setting, then a fault", causes: []string{"nvlink-fault gpu 1", "gpu-misconfigured gpu 1"},
			log: pcie(`"status": "Fail", "warnings": [{"error_id": 29, "error_severity": 5}, {"error_id": 14, "error_category": 11}]`)},
		{name: "ECC is off", log: pcie(`"status": "Skip", "info": ["ECC is not enabled on GPU 1"]`), problem: "ECC is not enabled", causes: []string{"gpu-misconfigured gpu 1"}},
		{name: "too little free memory", log: pcie(`"status": "Skip", "info": "Free memory is below 75%"`), problem: "below 75%", causes: []string{"gpu-memory-in-use gpu 1"}, untested: true},
		{name: "another reason to skip", log: pcie(`"status": "Skip", "warnings": [{"warning": "disabled for this GPU"}]`), problem: "disabled for", causes: []string{"test-skipped gpu 1"}},
		{name: "null tests", log: swap(dcgmV3, `"tests": [`, `"tests": [null, null, `), metrics: map[string]float64{"testsPassed": 3, "testsSkipped": 1}},
		{name: "no engine", log: "Error: Unable to connect to host engine.\n", problem: "no DCGM host engine", untested: true},
		{name: "table output", log: "| software | Pass |\n", problem: "with -j"},
	}
}

func TestDCGM(t *testing.T) { runCases(t, "dcgm", dcgmCases()) }

func TestDCGMNamesTheSerial(t *testing.T) {
	log := swap(dcgmV3, `1, "status": "Pass"`, `1, "status": "Fail"`)
	assert.Equal(t, "132002", judge(t, "dcgm", Want{}, log).Causes[0].Part.Serial)
}

func TestDCGMCut(t *testing.T) {
	assertNoCutPasses(t, "dcgm", Want{}, dcgmLevel2, "}")
	assertNoCutPasses(t, "dcgm", Want{}, dcgmV3, "}")
}

func FuzzDCGM(f *testing.F) { fuzzParser(f, "dcgm", dcgmCases()) }
