package parse

import "testing"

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

func nvbandwidthCases() []logCase {
	latency := "Running host_device_latency_sm.\nmemory latency SM CPU(row) <-> GPU(column) (ns)\n 0 1\n 0 5.00 6.00\nSUM host_device_latency_sm 11.00\n"
	slowest := map[string]float64{"minBandwidthGBps": 640.25}
	return []logCase{
		{name: "text", log: nvbandwidthLog, want: Want{Nodes: 1, GPUsPerNode: 2},
			metrics: map[string]float64{"minBandwidthGBps": 210.5, "minHostToDeviceGBps": 210.5, "minDeviceToDeviceGBps": 640.25, "cells": 4, "gpus": 2},
			absent:  []string{"minDeviceToHostGBps"}, facts: map[string]string{"slowestCell": "host_to_device_memcpy_ce, row 0, column 1"}},
		{name: "across nodes", log: swap(nvbandwidthLog, "Device 0:", "Process 0 (a): device 0:", "Device 1:", "Process 1 (b): device 0:"), want: Want{Nodes: 2, GPUsPerNode: 1}},
		{name: "missing GPUs", log: nvbandwidthLog, want: Want{Nodes: 2, GPUsPerNode: 2}, problem: "2 GPUs took part, expected 4"},
		{name: "latency is not bandwidth", log: nvbandwidthHost + latency + nvbandwidthNote, metrics: map[string]float64{"minBandwidthGBps": 210.5}},
		{name: "zero on the diagonal", log: swap(nvbandwidthLog, "N/A", "0.00"), metrics: map[string]float64{"cells": 4}},
		{name: "a pair unmeasured", log: swap(nvbandwidthLog, "640.25", "N/A"), problem: "row 1, column 0 is N/A"},
		{name: "the first GPU unmeasured", log: swap(nvbandwidthLog, "211.00", "0.00"), problem: "row 0, column 0 is 0.00"},
		{name: "a lost row", log: swap(nvbandwidthLog, " 1    640.25       N/A\n", ""), problem: "matrix of 1 by 2"},
		{name: "a short row", log: swap(nvbandwidthLog, "    210.50", ""), problem: "does not have 2 cells"},
		{name: "a wrong sum", log: swap(nvbandwidthLog, "421.50", "632.00"), problem: "add up to 421.50, but SUM is 632.00"},
		{name: "a test without a result", log: nvbandwidthHost + "Running a_test.\n" + nvbandwidthPeers + nvbandwidthNote, problem: "a_test did not finish"},
		{name: "an unknown test", log: nvbandwidthHost + "ERROR: Testcase x not found!\n" + nvbandwidthNote, problem: "Testcase x not found"},
		{name: "a CUDA error", log: nvbandwidthLog + "[CUDA_ERROR_ECC_UNCORRECTABLE] in expression cuCtxSynchronize()\n", problem: "ECC_UNCORRECTABLE"},
		{name: "only an unknown test", log: "nvbandwidth Version: v0.8\nERROR: Testcase x not found!\n", causes: []string{"not-started"}, untested: true},
		{name: "no IMEX channel, after a test that needs none", causes: []string{"imex-missing"}, untested: true,
			log: nvbandwidthHost + "Running multinode_a.\n[CUDA_ERROR_NOT_PERMITTED] operation not permitted in expression cuMemCreate() on a, rank = 0\n"},
		{name: "JSON with an old driver", log: `{"nvbandwidth": {"error": "[cudaErrorInsufficientDriver] in expression f()"}}`, causes: []string{"driver-mismatch"}, untested: true},
		{name: "bad data", log: nvbandwidthLog + "Invalid value when checking the pattern at 0x1\n", causes: []string{"wrong-values"}},
		{name: "waived", log: nvbandwidthHost + "Waived: \n" + nvbandwidthNote, problem: "1 tests were waived"},
		{name: "named tests need no NOTE", log: nvbandwidthHost + nvbandwidthPeers, want: running(bothTests)},
		{name: "a named test missing", log: nvbandwidthHost + nvbandwidthNote, want: running(bothTests), problem: "without a result: device_to_device_memcpy_read_ce"},
		{name: "a prefix that matched nothing", log: nvbandwidthLog, want: running("nvbandwidth -p multinode"), problem: "without a result: multinode"},
		{name: "a saved log of 0.7", log: swap(nvbandwidthHost, "v0.8", "v0.7"), note: "no closing NOTE"},
		{name: "JSON", log: nvbandwidthJSON, want: Want{GPUsPerNode: 2}, metrics: slowest},
		{name: "JSON with stacked matrices", log: swap(nvbandwidthJSON, `[["N/A"`, `[["N/A", "700"], ["700", "N/A"], ["N/A"`), metrics: slowest},
		{name: "JSON with an errored test", log: swap(nvbandwidthJSON, "Passed", "Error"), problem: `status "Error"`},
		{name: "JSON with only a waived test", log: swap(nvbandwidthJSON, "Passed", "Waived"), problem: "no bandwidth was measured"},
		{name: "JSON with an error", log: swap(nvbandwidthJSON, `"testcases"`, `"error": "no IMEX", "testcases"`), problem: "no IMEX"},
	}
}

func TestNVBandwidth(t *testing.T) { runCases(t, "nvbandwidth", nvbandwidthCases()) }

func TestNVBandwidthCut(t *testing.T) {
	assertNoCutPasses(t, "nvbandwidth", Want{}, nvbandwidthLog, "NOTE: T")
	assertNoCutPasses(t, "nvbandwidth", running(bothTests), nvbandwidthLog, "1409.25")
	assertNoCutPasses(t, "nvbandwidth", Want{}, nvbandwidthJSON, "}")
}

func FuzzNVBandwidth(f *testing.F) { fuzzParser(f, "nvbandwidth", nvbandwidthCases()) }
