package kernel

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	gpu      = "0009:06:00"
	uuid     = "GPU-0a1b2c3d-1111-2222-3333-444455556666"
	identity = "NVRM: GPU at PCI:" + gpu + ": " + uuid + "\nNVRM: GPU Board Serial Number: 1650012\n"
	ordinary = "cni0: port 3(veth1) entered forwarding state\n"
	notice   = "NVRM: The NVIDIA GPU 0009:06:00.0\nNVRM: (PCI ID: 10de:2941) installed in this system has\nNVRM: fallen off the bus and is not responding to commands.\n"
	nic      = "mlx5_core 0002:03:00.0"
	flap     = nic + " rail1: Link down\n" + nic + " rail1: Link up\n"
	sxid     = "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, "
)

func xid(number int, text string) string {
	return fmt.Sprintf("NVRM: Xid (PCI:%s): %d, %s\n", gpu, number, text)
}

func nvlink(number int, unit, severity string, link, reason, status int) string {
	return xid(number, fmt.Sprintf("%s %s XC0 i0 Link %02d (0x%08x 0x%08x 0x00000000 0x00000000 0x00000000 0x00000000)", unit, severity, link, reason<<20|0x5c6, status))
}

func fell(reason int) string { return nvlink(149, "NETIR_LINK_EVT", "Fatal", 11, reason, 0) }

func recovery(to int) string {
	return xid(154, fmt.Sprintf("GPU recovery action changed from 0x2 (Node Reboot Required) to %#x (Another)", to))
}

func framed(frame, log string) string {
	return parsertest.Prefixed(frame, strings.TrimSuffix(log, "\n")) + "\n"
}

func dmesg(log string) string { return framed("[  812.004417] ", log) }

var (
	ecc    = xid(48, "pid=77, name=python3, An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 2, subpartition 0.")
	victim = nvlink(145, "RLW_SRC_TRACK", "Nonfatal", 4, 0, 8)

	frames = []string{
		"", "[  812.004417] ", "[1234567.004417] ", "[  812.004417][ T4012] ", "[  812.004417 <    0.000012>] ", "<4>[  812.004417] ", "kern  :warn  : [  812.004417] ",
		"[Tue Nov  3 08:15:02 2026] ", "[Di Mär  3 08:15:02 2026] ", "[Nov 3 08:15] ", "[  +0.000012] ", "2026-11-03T08:15:02,004417+01:00 ",
		"\x1b[32m[  812.004417] \x1b[0m\x1b[1m", "4,901,812004417,-;", "4,901,812004417,-,caller=T12;", "10.0.0.7: kern: warning: [2026-11-03T08:15:02.004Z]: ",
		"Nov 03 08:15:02 tray-07 kernel: ", "Nov  3 08:15:02 tray-07 kernel: [  812.004417] ", "2026-11-03T08:15:02+0100 tray-07 kernel: ",
		"2026-11-03T08:15:02.004417+01:00 tray-07 kernel: ", "Tue 2026-11-03 08:15:02 UTC tray-07 kernel: ", "[  812.004417] tray-07 kernel: ",
		"[pod/debug-x/main] 2026-11-03T08:15:02Z [  812.004417] ",
	}
)

var cases = []parsertest.Case{
	{Name: "clean", Log: dmesg(ordinary), Metrics: map[string]float64{"xids": 0}},
	{Name: "clean, without times", Log: "Linux version 6.8.0-1021-nvidia-64k\n" + ordinary},
	{Name: "a command above it", Log: "$ dmesg | grep -e 'NVRM: Xid' -e cni\n" + dmesg(ordinary) + "root@tray-07:~# "},
	{Name: "an application's", Log: dmesg(xid(31, "pid=77, name=python3, Ch 00000008, MMU Fault")), Note: "name=python3", Metrics: map[string]float64{"xids": 1}},
	{Name: "repeats", Log: dmesg(ecc + ecc + ecc), Problem: "Xid 48 on 0009:06:00, 3 times: a double-bit ECC error: An unc", Metrics: map[string]float64{"xids": 3}},
	{Name: "culprit", Log: dmesg(victim + fell(4) + recovery(1)), Causes: []string{"nvlink-errors nvlink 11"}, Note: "asks for a reset"},
	{Name: "a reboot adds something", Log: dmesg(ecc + recovery(2)), Causes: []string{"gpu-memory-errors gpu", "gpu-needs-reboot gpu"}},
	{Name: "victims", Log: dmesg(recovery(4) + victim + xid(94, "Contained: SM") + recovery(2)), Causes: []string{"traffic-lost"}, Note: "asks for a reboot"},
	{Name: "only a reset", Log: dmesg(recovery(1)), Causes: []string{"gpu-needs-reset gpu"}},
	{Name: "an operator", Log: dmesg(fell(22) + victim + recovery(1)), Causes: []string{"nvlink-interrupted nvlink 11"}, Untested: true},
	{Name: "a reset before a cut", Log: dmesg(recovery(1) + victim[:60]), Causes: []string{"evidence-missing"}},
	{Name: "a cut in the middle", Log: dmesg("NVRM: Xid (PCI:0009:06:00): 11\n" + ordinary), Causes: []string{"evidence-missing"}},
	{Name: "a new form", Log: dmesg("NVRM: Xid (GPU:3): 13, text\n"), Causes: []string{"evidence-missing"}},
	{Name: "the notice in kmsg", Log: "4,9,12,-;" + strings.ReplaceAll(notice, "\n", `\x0a`), Problem: "0009:06:00: the GPU fell off the bus"},
	{Name: "the notice, indented", Log: "[  812.004417] " + strings.ReplaceAll(notice, "\n", "\n               "), Problem: "0009:06:00: the GPU fell off the bus"},
	{Name: "behind grep's file name", Log: "kern.log.1:Nov  3 08:15:02 tray-07 kernel: " + ecc, Causes: []string{"gpu-memory-errors gpu"}},
	{Name: "said by user space", Log: dmesg(ordinary) + "Nov  3 08:15:02 tray-07 monitor[9]: saw " + ecc + "<14>[ 9.000001] " + ecc + "14,9,12,-;" + ecc + "user  :info  : " + ecc},
	{Name: "quoted in another message", Log: dmesg("overlayfs: failed to resolve '" + ecc)},
	{Name: "carrier", Log: strings.Repeat("Nov  3 08:15:02 tray-07 systemd-networkd[9]: ibp3s0: Lost carrier\n", 5), Causes: []string{"port-errors nic ibp3s0"}, Absent: []string{"xids"}},
	{Name: "pods' carriers", Log: dmesg(ordinary) + strings.Repeat("Nov  3 08:15:02 tray-07 systemd-networkd[9]: cali12: Lost carrier\n", 9)},
	{Name: "empty", Log: "\n", Problem: "is empty"},
	{Name: "no entries", Log: "-- No entries --\n", Problem: "no entries"},
	{Name: "not root", Log: "dmesg: read kernel buffer failed: Operation not permitted\n", Problem: "as root", Untested: true},
	{Name: "prose", Log: "The Linux kernel: it logged no Xid.\n", Problem: "not a kernel log", Absent: []string{"xids"}},
	{Name: "UCX", Log: "[1793693702.004417] [tray-07:11:0] ucp_context.c:1 UCX  WARN a warning\n", Problem: "not a kernel log"},
	{Name: "the fabric manager", Log: "[Nov 03 2026 08:15:02] [INFO] [tid 12] started\n", Problem: "not a kernel log"},
	{Name: "a syslog without the kernel", Log: "Nov  3 08:15:02 tray-07 systemd[1]: Started cron.\n", Problem: "not a kernel log"},
}

func TestSavedLogs(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func FuzzSavedLog(f *testing.F) { parsertest.Fuzz(f, Format, cases) }

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, strings.TrimSpace(dmesg(ordinary+xid(13, "Graphics Exception")+ordinary)), strings.TrimSpace(dmesg(xid(48, "%s"))))
}

func judge(t testing.TB, log string) evidence.Evidence {
	return parsertest.Judge(t, Format, evidence.Want{}, log)
}

var faults = []string{
	identity + ecc, xid(119, "Timeout after 6s"), fell(33), victim, recovery(2), notice, "NVRM: GPU 0009:06:00.0: GPU has fallen off the bus.\n",
	sxid + "Fatal, Link 48 LTSSM Fault Up\n", nic + ": poll_health:9:(pid 0): device's health compromised - reached miss count\n",
	"pcieport 0008:00:00.0: DPC: containment event, status:0x1f01\n", "nvidia 0009:06:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Transaction Layer\n",
	"{1}[Hardware Error]: event severity: fatal\n", "EDAC MC0: 1 UE multi-bit ECC on unknown memory (node:0 page:0x12 offset:0x0 grain:1)\n",
}

func TestEveryFormGivesTheSameAnswer(t *testing.T) {
	for _, frame := range frames {
		if frame != "" {
			assert.Empty(t, judge(t, framed(frame, ordinary)).Causes, frame)
			assert.Empty(t, judge(t, strings.TrimSpace(framed(frame, ordinary+ordinary))).Causes, frame)
		}
		for _, fault := range faults {
			plain := judge(t, fault)
			require.NotEmpty(t, plain.Causes.Faults(), fault)
			assert.Equal(t, plain, judge(t, framed(frame, fault)), frame)
		}
	}
}

func TestACutNeitherPassesNorAccusesAnother(t *testing.T) {
	for _, frame := range []string{"", "[  812.004417] ", "<4>[  812.004417] ", "[Tue Nov  3 08:15:02 2026] ", "4,901,812004417,-;", "Nov  3 08:15:02 tray-07 kernel: [  812.004417] "} {
		before := framed(frame, "Linux version 6.8.0\n")
		for _, fault := range faults {
			log := before + framed(frame, fault)
			whole := judge(t, log).Causes[0]
			for cut := len(before) + 1; cut < len(log); cut++ {
				// Between two lines, nothing shows a cut.
				if log[cut-1] == '\n' {
					continue
				}
				causes := judge(t, log[:cut]).Causes
				require.NotEmpty(t, causes, log[:cut])
				for _, c := range causes {
					require.True(t, c.Code == cause.EvidenceMissing && c.Part == cause.Part{} || c.Code == whole.Code && c.Part == whole.Part, "%s: %+v", log[:cut], c)
				}
			}
		}
	}
}

func BenchmarkSavedLog(b *testing.B) {
	log := dmesg(strings.Repeat(ordinary, 990) + strings.Repeat(victim, 10))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		judge(b, log)
	}
}
