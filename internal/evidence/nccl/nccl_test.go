package nccl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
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

func ncclCases() []parsertest.Case {
	gang, rdma := evidence.Want{Nodes: 2, GPUsPerNode: 2}, evidence.Want{RDMA: true}
	bus := func(gbps float64) map[string]float64 { return map[string]float64{"busBandwidthGBps": gbps} }
	table := func(header, row string) string { return ncclRanks + "# " + header + "\n" + row + "\n" + ncclFooter }
	info := func(message string) string { return "tray-a:11:40 [0] NCCL INFO " + message + "\n" }
	old := table("size count type redop time algbw busbw error time algbw busbw error", "4194304 1048576 float sum 22.0 190.0 285.0 5e-07 21.0 199.0 298.5 2e-07")
	wide := table("size count type redop root"+strings.Repeat(" time algbw busbw #wrong i_min i_max i_p99 i_cv%", 2)+" timestamp",
		"4194304 1048576 float sum -1 22.0 190.0 285.0 0 1 2 3 4 21.0 199.0 298.5 0 5 6 7 8 2026-01-02 03:04:05")
	pair := strings.Split(ncclRanks, "#  Rank  2")[0] + ncclHeader + ncclRows + ncclFooter
	alone := parsertest.Swap(pair, "#  Rank  1", "#")
	tooFew := "Invalid number of GPUs: 4 requested but only 3 were found.\n .. tray-b pid 14: Test failure common.cu:1\n"
	route := func(host, via string) string {
		return host + ":11:40 [0] NCCL INFO Channel 00/0 : 1[1] -> 2[0] [send] via " + via + "\n"
	}
	return []parsertest.Case{
		{Name: "the largest size, not the best", Log: ncclLog, Want: gang,
			Metrics: map[string]float64{"busBandwidthGBps": 285, "algBandwidthGBps": 190, "messageBytes": 4194304, "ranks": 4}},
		{Name: "worst cycle", Log: parsertest.Swap(ncclLog, ncclRows, ncclRows+parsertest.Swap(ncclRows, "285.00", "99.00")+ncclRows), Metrics: bus(99)},
		{Name: "worst run", Log: parsertest.Swap(ncclLog, "285.00", "99.00") + ncclLog, Metrics: bus(99)},
		{Name: "time with an exponent", Log: parsertest.Swap(ncclLog, "22.08", "1.2e+07"), Metrics: bus(285)},
		{Name: "before 2.13", Log: old, Metrics: bus(285)},
		{Name: "before 2.13, no redop in rows", Log: parsertest.Swap(old, " sum ", " "), Metrics: bus(285)},
		{Name: "before 2.13, large deviation", Log: parsertest.Swap(old, "2e-07", "3e+00"), Problem: "(error 3e+00)"},
		{Name: "extra columns and a timestamp", Log: wide, Metrics: bus(285)},
		{Name: "extra columns, wrong in place", Log: parsertest.Swap(wide, "298.5 0", "298.5 9"), Problem: "(#wrong 9)"},
		{Name: "in place unchecked", Log: parsertest.Swap(ncclLog, "298.50  0", "298.50  N/A"), Metrics: bus(285)},
		{Name: "unchecked", Log: parsertest.Swap(old, "5e-07", "N/A", "2e-07", "N/A"), Note: "not checked"},
		{Name: "INFO inside a row", Log: parsertest.Swap(ncclLog, "-1  22.08", "-1"+info("Connected")+"  22.08"), Metrics: bus(285)},
		{Name: "INFO from a host that starts with a digit", Metrics: bus(285),
			Log: parsertest.Swap(ncclLog, "285.00  0", "285.00  0[1,2]<stdout>:7-tray:11:40 [0] NCCL INFO Connected\n")},
		{Name: "WARN inside a row", Log: parsertest.Swap(ncclLog, "285.00  0", "285.00  0\n[2026-01-02 03:04:05] tray-a:1:1 [0] ib.cc:9 NCCL WARN slow port\n"),
			Metrics: bus(285), Note: "slow port"},
		{Name: "wrong at a middle size under an OK footer", Log: parsertest.Swap(ncclLog, "300.00  0", "300.00  1.67772e+07"),
			Problem: "wrong values in 1 of 3 rows, first at 2097152 bytes (#wrong 1.67772e+07)"},
		{Name: "failed footer", Log: parsertest.Swap(ncclLog, "0 OK", "2 FAILED"), Problem: "out of bounds values: 2 FAILED", Causes: []string{"wrong-values"}},
		{Name: "below the tool's own floor", Log: parsertest.Swap(ncclLog, "247.75", "247.75 FAILED"), Problem: "NCCL_TESTS_MIN_BW"},
		{Name: "no footer", Log: ncclRanks + ncclHeader + ncclRows, Problem: "footer is missing"},
		{Name: "an unfinished run before a good one", Log: ncclRanks + ncclLog, Problem: "footer is missing"},
		{Name: "an unstarted run after a good one", Log: ncclLog + "# Collective test starting: alltoall_perf\n", Problem: "no table"},
		{Name: "no table", Log: ncclRanks + ncclFooter, Problem: "no table", Absent: []string{"busBandwidthGBps"}},
		{Name: "half a row", Log: parsertest.Swap(ncclLog, "  10.40  201.00  301.50  0", ""), Problem: "a row is incomplete"},
		{Name: "infinite bandwidth", Log: parsertest.Swap(ncclLog, "285.00", "inf"), Problem: "unreadable"},
		{Name: "zero bandwidth", Log: parsertest.Swap(ncclLog, "285.00", "0.00"), Problem: "bus bandwidth is 0"},
		{Name: "short table", Log: parsertest.Swap(ncclLog, ncclLastRow, ""), Problem: "stops at 2097152 bytes, expected 4194304"},
		{Name: "a limit between steps", Log: parsertest.Swap(ncclLog, "maxBytes 4194304", "maxBytes 8000000")},
		{Name: "a size rounded down to the ranks", Log: parsertest.Swap(ncclLog, "  4194304  ", "  4194256  ")},
		{Name: "reduced size", Log: parsertest.Swap(ncclLog, "#\n#  size", "# Reducing maxBytes to 4194304 due to memory limitation\n#  size"), Problem: "Reducing maxBytes"},
		{Name: "missing rank", Log: parsertest.Swap(ncclLog, ncclLastRank, ""), Want: gang, Problem: "3 ranks took part, expected 4"},
		{Name: "a rank listed twice", Log: parsertest.Swap(ncclLog, "Rank  2", "Rank  1"), Want: gang, Problem: "3 ranks took part"},
		{Name: "all ranks on one host", Log: strings.ReplaceAll(ncclLog, "7-tray", "tray-a"), Want: gang, Problem: "on 1 hosts, expected 2"},
		{Name: "single rank", Log: alone, Problem: "only 1 rank"},
		{Name: "without MPI, interleaved", Log: parsertest.Swap(ncclLog, "Rank  2", "Rank  0", "Rank  3", "Rank  1"), Want: gang, Causes: []string{"mpi-failed"}, Untested: true},
		{Name: "without MPI, one after another", Log: alone + parsertest.Swap(alone, " 11 on", " 12 on"), Causes: []string{"mpi-failed"}, Untested: true},
		{Name: "without MPI, a process a node", Log: pair + strings.ReplaceAll(pair, "tray-a", "tray-b"), Want: gang, Causes: []string{"mpi-failed"}, Untested: true},
		{Name: "without MPI, and wrong values", Log: alone + parsertest.Swap(alone, " 11 on", " 12 on", "0 OK", "1 FAILED"), Causes: []string{"wrong-values", "mpi-failed"}},
		{Name: "two whole runs", Log: ncclLog + parsertest.Swap(ncclLog, " 11 on", " 31 on"), Want: gang},
		{Name: "only the table", Log: ncclHeader + ncclRows + ncclFooter, Causes: []string{"evidence-missing"}, Metrics: bus(285)},
		{Name: "only the rows", Log: ncclRows, Causes: []string{"evidence-missing"}, Metrics: bus(285)},
		{Name: "too few GPUs", Log: ncclRanks + tooFew, Problem: "tray-b has 3 GPUs of 4", Causes: []string{"gpu-missing tray-b"}},
		{Name: "too few GPUs, and a victim's trace between", Causes: []string{"gpu-missing tray-b"},
			Log: ncclRanks + parsertest.Swap(tooFew, " .. ", "tray-a: Test NCCL failure x\n .. tray-a pid 9: Test failure y\n .. ")},
		{Name: "more ranks than the check has GPUs", Log: ncclRanks + tooFew, Want: evidence.Want{GPUsPerNode: 3}, Causes: []string{"not-started"}, Untested: true},
		{Name: "crash", Log: ncclRanks + "tray-a: Test NCCL failure common.cu:401 'remote process exited'\n", Problem: "Test NCCL failure common.cu:401", Causes: []string{"tool-failed", "evidence-missing"}},
		{Name: "CUDA failure at start", Log: "tray-a: Test CUDA failure common.cu:9 'no device'\nsh: x: command not found\n", Problem: "no device"},
		{Name: "no slots", Log: "There are not enough slots available in the system\n", Problem: "too few slots", Untested: true},
		{Name: "InfiniBand", Log: info("Using network IB") + ncclLog, Want: rdma, Facts: map[string]string{"network": "IB"}},
		{Name: "the version under NCCL_DEBUG=INFO", Log: info("NCCL version 2.28.9+cuda13.0") + ncclLog, Facts: map[string]string{"ncclVersion": "2.28.9+cuda13.0"}},
		{Name: "one rank on sockets", Log: info("Using network Socket") + info("Using network IB") + ncclLog, Want: rdma, Problem: "used sockets"},
		{Name: "a channel on sockets", Log: info("Using network IB") + info("Channel 00/0 : 1[1] -> 2[0] [send] via NET/Socket/0") + ncclLog, Want: rdma, Problem: "used sockets"},
		{Name: "libfabric on TCP", Log: info("NET/OFI Selected Provider is tcp") + info("Using network Libfabric") + ncclLog, Want: rdma, Problem: "used sockets"},
		{Name: "network unknown", Log: ncclLog, Want: rdma, Problem: "never said"},
		{Name: "one host on sockets", Log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-b", "NET/Socket/0") + ncclLog, Want: rdma, Causes: []string{"rdma-unused tray-b"}},
		{Name: "GPUDirect in each form", Want: rdma,
			Log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-a", "NET/IBext_v8/2(3)/GDRDMA(PCI)/Shared") + route("tray-a", "P2P/CUMEM") + ncclLog},
		{Name: "no GPUDirect anywhere", Log: route("tray-a", "NET/IB/0") + route("tray-b", "NET/IB/1(2)/Shared") + ncclLog, Want: rdma, Causes: []string{"gpudirect-unused"}},
		{Name: "no GPUDirect on one route of one host", Want: rdma, Causes: []string{"gpudirect-unused tray-b"},
			Log: route("tray-a", "NET/IB/0/GDRDMA") + route("tray-b", "NET/IB/1") + route("tray-b", "NET/IB/0/GDRDMA") + ncclLog},
		{Name: "a site without GPUDirect", Log: route("tray-a", "NET/IB/0") + ncclLog, Want: evidence.Want{RDMA: true, ViaHostMemory: true}},
		{Name: "NVLink in the rack", Log: info("Using network IB") + route("tray-a", "P2P/MNNVL") + ncclLog, Want: evidence.Want{OneNVLinkDomain: true}},
		{Name: "the network in the rack", Log: route("tray-a", "NET/IB/0/GDRDMA") + ncclLog, Want: evidence.Want{OneNVLinkDomain: true}, Causes: []string{"nvlink-unused"}},
		{Name: "sockets allowed", Log: info("Using network Socket") + ncclLog},
	}
}

func TestNCCL(t *testing.T) { parsertest.RunCases(t, Format, ncclCases()) }

func TestNCCLCurve(t *testing.T) {
	assert.Equal(t, []evidence.Point{{Bytes: 1048576, GBps: 150}, {Bytes: 2097152, GBps: 300}, {Bytes: 4194304, GBps: 285}}, parsertest.Judge(t, Format, evidence.Want{}, ncclLog).Curve)

	var rows strings.Builder
	for size := 1 << 20; size <= 4<<20; size += 1 << 10 {
		fmt.Fprintf(&rows, "%d 1 float sum -1 1 2 3 0 1 2 3 0\n", size)
	}
	e := parsertest.Judge(t, Format, evidence.Want{}, parsertest.Swap(ncclLog, "2(factor)", "1024(bytes)", ncclRows, rows.String()))
	assert.Empty(t, e.Causes)
	assert.Len(t, e.Curve, 3)
}

func TestNCCLCut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, ncclLog, "concluded: all_reduce_perf")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, ncclRanks+ncclHeader+ncclRows+ncclFooter, "#")
}

func FuzzNCCL(f *testing.F) { parsertest.Fuzz(f, Format, ncclCases()) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, ncclLog, "n0: Test NCCL failure %[1]s\rn0:1:1 [0] NCCL WARN %[1]s")
}
