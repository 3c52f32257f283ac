package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// chatter is longer than the end of a log that a report would show.
var chatter = strings.Repeat("tray:7:7 [0] NCCL INFO comm 0x5f rank 0 nranks 2 - Destroy COMPLETE\n", 150)

// quotedLog is a tool's log. In want, a line that begins with > is cited, one that begins with a space is shown, and one that begins with - is not.
type quotedLog struct {
	parser, rule, log string
	want              []string
}

const ncclLog = `# nThread 1 nGpus 1 minBytes 1024 maxBytes 16384 step: 2(factor)
#  Rank  0 Group  0 Pid 7 on tray device  0 [0008:06:00] NVIDIA GB300
#  Rank  1 Group  0 Pid 8 on tray device  1 [0009:06:00] NVIDIA GB300
#                                        out-of-place                 in-place
#  size  count   type redop root   time algbw busbw #wrong   time algbw busbw #wrong
#   (B) (elements)                 (us) (GB/s) (GB/s)        (us) (GB/s) (GB/s)
   1024    256  float   sum   -1   20.1  0.05  0.05      0   20.2  0.05  0.05      0
   2048    512  float   sum   -1   20.1  0.10  0.10      0   20.2  0.10  0.10      0
   4096   1024  float   sum   -1   20.1  0.20  0.20  WRONG   20.2  0.20  0.20      0
   8192   2048  float   sum   -1   20.1  0.41  0.41      0   20.2  0.41  0.41      0
  16384   4096  float   sum   -1   20.1  0.82  0.82      0   20.2  0.82  0.82      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0.3
#
`

func trainingStep(n int, ms, loss string) string {
	return fmt.Sprintf(" iteration %d/ 9 | elapsed time per iteration (ms): %s | lm loss: %s | number of nan iterations: 0 |\n", n, ms, loss)
}

func burnOf(gpu int, hash string, tflops int) string {
	return strings.ReplaceAll(fmt.Sprintf(`@ of 3 runs for 8 s: GB300, size 8
@ first result: hash %s, 0 values not finite
@ at 2.0 s: 900 TFLOPS, 0 of 2 results wrong
@ at 8.0 s: %d TFLOPS, 0 of 8 results wrong
@ is done after 2 windows
`, strings.Repeat(hash, 16), tflops), "@", fmt.Sprint("gpu-burn: GPU ", gpu))
}

var quotedLogs = []quotedLog{
	{"nccl", "", strings.Replace(ncclLog, "WRONG", "96", 1), []string{" out-of-place", " #wrong", " (GB/s)", ">4096   1024", "-16384   4096"}},
	{"nccl", "busBandwidthGBps >= 800", strings.Replace(ncclLog, "WRONG", "0", 1), []string{" busbw", ">16384   4096", "-2048    512"}},
	{"nccl", "", "tray:7:9 [1] misc.cc:4 NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n", []string{">uncorrectable ECC"}},
	{"dcgm", "", `{"DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [{"name": "pcie", "results": [{"entity_id": 0, "status": "Pass"}]},
{"name": "memory", "results": [{"entity_id": 2, "status": "Fail", "warnings": [{"error_id": 4, "warning": "2 bad pages"}]}]}]}]}}
`, []string{` "name": "memory"`, ` "entity_id": 2`, `>"status": "Fail"`, ">2 bad pages", "-pcie"}},
	{"gpu-burn", "", burnOf(0, "a", 1900) + burnOf(1, "b", 1900) + burnOf(2, "a", 1900), []string{" GPU 0 first result", ">GPU 1 first result"}},
	{"gpu-burn", "", burnOf(0, "a", 1900) + burnOf(1, "a", 1900) + burnOf(2, "a", 1500), []string{" GPU 0 at 8.0", ">GPU 2 at 8.0"}},
	{"fio", "", `SEATRIAL_DISK nvme1 S1 model=X
{"fio version": "fio-3.38", "jobs": [{"jobname": "write", "error": 0, "write": {"io_bytes": 9, "bw_bytes": 9, "iops": 1}},
{"jobname": "read", "error": 5}]}
`, []string{" nvme1", ` "jobname": "read"`, `>"error": 5`, `-"error": 0`}},
	{"fio", "diskWriteMBps > 900", `{"fio version": "fio-3.38", "jobs": [{"jobname": "both", "error": 0,
"read": {"io_bytes": 9, "bw_bytes": 7000000, "iops": 1}, "write": {"io_bytes": 9, "bw_bytes": 3000000, "iops": 1}}]}
`, []string{` "write"`, ">3000000", "-7000000"}},
	{"nvidia-smi", "", `index, name, ecc.errors.uncorrected.volatile.total
0, NVIDIA GB300, 0
1, NVIDIA GB300, 0
2, NVIDIA GB300, 3
GPU 0: NVIDIA GB300 (UUID: GPU-a)
	 Link 0: 53.125 GB/s
	 Link 1: 53.125 GB/s
	 Link 2: <inactive>
SEATRIAL_PORT mlx5_0/1 | InfiniBand | 1: DOWN | 10 Gb/sec |
SEATRIAL_DONE
`, []string{" index, name", ">2, NVIDIA GB300, 3", "-0, NVIDIA GB300, 0", " GPU 0: ", ">Link 2", "-Link 0", ">mlx5_0/1"}},
	{"gpu-state", "", `<nvidia_smi_log>
<gpu id="00000008:06:00.0">
<uuid>GPU-a</uuid>
<serial>17</serial>
<remapped_rows>
<remapped_row_failure>Yes</remapped_row_failure>
</remapped_rows>
</gpu>
</nvidia_smi_log>
`, []string{" <gpu id", ">remapped_row_failure", "-<uuid>"}},
	{"kernel", "", `[ 9.000001] NVRM: GPU at PCI:0008:06:00: GPU-00000000-0000-4000-8000-000000000000
[ 9.000002] NVRM: Xid (PCI:0008:06:00): 48, pid=7, name=burn, a double bit error
[ 9.000003] NVRM: Xid (PCI:0008:06:00): 45, pid=7, name=burn, Ch 00000001
`, []string{" GPU at PCI", ">: 48,", "-: 45,"}},
	{"megatron", "", trainingStep(1, "90.0", "7.1") + trainingStep(2, "90.0", "7.0") + trainingStep(3, "90.0", "nan") + trainingStep(9, "90.0", "nan"), []string{" iteration 2/", ">iteration 3/", "-iteration 1/", "-iteration 9/"}},
	{"metrics", "latency < 5", "SEATRIAL_METRIC latency=7\nSEATRIAL_METRIC rate=2\nSEATRIAL_DONE\n", []string{">latency=7", "-rate=2"}},
	{"mlxlink", "", `SEATRIAL_LINK mlx5_1 0000:03:00.0
{"status": {"code": 0}, "result": {"output": {"Operational Info": {"State": "Active"}, "Troubleshooting Info": {"Status Opcode": "0"},
"Module Info": {"Rx Power Current [dBm]": "-12.1,1.2 [-9..6]", "Tx Power Current [dBm]": "1,1 [-9..6]", "Cable Type": "Optical", "Rx LOS [per lane]": {"values": ["1", "0"]}}}}}
SEATRIAL_DONE
`, []string{" mlx5_1", ">-12.1,1.2", " Rx LOS", `>"1",`, "-Tx Power"}},
	{"nvbandwidth", "minDeviceToDeviceGBps > 700", `nvbandwidth Version: v0.8
Running host_to_device_memcpy_ce.
memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)
          0         1         2
0    200.00    200.00    200.00
SUM host_to_device_memcpy_ce 600.00
Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
          0         1         2
0       N/A    790.00    790.00
1    790.00       N/A    790.00
2    410.00    790.00       N/A
SUM device_to_device_memcpy_read_ce 4360.00
NOTE: done
`, []string{" Running device_to_device", " GPU(row)", " 0         1         2", ">410.00", "-200.00"}},
	{"perftest", "minGbps > 380", ` #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]
 1024    5000         40.00            39.00               4.7
 2048    5000         80.00            79.00               4.7
 65536   5000         191.00           190.00              0.3
------------------------------
`, []string{" #bytes", ">65536", "-1024"}},
	{"probe", "", "SEATRIAL_ITEM passed a is ready\nSEATRIAL_ITEM failed b is not\nSEATRIAL_END 2 in all\n", []string{">b is not", "-a is ready"}},
	{"stream", "", "SEATRIAL_TRIAD socket=0 sockets=2 threads=72 GBps=340.000 wrong=0\nSEATRIAL_TRIAD socket=1 sockets=2 threads=72 GBps=340.000 wrong=8\nSEATRIAL_DONE\n", []string{" socket=0", ">socket=1"}},
}

// leadExcerpts offers logs of the first rack's rack check, by their sources.
func leadExcerpts(run *results.Run, logs map[string]string) (all []string) {
	r := report.Of(run)
	excerpts := report.NewExcerpts(r)
	for source, log := range logs {
		excerpts.Offer(store.Log{AttemptID: run.Attempts[1].AttemptID, Source: source, Text: []byte(log)})
	}
	leads, _ := r.Leads()
	for _, lead := range leads {
		var written string
		for _, excerpt := range excerpts.OfLead(lead) {
			written += excerpt.Text()
		}
		all = append(all, written)
	}
	return all
}

func assertQuotes(t *testing.T, excerpt string, want ...string) {
	t.Helper()
	for _, each := range want {
		mark := "-"
		for line := range strings.Lines(excerpt) {
			if strings.Contains(line[1:], each[1:]) {
				mark = line[:1]
			}
		}
		assert.Equal(t, each[:1], mark, "%q in:\n%s", each[1:], excerpt)
	}
}

func TestAnExcerptHasTheLinesThatTheCauseRestsOn(t *testing.T) {
	for _, parser := range formats.Names() {
		assert.True(t, slices.ContainsFunc(quotedLogs, func(c quotedLog) bool { return c.parser == parser }), "no log of %s", parser)
	}
	for _, c := range quotedLogs {
		t.Run(c.parser, func(t *testing.T) {
			format, _ := formats.Describe(c.parser)
			log := chatter + c.log + chatter
			shown, err := evidence.Read(format.New(evidence.Want{}), strings.NewReader(log))
			require.NoError(t, err)
			run := sample.Green(1, 1, 1)
			gang, rules := sample.RackGang(run, 1), []*expect.Rule(nil)
			if gang.Metrics = shown.Metrics; c.rule != "" {
				rule, err := expect.Compile(c.rule, format)
				require.NoError(t, err)
				gang.Limits, rules = []string{c.rule}, append(rules, rule)
			}
			gang.Judge(expect.Judge(shown, rules, 1).On(gang.Nodes[0])...)
			excerpts := leadExcerpts(run, map[string]string{gang.Nodes[0]: log})
			require.Len(t, excerpts, 1)
			assertQuotes(t, excerpts[0], c.want...)
		})
	}
}

func TestEachBadTrayShowsWhatItsOwnWitnessSaw(t *testing.T) {
	run := sample.Green(1, 6, 1)
	gang := sample.RackGang(run, 1)
	link, memory := gang.Nodes[3], gang.Nodes[4]
	gang.Judge(
		cause.New(cause.NVLinkErrors, "it fell").On(link).At(cause.Part{Kind: cause.NVLink, ID: "2/11"}),
		cause.New(cause.GPUMemoryErrors, "ECC").On(memory).At(cause.Part{Kind: cause.GPU, ID: "1"}),
	)
	const lost = "kernel: [ 9.1] NVRM: Xid (PCI:0008:06:00): 145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 03 (0x00000001 0x00000004)\n"
	logs := map[string]string{}
	for _, node := range gang.Nodes {
		logs[node], logs[node+witness.LogSuffix] = chatter, lost
	}
	logs[link+witness.LogSuffix] = "before: GPU 2 link 1: recoveries 4\nbefore: GPU 2 link 11: recoveries 5\n" +
		"kernel: [ 9.0] NVRM: Xid (PCI:0018:06:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 11 (0x00200000 0x00000000)\n" + strings.Repeat(lost, 150) +
		"after: GPU 2 link 1: recoveries 4\nafter: GPU 2 link 11: recoveries 8\n"
	reading := "@GPU 1: GB300\n@GPU 1: recovery action None\n@GPU 1: ECC uncorrected #\n@GPU 1: 61 C\n"
	logs[memory+witness.LogSuffix] = strings.NewReplacer("@", witness.BeforeLine, "#", "0").Replace(reading) + strings.NewReplacer("@", witness.AfterLine, "#", "2").Replace(reading)

	excerpts := leadExcerpts(run, logs)
	require.Len(t, excerpts, 2)
	assertQuotes(t, excerpts[0], ">: 149,", " recoveries 5", ">recoveries 8", "-: 145,", "-recoveries 4", "-ECC", "-NCCL")
	assertQuotes(t, excerpts[1], " uncorrected 0", ">uncorrected 2", "-61 C", "-: 149,")
}

func TestTheLineIsFoundOnWhicheverNodePrintedIt(t *testing.T) {
	run := sample.Green(1, 6, 1)
	gang := sample.RackGang(run, 1)
	gang.Judge(cause.New(cause.NotFinite, "the loss is nan"))
	logs := map[string]string{}
	for _, node := range gang.Nodes {
		logs[node] = chatter
	}
	logs[gang.Nodes[5]] = trainingStep(3, "90.0", "nan")
	assertQuotes(t, leadExcerpts(run, logs)[0], ">iteration 3/", "-NCCL")
}

func TestAfterACrashTheExcerptHasTheEndToo(t *testing.T) {
	run := sample.Green(1, 1, 1)
	gang := sample.RackGang(run, 1)
	gang.Judge(cause.New(cause.Crashed, "it exited with 1"))
	assertQuotes(t, leadExcerpts(run, map[string]string{gang.Nodes[0]: "CUDA error: out of order\n" + chatter + "goodbye\n"})[0], ">CUDA error", " lines not shown", " goodbye")

	plain := leadExcerpts(run, map[string]string{gang.Nodes[0]: "hello\n" + chatter + "goodbye\n"})[0]
	assert.Regexp(t, `(?s)^\[\d+ earlier lines; .seatrial report --logs.*\ngoodbye\n$`, plain)
}

func TestATraysHealthyPartIsNotCitedForAnotherTraysFault(t *testing.T) {
	run := sample.Green(1, 2, 1)
	gang, logs := sample.RackGang(run, 1), map[string]string{}
	var causes cause.List
	for i, node := range gang.Nodes {
		causes = append(causes, cause.New(cause.SlowGPU, "it lags").On(node).At(cause.Part{Kind: cause.GPU, ID: fmt.Sprint(i)}))
		logs[node] = burnOf(i, "a", 1500) + burnOf(1-i, "a", 1900)
	}
	gang.Judge(causes...)
	excerpts := leadExcerpts(run, logs)
	require.Len(t, excerpts, 2)
	assertQuotes(t, excerpts[0], ">GPU 0 at 8.0 s: 1500", " GPU 1 at 8.0 s: 1900")
	assertQuotes(t, excerpts[1], ">GPU 1 at 8.0 s: 1500", " GPU 0 at 8.0 s: 1900")
}

func TestJSONWithQuotesInItsKeysIsQuoted(t *testing.T) {
	run := sample.Green(1, 1, 1)
	gang := sample.RackGang(run, 1)
	gang.Judge(cause.New(cause.Crashed, "it exited with 1"))
	const log = `{"up{job=\"a\"}": {"value": 1},
"up{job=\"b\"}": {"value": 0}, "more": false}
CUDA error: out of order
`
	assertQuotes(t, leadExcerpts(run, map[string]string{gang.Nodes[0]: log})[0], ">CUDA error")
}
