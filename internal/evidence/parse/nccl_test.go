package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	ncclRanks = `# nThread 1 nGpus 1 minBytes 1048576 maxBytes 4194304 step: 2(factor) warmup iters: 1 iters: 20 validation: 1
#
# Using devices
#  Rank  0 Group  0 Pid     11 on     tray-a device  0 [0008:06:00] NVIDIA GB300
#  Rank  1 Group  0 Pid     12 on     tray-a device  1 [0009:06:00] NVIDIA GB300
#  Rank  2 Group  0 Pid     11 on     7-tray device  0 [0008:06:00] NVIDIA GB300
` + ncclLastRank + "#\n"
	ncclLastRank = "#  Rank  3 Group  0 Pid     12 on     7-tray device  1 [0009:06:00] NVIDIA GB300\n"
	ncclHeader   = "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong\n"
	ncclRows     = `  1048576   262144  float  sum  -1  10.49  100.00  150.00  0  10.40  101.00  151.50  0
  2097152   524288  float  sum  -1  10.49  200.00  300.00  0  10.40  201.00  301.50  0
` + ncclLastRow
	ncclLastRow = "  4194304  1048576  float  sum  -1  22.08  190.00  285.00  0  21.00  199.00  298.50  0\n"
	ncclFooter  = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 247.75\n#\n"
	ncclLog     = "# Collective test starting: all_reduce_perf\n" + ncclRanks + ncclHeader + ncclRows + ncclFooter +
		"# Collective test concluded: all_reduce_perf\n"
)

func ncclCases() []logCase {
	gang, rdma := Want{Nodes: 2, GPUsPerNode: 2}, Want{RDMA: true}
	bus := func(gbps float64) map[string]float64 { return map[string]float64{"busBandwidthGBps": gbps} }
	table := func(header, row string) string { return ncclRanks + "# " + header + "\n" + row + "\n" + ncclFooter }
	info := func(message string) string { return "tray-a:11:40 [0] NCCL INFO " + message + "\n" }
	old := table("size count type redop time algbw busbw error time algbw busbw error", "4194304 1048576 float sum 22.0 190.0 285.0 5e-07 21.0 199.0 298.5 2e-07")
	wide := table("size count type redop root"+strings.Repeat(" time algbw busbw #wrong i_min i_max i_p99 i_cv%", 2)+" timestamp",
		"4194304 1048576 float sum -1 22.0 190.0 285.0 0 1 2 3 4 21.0 199.0 298.5 0 5 6 7 8 2026-01-02 03:04:05")
	pair := strings.Split(ncclRanks, "#  Rank  2")[0] + ncclHeader + ncclRows + ncclFooter
	alone := swap(pair, "#  Rank  1", "#")
	tooFew := "Invalid number of GPUs: 4 requested but only 3 were found.\n .. tray-b pid 14: Test failure common.cu:1\n"
	route := func(host, via string) string {
		return host + ":11:40 [0] NCCL INFO Channel 00/0 : 1[1] -> 2[0] [send] via " + via + "\n"
	}
	return []logCase{
		{name: "the largest size, not the best", log: ncclLog, want: gang,
			metrics: map[string]float64{"busBandwidthGBps": 285, "algBandwidthGBps": 190, "messageBytes": 4194304, "ranks": 4}},
		{name: "worst cycle", log: swap(ncclLog, ncclRows, ncclRows+swap(ncclRows, "285.00", "99.00")+ncclRows), metrics: bus(99)},
		{name: "worst run", log: swap(ncclLog, "285.00", "99.00") + ncclLog, metrics: bus(99)},
		{name: "time with an exponent", log: swap(ncclLog, "22.08", "1.2e+07"), metrics: bus(285)},
		{name: "before 2.13", log: old, metrics: bus(285)},
		{name: "before 2.13, no redop in rows", log: swap(old, " sum ", " "), metrics: bus(285)},
		{name: "before 2.13, large deviation", log: swap(old, "2e-07", "3e+00"), problem: "(error 3e+00)"},
		{name: "extra columns and a timestamp", log: wide, metrics: bus(285)},
		{name: "extra columns, wrong in place", log: swap(wide, "298.5 0", "298.5 9"), problem: "(#wrong 9)"},
		{name: "in place unchecked", log: swap(ncclLog, "298.50  0", "298.50  N/A"), metrics: bus(285)},
		{name: "unchecked", log: swap(old, "5e-07", "N/A", "2e-07", "N/A"), note: "not checked"},
		{name: "INFO inside a row", log: swap(ncclLog, "-1  22.08", "-1"+info("Connected")+"  22.08"), metrics: bus(285)},
		{name: "INFO from a host that starts with a digit", metrics: bus(285),
			log: swap(ncclLog, "285.00  0", "285.00  0[1,2]<stdout>:7-tray:11:40 [0] NCCL INFO Connected\n")},
		{name: "WARN inside a row", log: swap(ncclLog, "285.00  0", "285.00  0\n[2026-01-02 03:04:05] tray-a:1:1 [0] ib.cc:9 NCCL WARN slow port\n"),
			metrics: bus(285), note: "slow port"},
		{name: "wrong at a middle size under an OK footer", log: swap(ncclLog, "300.00  0", "300.00  1.67772e+07"),
			problem: "wrong values in 1 of 3 rows, first at 2097152 bytes (#wrong 1.67772e+07)"},
		{name: "failed footer", log: swap(ncclLog, "0 OK", "2 FAILED"), problem: "out of bounds values: 2 FAILED", causes: []string{"wrong-values"}},
		{name: "below the tool's own floor", log: swap(ncclLog, "247.75", "247.75 FAILED"), problem: "NCCL_TESTS_MIN_BW"},
		{name: "no footer", log: ncclRanks + ncclHeader + ncclRows, problem: "footer is missing"},
		{name: "an unfinished run before a good one", log: ncclRanks + ncclLog, problem: "footer is missing"},
		{name: "an unstarted run after a good one", log: ncclLog + "# Collective test starting: alltoall_perf\n", problem: "no table"},
		{name: "no table", log: ncclRanks + ncclFooter, problem: "no table", absent: []string{"busBandwidthGBps"}},
		{name: "half a row", log: swap(ncclLog, "  10.40  201.00  301.50  0", ""), problem: "a row is incomplete"},
		{name: "infinite bandwidth", log: swap(ncclLog, "285.00", "inf"), problem: "unreadable"},
		{name: "zero bandwidth", log: swap(ncclLog, "285.00", "0.00"), problem: "bus bandwidth is 0"},
		{name: "short table", log: swap(ncclLog, ncclLastRow, ""), problem: "stops at 2097152 bytes, expected 4194304"},
		{name: "a limit between steps", log: swap(ncclLog, "maxBytes 4194304", "maxBytes 8000000")},
		{name: "a size rounded down to the ranks", log: swap(ncclLog, "  4194304  ", "  4194256  ")},
		{name: "reduced size", log: swap(ncclLog, "#\n#  size", "# Reducing maxBytes to 4194304 due to memory limitation\n#  size"), problem: "Reducing maxBytes"},
		{name: "missing rank", log: swap(ncclLog, ncclLastRank, ""), want: gang, problem: "3 ranks took part, expected 4"},
		{name: "a rank listed twice", log: swap(ncclLog, "Rank  2", "Rank  1"), want: gang, problem: "3 ranks took part"},
		{name: "all ranks on one host", log: strings.ReplaceAll(ncclLog, "7-tray", "tray-a"), want: gang, problem: "on 1 hosts, expected 2"},
		{name: "single rank", log: alone, problem: "only 1 rank"},
		{name: "without MPI, interleaved", log: swap(ncclLog, "Rank  2", "Rank  0", "Rank  3", "Rank  1"), want: gang, causes: []string{"mpi-failed"}, untested: true},
		{name: "without MPI, one after another", log: alone + swap(alone, " 11 on", " 12 on"), causes: []string{"mpi-failed"}, untested: true},
		{name: "without MPI, a process a node", log: pair + strings.ReplaceAll(pair, "tray-a", "tray-b"), want: gang, causes: []string{"mpi-failed"}, untested: true},
		{name: "without MPI, and wrong values", log: alone + swap(alone, " 11 on", " 12 on", "0 OK", "1 FAILED"), causes: []string{"wrong-values", "mpi-failed"}},
		{name: "two whole runs", log: ncclLog + swap(ncclLog, " 11 on", " 31 on"), want: gang},
		{name: "only the table", log: ncclHeader + ncclRows + ncclFooter, causes: []string{"evidence-missing"}, metrics: bus(285)},
		{name: "only the rows", log: ncclRows, causes: []string{"evidence-missing"}, metrics: bus(285)},
		{name: "too few GPUs", log: ncclRanks + tooFew, problem: "tray-b has 3 GPUs of 4", causes: []string{"gpu-missing tray-b"}},
		{name: "too few GPUs, and a victim's trace between", causes: []string{"gpu-missing tray-b"},
			log: ncclRanks + swap(tooFew, " .. ", "tray-a: Test NCCL failure x\n .. tray-a pid 9: Test failure y\n .. ")},
		{name: "more ranks than the check has GPUs", log: ncclRanks + tooFew, want: Want{GPUsPerNode: 3}, causes: []string{"not-started"}, untested: true},
		{name: "crash", log: ncclRanks + "tray-a: Test NCCL failure common.cu:401 'remote process exited'\n", problem: "Test NCCL failure common.cu:401", causes: []string{"tool-failed", "evidence-missing"}},
		{name: "CUDA failure at start", log: "tray-a: Test CUDA failure common.cu:9 'no device'\nsh: x: command not found\n", problem: "no device"},
		{name: "no slots", log: "There are not enough slots available in the system\n", problem: "too few slots", untested: true},
		{name: "InfiniBand", log: info("Using network IB") + ncclLog, want: rdma, facts: map[string]string{"network": "IB"}},
		{name: "the version under NCCL_DEBUG=INFO", log: info("NCCL version 2.28.9+cuda13.0") + ncclLog, facts: map[string]string{"ncclVersion": "2.28.9+cuda13.0"}},
		{name: "one rank on sockets", log: info("Using network Socket") + info("Using network IB") + ncclLog, want: rdma, problem: "used sockets"},
		{name: "a channel on sockets", log: info("Using network IB") + info("Channel 00/0 : 1[1] -> 2[0] [send] via NET/Socket/0") + ncclLog, want: rdma, problem: "used sockets"},
		{name: "libfabric on TCP", log: info("NET/OFI Selected Provider is tcp") + info("Using network Libfabric") + ncclLog, want: rdma, problem: "used sockets"},
		{name: "network unknown", log: ncclLog, want: rdma, problem: "never said"},
		{name: "one host on sockets", log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-b", "NET/Socket/0") + ncclLog, want: rdma, causes: []string{"rdma-unused tray-b"}},
		{name: "GPUDirect in each form", want: rdma,
			log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-a", "NET/IBext_v8/2(3)/GDRDMA(PCI)/Shared") + route("tray-a", "P2P/CUMEM") + ncclLog},
		{name: "no GPUDirect anywhere", log: route("tray-a", "NET/IB/0") + route("tray-b", "NET/IB/1(2)/Shared") + ncclLog, want: rdma, causes: []string{"gpudirect-unused"}},
		{name: "no GPUDirect on one route of one host", want: rdma, causes: []string{"gpudirect-unused tray-b"},
			log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-b", "NET/IB/1") + route("tray-b", "NET/IB/0/GDRDMA") + ncclLog},
		{name: "a site without GPUDirect", log: route("tray-a", "NET/IB/0") + ncclLog, want: Want{RDMA: true, ViaHostMemory: true}},
		{name: "NVLink in the rack", log: info("Using network IB") + route("tray-a", "P2P/MNNVL") + ncclLog, want: Want{OneNVLinkDomain: true}},
		{name: "the network in the rack", log: route("tray-a", "NET/IB/0/GDRDMA") + ncclLog, want: Want{OneNVLinkDomain: true}, causes: []string{"nvlink-unused"}},
		{name: "sockets allowed", log: info("Using network Socket") + ncclLog},
	}
}

func TestNCCL(t *testing.T) { runCases(t, "nccl", ncclCases()) }

func TestNCCLCurve(t *testing.T) {
	assert.Equal(t, []Point{{1048576, 150}, {2097152, 300}, {4194304, 285}}, judge(t, "nccl", Want{}, ncclLog).Curve)

	var rows strings.Builder
	for size := 1 << 20; size <= 4<<20; size += 1 << 10 {
		fmt.Fprintf(&rows, "%d 1 float sum -1 1 2 3 0 1 2 3 0\n", size)
	}
	e := judge(t, "nccl", Want{}, swap(ncclLog, "2(factor)", "1024(bytes)", ncclRows, rows.String()))
	assert.Empty(t, e.Causes)
	assert.Len(t, e.Curve, 3)
}

func TestNCCLCut(t *testing.T) {
	assertNoCutPasses(t, "nccl", Want{}, ncclLog, "concluded: all_reduce_perf")
	assertNoCutPasses(t, "nccl", Want{}, ncclRanks+ncclHeader+ncclRows+ncclFooter, "#")
}

func FuzzNCCL(f *testing.F) { fuzzParser(f, "nccl", ncclCases()) }
