package fio

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

func jobOf(name string, group int, direction string, bytes, iops int) string {
	return fmt.Sprintf(`    {
      "jobname" : "%s",
      "groupid" : %d,
      "error" : 0,
      "%s" : {
        "io_bytes" : 8589934592,
        "bw_bytes" : %d,
        "iops" : %d.000000,
        "clat_ns" : {"percentile" : {"99.000000" : %d}}
      }
    }`, name, group, direction, bytes, iops, 500000*(group+1))
}

func reportOf(jobs ...string) string {
	return "{\n  \"fio version\" : \"fio-3.39\",\n  \"jobs\" : [\n" + strings.Join(jobs, ",\n") + "\n  ],\n  \"disk_util\" : [{\"name\" : \"md0\"}, {\"name\" : \"nvme1n1\"}]\n}\n"
}

var (
	swap    = parsertest.Swap
	healthy = reportOf(jobOf(VerifyJob, 0, "write", 9e9, 9000), jobOf("read", 1, "read", 6e9, 5722), jobOf("randread", 2, "read", 2e9, 488281),
		jobOf("write", 3, "write", 3e9, 2861), jobOf("randwrite", 4, "write", 1e9, 244140))
	broken = []string{"disk-fault disk md0"}
)

func failing(errno string) string { return swap(healthy, `"error" : 0`, `"error" : `+errno) }

var cases = []parsertest.Case{
	{Name: "healthy", Log: healthy, Metrics: map[string]float64{
		"diskReadMBps": 6000, "diskWriteMBps": 3000, "diskReadIOPS": 488281, "diskWriteIOPS": 244140, "diskReadP99Ms": 1.5, "diskWriteP99Ms": 2.5}},
	{Name: "warnings first", Log: "note: both iodepth >= 1 and synchronous I/O engine are selected\nfio: file hash not empty on exit\n" + healthy},
	{Name: "jobs at once", Log: reportOf(jobOf("a", 0, "read", 1e9, 10), jobOf("a", 0, "read", 2e9, 20)),
		Metrics: map[string]float64{"diskReadMBps": 3000, "diskReadIOPS": 30}, Absent: []string{"diskWriteMBps"}},
	{Name: "KiB and total latency", Log: swap(reportOf(jobOf("a", 0, "read", 1000, 10)), "bw_bytes", "bw", "clat_ns", "lat_ns"),
		Metrics: map[string]float64{"diskReadMBps": 1.024, "diskReadP99Ms": 0.5}},
	{Name: "the slower of two reports", Log: swap(healthy, "6000000000", "4000000000") + healthy, Metrics: map[string]float64{"diskReadMBps": 4000}},
	{Name: "an I/O error", Log: failing("5"), Causes: broken, Absent: []string{"diskReadMBps"}},
	{Name: "wrong data", Log: "crc32c: verify failed at file f offset 0, length 1048576\n" + failing("84"), Causes: broken},
	{Name: "an I/O error before any job", Log: "SEATRIAL_DISK md0 \ndisk: open /scratch/f: input/output error\n", Causes: broken},
	{Name: "full", Log: failing("28"), Untested: true, Problem: "full"},
	{Name: "no direct I/O", Log: failing("22"), Untested: true, Problem: "direct I/O"},
	{Name: "another error", Log: failing("4"), Causes: []string{"tool-failed"}},
	{Name: "no engine", Log: "fio: engine libaio not loadable\nfio: failed to load engine\n", Untested: true, Problem: "libaio"},
	{Name: "interrupted", Log: "fio: terminating on signal 15\n" + healthy, Problem: "signal 15"},
	{Name: "an idle job", Log: swap(healthy, "8589934592", "0"), Problem: "has no result"},
	{Name: "no error field", Log: swap(healthy, `"error" : 0,`, ""), Problem: "has no result"},
	{Name: "no job", Log: reportOf(), Problem: "no job"},
	{Name: "fio's text", Log: "fio-3.39\n  read: IOPS=85.1k, BW=333MiB/s\n", Problem: "--output-format=json"},
	{Name: "no program", Log: "sh: fio: not found\n", Untested: true, Causes: []string{"not-started"}},
}

func TestReports(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func TestSpeedsBelongToTheDisk(t *testing.T) {
	e := parsertest.Judge(t, Format, evidence.Want{}, Heading("nvme2n1", "S7X0", "ACME 7 Pro")+"\n"+healthy)
	assert.Len(t, e.Parts, 4)
	assert.Contains(t, e.Parts, evidence.PartValue{Metric: "diskWriteMBps", Part: cause.Part{Kind: cause.Disk, ID: "nvme2n1", Serial: "S7X0"}, Value: 3000, Model: "ACME 7 Pro"})
}

func TestNoCutPasses(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, healthy, "}")
}

func TestContract(t *testing.T) { parsertest.Contract(t, Format, healthy, "fio: %s: I/O error") }

func FuzzReports(f *testing.F) { parsertest.Fuzz(f, Format, cases) }
