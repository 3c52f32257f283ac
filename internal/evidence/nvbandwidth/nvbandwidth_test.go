package nvbandwidth

import (
	"testing"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	nvbandwidthHost = `nvbandwidth Version: v0.8
Driver Version: 580.95.05

Device 0: NVIDIA GB300 (00000008:06:00)
Device 1: NVIDIA GB300 (00000009:06:00)

Running host_to_device_memcpy_ce.
memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)
           0         1
 0    211.00    210.50

SUM host_to_device_memcpy_ce 421.50
`
	nvbandwidthPeers = `
Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
           0         1
 0       N/A    769.00
 1    640.25       N/A

SUM device_to_device_memcpy_read_ce 1409.25
`
	nvbandwidthNote = "\nNOTE: The reported results may not reflect the full capabilities of the platform.\n"
	nvbandwidthLog  = nvbandwidthHost + nvbandwidthPeers + nvbandwidthNote
	nvbandwidthJSON = `{
"nvbandwidth": {"GPU Device list": ["0: GB300", "1: GB300"], "testcases": [
  {"name": "device_to_device_memcpy_read_ce", "status": "Passed", "bandwidth_description": "bandwidth (GB/s)",
   "bandwidth_matrix": [["N/A", "769"], ["640.25", "N/A"]], "sum": 1409.25}
]}}
`
	bothTests = "nvbandwidth -t host_to_device_memcpy_ce device_to_device_memcpy_read_ce"
)

func nvbandwidthCases() []parsertest.Case {
	latency := "Running host_device_latency_sm.\nmemory latency SM CPU(row) <-> GPU(column) (ns)\n 0 1\n 0 5.00 6.00\nSUM host_device_latency_sm 11.00\n"
	slowest := map[string]float64{"minBandwidthGBps": 640.25}
	return []parsertest.Case{
		{Name: "text", Log: nvbandwidthLog, Want: evidence.Want{Nodes: 1, GPUsPerNode: 2},
			Metrics: map[string]float64{"minBandwidthGBps": 210.5, "minHostToDeviceGBps": 210.5, "minDeviceToDeviceGBps": 640.25, "cells": 4, "gpus": 2},
			Absent:  []string{"minDeviceToHostGBps"}, Facts: map[string]string{"slowestCell": "host_to_device_memcpy_ce, row 0, column 1"}},
		{Name: "across nodes", Log: parsertest.Swap(nvbandwidthLog, "Device 0:", "Process 0 (a): device 0:", "Device 1:", "Process 1 (b): device 0:"), Want: evidence.Want{Nodes: 2, GPUsPerNode: 1}},
		{Name: "missing GPUs", Log: nvbandwidthLog, Want: evidence.Want{Nodes: 2, GPUsPerNode: 2}, Problem: "2 GPUs took part, expected 4"},
		{Name: "latency is not bandwidth", Log: nvbandwidthHost + latency + nvbandwidthNote, Metrics: map[string]float64{"minBandwidthGBps": 210.5}},
		{Name: "zero on the diagonal", Log: parsertest.Swap(nvbandwidthLog, "N/A", "0.00"), Metrics: map[string]float64{"cells": 4}},
		{Name: "a pair unmeasured", Log: parsertest.Swap(nvbandwidthLog, "640.25", "N/A"), Problem: "row 1, column 0 is N/A"},
		{Name: "the first GPU unmeasured", Log: parsertest.Swap(nvbandwidthLog, "211.00", "0.00"), Problem: "row 0, column 0 is 0.00"},
		{Name: "a lost row", Log: parsertest.Swap(nvbandwidthLog, " 1    640.25       N/A\n", ""), Problem: "matrix of 1 by 2"},
		{Name: "a short row", Log: parsertest.Swap(nvbandwidthLog, "    210.50", ""), Problem: "does not have 2 cells"},
		{Name: "a wrong sum", Log: parsertest.Swap(nvbandwidthLog, "421.50", "632.00"), Problem: "add up to 421.50, but SUM is 632.00"},
		{Name: "a test without a result", Log: nvbandwidthHost + "Running a_test.\n" + nvbandwidthPeers + nvbandwidthNote, Problem: "a_test did not finish"},
		{Name: "an unknown test", Log: nvbandwidthHost + "ERROR: Testcase x not found!\n" + nvbandwidthNote, Problem: "Testcase x not found"},
		{Name: "a CUDA error", Log: nvbandwidthLog + "[CUDA_ERROR_ECC_UNCORRECTABLE] in expression cuCtxSynchronize()\n", Problem: "ECC_UNCORRECTABLE"},
		{Name: "only an unknown test", Log: "nvbandwidth Version: v0.8\nERROR: Testcase x not found!\n", Causes: []string{"not-started"}, Untested: true},
		{Name: "no IMEX channel, after a test that needs none", Causes: []string{"imex-missing"}, Untested: true,
			Log: nvbandwidthHost + "Running multinode_a.\n[CUDA_ERROR_NOT_PERMITTED] operation not permitted in expression cuMemCreate() on a, rank = 0\n"},
		{Name: "JSON with an old driver", Log: `{"nvbandwidth": {"error": "[cudaErrorInsufficientDriver] in expression f()"}}`, Causes: []string{"driver-mismatch"}, Untested: true},
		{Name: "bad data", Log: nvbandwidthLog + "Invalid value when checking the pattern at 0x1\n", Causes: []string{"wrong-values"}},
		{Name: "waived", Log: nvbandwidthHost + "Waived: \n" + nvbandwidthNote, Problem: "1 tests were waived"},
		{Name: "named tests need no NOTE", Log: nvbandwidthHost + nvbandwidthPeers, Want: parsertest.Running(bothTests)},
		{Name: "a named test missing", Log: nvbandwidthHost + nvbandwidthNote, Want: parsertest.Running(bothTests), Problem: "without a result: device_to_device_memcpy_read_ce"},
		{Name: "a prefix that matched nothing", Log: nvbandwidthLog, Want: parsertest.Running("nvbandwidth -p multinode"), Problem: "without a result: multinode"},
		{Name: "a saved log of 0.7", Log: parsertest.Swap(nvbandwidthHost, "v0.8", "v0.7"), Note: "no closing NOTE"},
		{Name: "JSON", Log: nvbandwidthJSON, Want: evidence.Want{GPUsPerNode: 2}, Metrics: slowest},
		{Name: "JSON with stacked matrices", Log: parsertest.Swap(nvbandwidthJSON, `[["N/A"`, `[["N/A", "700"], ["700", "N/A"], ["N/A"`), Metrics: slowest},
		{Name: "JSON with an errored test", Log: parsertest.Swap(nvbandwidthJSON, "Passed", "Error"), Problem: `status "Error"`},
		{Name: "JSON with only a waived test", Log: parsertest.Swap(nvbandwidthJSON, "Passed", "Waived"), Problem: "no bandwidth was measured"},
		{Name: "JSON with an error", Log: parsertest.Swap(nvbandwidthJSON, `"testcases"`, `"error": "no IMEX", "testcases"`), Problem: "no IMEX"},
	}
}

func TestNVBandwidth(t *testing.T) { parsertest.RunCases(t, Format, nvbandwidthCases()) }

func TestNVBandwidthCut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, nvbandwidthLog, "NOTE: T")
	parsertest.AssertNoCutPasses(t, Format, parsertest.Running(bothTests), nvbandwidthLog, "1409.25")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, nvbandwidthJSON, "}")
}

func FuzzNVBandwidth(f *testing.F) { parsertest.Fuzz(f, Format, nvbandwidthCases()) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, nvbandwidthLog, "ERROR: %s")
}
