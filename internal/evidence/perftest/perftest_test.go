package perftest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	rule = "---------------------------------------------------------------------------------------\n"
	top  = rule + "                    RDMA_Write BW Test\n Dual-port       : OFF\t\tDevice         : mlx5_2\n" + rule
	row  = " 8388608    5000             391.20             382.41 \t\t   0.005698\n"

	header    = " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
	bandwidth = top + header + " 2          5000           0.091000            0.090000            5.625000\n" + row + rule
	latency   = rule + "                    RDMA_Write Latency Test\n" + rule +
		" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec]\n" +
		" 2       1000          2.61           9.02         2.74     \t       2.81        \t0.11   \t\t3.05    \t\t9.02\n" +
		" 4096    1000          3.61           9.52         3.74     \t       3.81        \t0.11   \t\t4.05    \t\t9.52\n" + rule
)

func driven(r Report) string {
	var log strings.Builder
	// A partner's slowness and errors are quoted, and are not this node's.
	log.WriteString(OpeningLine + "\n" + parsertest.Swap(bandwidth, "382.41", "100.00") + " Completion with error at client\n")
	r.Print(&log)
	return log.String()
}

var sound = Report{NICs: []NIC{{ID: "mlx5_0/1", Gbps: 776, LineGbps: 800}, {ID: "mlx5_1/1", Gbps: 760, LineGbps: 800}}}

func gbps(value float64) map[string]float64 { return map[string]float64{MetricGbps: value} }

var cases = []parsertest.Case{
	{Name: "the average at the largest size", Log: bandwidth, Metrics: map[string]float64{MetricGbps: 382.41, "messageBytes": 8 << 20}, Absent: []string{MetricPercent}},
	{Name: "MB is MiB", Log: strings.ReplaceAll(parsertest.Swap(bandwidth, "382.41", "45000.00"), "Gb/sec", "MB/sec"), Metrics: gbps(377.49)},
	{Name: "MiB", Log: strings.ReplaceAll(parsertest.Swap(bandwidth, "382.41", "45000.00"), "Gb/sec", "MiB/sec"), Metrics: gbps(377.49)},
	{Name: "both directions", Log: parsertest.Swap(bandwidth, "BW Test", "Bidirectional BW Test", "382.41", "740.00"), Metrics: gbps(370), Note: "half"},
	{Name: "the worse of two tests", Log: parsertest.Swap(bandwidth, "382.41", "190.00") + bandwidth, Metrics: gbps(190)},
	{Name: "both ends interleaved", Log: top + top + header + header + row + rule + row + rule, Metrics: gbps(382.41)},
	{Name: "latency", Log: latency, Metrics: map[string]float64{"avgLatencyUsec": 2.81, "p99LatencyUsec": 3.05, "messageBytes": 2}, Absent: []string{MetricGbps}},
	{Name: "latency for a duration", Log: " #bytes        #iterations       t_avg[usec]    tps average\n 2     90210     2.77     180420.50\n" + rule, Metrics: map[string]float64{"avgLatencyUsec": 2.77}},
	{Name: "no traffic", Log: parsertest.Swap(bandwidth, "382.41", "0.00"), Problem: "is 0"},
	{Name: "not a number", Log: parsertest.Swap(bandwidth, "382.41", "-nan"), Problem: "could not be read"},
	{Name: "a second test cut short", Log: bandwidth + top, Problem: "cut short"},
	{Name: "retries exceeded", Log: top + header + " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\n Failed to complete run_iter_bw function successfully\n", Causes: []string{"network-error"}},
	{Name: "a port that is down", Log: " Port number 1 state is Down\n Couldn't set the link layer\n Couldn't get context for the device\n", Causes: []string{"port-down"}},
	{Name: "no server", Log: "Couldn't connect to 10.0.0.2:18515\n Unable to init the socket connection\n", Causes: []string{"not-started"}, Untested: true},
	{Name: "no device", Log: " IB device mlx5_9 not found\n", Causes: []string{"nic-unavailable"}, Untested: true},
	{Name: "no CUDA", Log: " Unsupported memory type\n Parser function exited with Error\n", Problem: Image, Untested: true},
	{Name: "no memlock", Log: "Couldn't create CQ\n Couldn't create IB resources\n", Problem: "memlock", Untested: true},
	{Name: "no peermem", Log: "Couldn't allocate MR\nfailed to create mr\n Couldn't create IB resources\n", Problem: "peermem", Untested: true},
	{Name: "no program", Log: "sh: 1: ib_write_bw: not found\n", Causes: []string{"not-started"}, Untested: true},
	{Name: "the check", Log: driven(sound), Metrics: map[string]float64{MetricGbps: 760, MetricPercent: 95}},
	{Name: "the check's cause", Log: driven(Report{Causes: cause.List{cause.New(cause.NICSlow, "slow").On("n2").At(cause.Part{Kind: cause.NIC, ID: "mlx5_1/1"})}}), Causes: []string{"nic-slow n2 nic mlx5_1/1"}},
	{Name: "the check with no NIC", Log: driven(Report{}), Problem: "no NIC"},
	{Name: "one of two pods cut short", Log: OpeningLine + "\n" + driven(sound), Problem: "cut short"},
}

func TestLogs(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, bandwidth, "1 2 %s")
	parsertest.Contract(t, Format, driven(sound), causeLine+`{"code":"nic-slow","detail":"%s"}`)
}

func TestNoCutPasses(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, bandwidth, row+rule[:10])
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, driven(sound), evidence.ClosingLine)
}

func TestTheLogsOfSeveralPodsKeepTheWorst(t *testing.T) {
	of := func(speed float64) string {
		return driven(Report{NICs: []NIC{{ID: "mlx5_0/1", Gbps: speed, LineGbps: 800}}})
	}
	e := parsertest.Judge(t, Format, evidence.Want{}, of(730)+of(776))
	assert.Empty(t, e.Causes)
	assert.InDelta(t, 730, e.Parts[0].Value, 0)
}

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, Format, cases) }
