package dcgm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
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

func dcgmCases() []parsertest.Case {
	level2 := evidence.Want{GPUsPerNode: 2, Command: []string{"dcgmi", "diag", "-r", "2", "-j"}}
	pcie := func(rest string) string {
		return parsertest.Swap(dcgmLevel2, dcgmPCIeOnGPU1, `{"entity_group": "GPU", "entity_id": 1, `+rest+`}`)
	}
	runtimeError := func(message string) string { return `{"DCGM Diagnostic": {"runtime_error": "` + message + `"}}` }
	iterations := func(result string, reports ...string) string {
		return `{"Overall Result": "` + result + `", "iterations": [` + "\n" + strings.Join(reports, ",") + "]}"
	}
	return []parsertest.Case{
		{Name: "4.x", Log: dcgmLevel2, Want: level2, Metrics: map[string]float64{"testsPassed": 3, "testsFailed": 0, "gpus": 2},
			Facts: map[string]string{"gpuSerials": "165001,165002", "driverVersion": "580.95.05", "dcgmVersion": "4.5.2"}},
		{Name: "3.x", Log: dcgmV3, Want: level2, Metrics: map[string]float64{"testsPassed": 3, "testsSkipped": 1}, Note: "EUD Test",
			Facts: map[string]string{"gpuSerials": "132001,132002"}},
		{Name: "failure", Log: pcie(`"status": "Fail", "warnings": [{"warning": "replays", "error_id": 3, "error_severity": 2}]`),
			Problem: "pcie failed on GPU 1 (error 3, isolate the GPU): replays", Causes: []string{"gpu-fault gpu 1"}, Metrics: map[string]float64{"testsFailed": 1}},
		{Name: "3.x deployment failure", Log: parsertest.Swap(dcgmV3, `"Pass"`, `"Fail", "warnings": [{"warnings": "nouveau"}]`), Problem: "Denylist failed: nouveau"},
		{Name: "early 3.x failure", Log: parsertest.Swap(dcgmV3, `"Pass"`, `"Fail", "warnings": "nouveau"`), Problem: "Denylist failed: nouveau"},
		{Name: "failure in the summary only", Log: parsertest.Swap(dcgmLevel2, `{"status": "Pass"}`, `{"status": "Fail"}`), Problem: "software failed"},
		{Name: "optional plugin failed", Log: parsertest.Swap(dcgmV3, "Skip", "Fail"), Problem: "EUD Test failed on GPU 0,1"},
		{Name: "warning", Log: pcie(`"status": "Warn"`), Problem: "pcie warned on GPU 1"},
		{Name: "unknown status", Log: pcie(`"status": "Fine"`), Problem: `unknown status "Fine"`},
		{Name: "skipped on one GPU", Log: pcie(`"status": "Skip"`), Problem: "proves nothing: pcie"},
		{Name: "not run", Log: pcie(`"status": "Not Run"`), Problem: "proves nothing: pcie"},
		{Name: "a GPU without a result", Log: parsertest.Swap(dcgmLevel2, ","+dcgmPCIeOnGPU1, ""), Problem: "proves nothing: pcie"},
		{Name: "a level too low", Log: dcgmLevel2, Want: parsertest.Running("dcgmi diag --run long"),
			Problem: "missing from the report: diagnostic, memory_bandwidth, targeted_stress, targeted_power"},
		{Name: "plugins by name", Log: dcgmLevel2, Want: parsertest.Running("dcgmi diag -r pcie,memory")},
		{Name: "an optional plugin by name", Log: dcgmV3, Want: parsertest.Running("dcgmi diag -r 2,eud"), Problem: "proves nothing: EUD Test"},
		{Name: "missing GPUs", Log: dcgmLevel2, Want: evidence.Want{GPUsPerNode: 4}, Problem: "tested 2 GPUs, expected 4", Causes: []string{"gpu-missing"}},
		{Name: "iterations", Log: iterations("Pass", dcgmLevel2, dcgmLevel2), Want: level2, Metrics: map[string]float64{"testsPassed": 6}},
		{Name: "a failed iteration", Log: iterations("Pass", pcie(`"status": "Fail"`), dcgmLevel2), Problem: "pcie failed"},
		{Name: "overall failure", Log: iterations("Fail", dcgmLevel2), Problem: "overall result is Fail"},
		{Name: "a second report cut short", Log: dcgmLevel2 + "{\n", Problem: "cut short"},
		{Name: "no tests", Log: `{"DCGM Diagnostic": {}}`, Problem: "holds no tests"},
		{Name: "wrong shape", Log: `{"DCGM Diagnostic": {"test_categories": 1}}`, Problem: "unreadable"},
		{Name: "busy engine", Log: runtimeError("A diag instance is already running"), Problem: "already running", Untested: true},
		{Name: "runtime error about a GPU", Log: runtimeError("GPU is lost"), Causes: []string{"gpu-fault"}},
		{Name: "a timeout", Log: runtimeError("Timed out"), Problem: "DCGM stopped", Causes: []string{"tool-failed"}},
		{Name: "the fabric is not up", Log: runtimeError("cuInit: system not yet initialized"), Causes: []string{"nvlink-fault"}},
		{Name: "an old driver", Log: pcie(`"status": "Fail", "warnings": [{"warning": "CUDA driver version is insufficient"}]`), Causes: []string{"driver-mismatch gpu 1"}, Untested: true},
		{Name: "an error under a pass", Log: pcie(`"status": "Pass", "warnings": [{"warning": "hot", "error_category": 9}]`),
			Problem: "pcie passed with an error on GPU 1: hot", Causes: []string{"diagnostic-failed gpu 1"}},
		{Name: "an error under a passing summary", Log: parsertest.Swap(dcgmLevel2, `{"status": "Pass"}`, `{"status": "Pass", "warnings": [{"error_id": 44, "error_category": 16}]}`), Causes: []string{"tool-failed"}},
		{Name: "an empty warning", Log: pcie(`"status": "Pass", "warnings": ""`)},
		{Name: "a setting, then a fault", Causes: []string{"nvlink-fault gpu 1", "gpu-misconfigured gpu 1"},
			Log: pcie(`"status": "Fail", "warnings": [{"error_id": 29, "error_severity": 5}, {"error_id": 14, "error_category": 11}]`)},
		{Name: "ECC is off", Log: pcie(`"status": "Skip", "info": ["ECC is not enabled on GPU 1"]`), Problem: "ECC is not enabled", Causes: []string{"gpu-misconfigured gpu 1"}},
		{Name: "too little free memory", Log: pcie(`"status": "Skip", "info": "Free memory is below 75%"`), Problem: "below 75%", Causes: []string{"gpu-memory-in-use gpu 1"}, Untested: true},
		{Name: "another reason to skip", Log: pcie(`"status": "Skip", "warnings": [{"warning": "disabled for this GPU"}]`), Problem: "disabled for", Causes: []string{"test-skipped gpu 1"}},
		{Name: "null tests", Log: parsertest.Swap(dcgmV3, `"tests": [`, `"tests": [null, null, `), Metrics: map[string]float64{"testsPassed": 3, "testsSkipped": 1}},
		{Name: "no engine", Log: "Error: Unable to connect to host engine.\n", Problem: "no DCGM host engine", Untested: true},
		{Name: "table output", Log: "| software | Pass |\n", Problem: "with -j"},
	}
}

func TestDCGM(t *testing.T) { parsertest.RunCases(t, Format, dcgmCases()) }

func TestDCGMNamesTheSerial(t *testing.T) {
	log := parsertest.Swap(dcgmV3, `1, "status": "Pass"`, `1, "status": "Fail"`)
	assert.Equal(t, "132002", parsertest.Judge(t, Format, evidence.Want{}, log).Causes[0].Part.Serial)
}

func TestDCGMCut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, dcgmLevel2, "}")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, dcgmV3, "}")
}

func FuzzDCGM(f *testing.F) { parsertest.Fuzz(f, Format, dcgmCases()) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, dcgmLevel2, `{"DCGM Diagnostic":{"test_categories":[{"tests":[{"name":"%s","results":[{"status":"Fail"}]}]}]}}`)
}
