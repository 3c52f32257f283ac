package kernel

import (
	"regexp"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// rule says what a message means. With no code, it is a note.
type rule struct {
	code cause.Code
	// effect means that a healthy GPU logs it too when another fails.
	effect  bool
	meaning string
	// blame and action replace those of the code.
	blame  cause.Blame
	action cause.Action
	// routine marks a note that says nothing of the hardware, and so gives way to one that does.
	routine bool
}

func fault(code cause.Code, meaning string) rule { return rule{code: code, meaning: meaning} }
func effect(code cause.Code, meaning string) rule {
	return rule{code: code, meaning: meaning, effect: true}
}
func warning(meaning string) rule { return rule{meaning: meaning} }
func routine(meaning string) rule { return rule{meaning: meaning, routine: true} }

// gravity orders the codes, so that a cap drops the least telling.
var gravity = []cause.Code{
	cause.GPUDamaged, cause.GPUMissing, cause.GPUMemoryErrors, cause.HostFault, cause.SwitchFault, cause.NVLinkErrors, cause.GPUFault,
	cause.PCIeErrors, cause.NICFault, cause.NVLinkFarEnd, cause.PortErrors, cause.UnknownXid,
	cause.GPUNeedsReboot, cause.TrafficLost, cause.EvidenceMissing, cause.NVLinkInterrupted, cause.GPUNeedsReset,
}

// numbered gives Xids, reasons or recovery actions their rules.
type numbered []struct {
	numbers []int
	rule
}

var (
	lostGPU    = fault(cause.GPUMissing, "the GPU fell off the bus")
	cleanUp    = routine("clean-up after a killed process or another Xid")
	unknownXid = fault(cause.UnknownXid, "an Xid that Seatrial does not know")
	unreadable = effect(cause.EvidenceMissing, "the line is cut short, or in an unknown form")
)

// xids follows the actions of NVIDIA's Xid catalog of October 2025. Xids 144 to 150 and 154 have tables of their own.
var xids = numbered{
	{[]int{48, 171, 172}, fault(cause.GPUMemoryErrors, "a double-bit ECC error")},
	{[]int{95, 140}, fault(cause.GPUMemoryErrors, "a memory error that was not contained")},
	{[]int{64}, fault(cause.GPUDamaged, "a row of memory could not be remapped")},
	{[]int{79}, lostGPU},
	{[]int{74}, fault(cause.NVLinkErrors, "an NVLink error")},
	{[]int{136}, rule{code: cause.NVLinkErrors, action: cause.ResetGPU, meaning: "an NVLink link failed to train"}},
	{[]int{46, 62, 109, 110, 143, 158}, fault(cause.GPUFault, "the GPU timed out, halted or failed to start")},
	{[]int{119, 120}, fault(cause.GPUFault, "the GPU's firmware (GSP) timed out or failed")},
	// The catalog gives these no action. Their names in the driver's nverror.h (595.45.04) say what they are.
	{[]int{167, 176}, fault(cause.PCIeErrors, "a fatal PCIe error")},
	{[]int{169, 173}, fault(cause.GPUFault, "a controller halted, or the link to Grace failed")},
	{[]int{175}, fault(cause.GPUMemoryErrors, "a fatal memory error")},

	{[]int{94}, effect(cause.GPUFault, "a contained error of memory or NVLink")},
	{[]int{159}, effect(cause.GPUNeedsReset, "an error on the link to Grace, which follows from another")},
	{[]int{155}, fault(cause.NVLinkInterrupted, "software took an NVLink link down")},

	{[]int{63}, warning("wear: a row of memory will be remapped at the next reset")},
	{[]int{92}, warning("wear: many single-bit ECC errors")},
	{[]int{121}, warning("wear: a corrected error on the link to Grace; reset the GPU when convenient")},
	{[]int{156}, warning("wear: part of the GPU is retired; reset it")},
	{[]int{157, 160, 161}, warning("wear: part of the GPU is due to be retired, or could not be")},
	{[]int{8, 39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135},
		warning("a stall or an engine's error, of the application or the GPU")},

	{[]int{11, 13, 25, 31, 32, 43, 69, 137}, routine("an application's error")},
	{[]int{45}, cleanUp},
	{[]int{162, 163, 164, 165}, routine("a notice of power smoothing")},
}

const (
	firstNVLinkXid, lastNVLinkXid = 144, 150
	linkDownXid                   = 149
	recoveryXid                   = 154
)

// recoveryActions are what Xid 154 asks for, from the driver's gpu.c.
var recoveryActions = numbered{
	{[]int{0}, routine("the GPU needs no more recovery")},
	{[]int{1, 3, 4}, needsReset},
	{[]int{2}, effect(cause.GPUNeedsReboot, "the driver asks for a reboot")},
	{[]int{5}, effect(cause.TrafficLost, "the driver asks for the IMEX domain to be recovered")},
}

var needsReset = effect(cause.GPUNeedsReset, "the driver asks for a reset")

// linkDownReasons are bits 20 to 25 of the first word of a fatal Xid 149, from the catalog.
var linkDownReasons = numbered{
	{[]int{0}, effect(cause.GPUNeedsReset, "a fatal NVLink error that follows from another")},
	{[]int{1}, effect(cause.GPUNeedsReset, "the link fell for no known reason")},
	{[]int{2, 4, 10}, fault(cause.NVLinkErrors, "the link fell because of a poor signal")},
	{[]int{42, 43}, fault(cause.NVLinkErrors, "the link fell because of its signal or cable")},
	{[]int{21, 32, 33, 34, 35, 36, 37}, fault(cause.NVLinkFarEnd, "the link fell because of its far end, a switch")},
	{[]int{15, 17, 22}, fault(cause.NVLinkInterrupted, "software or an operator took the link down")},
	{[]int{16, 18}, rule{code: cause.NVLinkInterrupted, effect: true, blame: cause.Unknown, meaning: "software, an operator or a poor signal took the link down"}},
	{[]int{38, 40}, warning("software or the host took the link down, and no reset is needed")},
}

// nvlinkEvents are the catalog's other rules for Xids 144 to 150. The first that fits counts, and a zero field fits anything.
// A unit is a prefix, since driver 575 renamed some.
var nvlinkEvents = []struct {
	fatal  bool
	unit   string
	status uint64
	rule
}{
	{true, "RLW_SRC_TRACK", 0x4 | 0x8, effect(cause.GPUNeedsReset, "NVLink packets were lost for good, usually through a fault elsewhere")},
	{true, "", 0, fatalNVLink},
	{false, "RLW_SRC_TRACK", 0x4 | 0x8, effect(cause.TrafficLost, "NVLink packets were lost, usually through a fault elsewhere")},
	{false, "NETIR_BER", 0, warning("a high bit error rate; inspect the link and its cables")},
	{false, "", 0, warning("an NVLink error that is not fatal")},
}

var (
	fatalNVLink  = fault(cause.NVLinkErrors, "a fatal NVLink error")
	injected     = fault(cause.NVLinkInterrupted, "a fatal NVLink error was injected")
	fatalSXid    = fault(cause.SwitchFault, "a fatal NVSwitch error")
	nonFatalSXid = warning("an NVSwitch error that is not fatal")
	linkFell     = warning("the port lost its link")
	linkFlaps    = fault(cause.PortErrors, "the port keeps losing its link")
)

// flapLimit is how often a port must lose its link to fail, as in Azure's node health checks.
const flapLimit = 5

// deviceMessages follow a driver's name and a PCI address.
// The sources are Linux's aer.c and dpc.c, and for mlx5 NVSentinel's pkg/nicdriver/config.go.
var deviceMessages = []struct {
	driver  string
	pattern *regexp.Regexp
	rule
}{
	{"", regexp.MustCompile(`^(?:AER: +)?PCIe Bus Error: severity=Uncorrect(?:able|ed)`), fault(cause.PCIeErrors, "an uncorrected PCIe error")},
	{"", regexp.MustCompile(`^(?:AER: +)?PCIe Bus Error: severity=Correct(?:able|ed)`), warning("a corrected PCIe error")},
	{"", regexp.MustCompile(`^DPC: containment event`), fault(cause.PCIeErrors, "a PCIe port cut its device off")},
	{mlx5, regexp.MustCompile(`health compromised|unrecoverable hardware error`), fault(cause.NICFault, "the NIC failed")},
	{mlx5, regexp.MustCompile(`leak of a command resource`), fault(cause.NICFault, "the NIC's firmware stopped answering")},
	{mlx5, regexp.MustCompile(`(?i)High Temperature|Cable unplugged|insufficient power|TX timeout`), warning("a warning of the NIC")},
}

const mlx5 = "mlx5_core"

// hostMessages are from node-problem-detector's kernel-monitor.json and Linux's edac_mc.c.
// Each is longer than the 15 bytes of a process's name, with which other messages begin.
var hostMessages = []struct {
	pattern *regexp.Regexp
	rule
}{
	{regexp.MustCompile(apei + `fatal`), fault(cause.HostFault, "the firmware reported a fatal hardware error")},
	{regexp.MustCompile(apei + `recoverable`), warning("the firmware reported a recoverable hardware error")},
	{regexp.MustCompile(apei + `corrected`), warning("the firmware reported a corrected hardware error")},
	{regexp.MustCompile(`^EDAC MC\d+: \d+ UE (?:[\w(-][^[]*)?on `), fault(cause.HostFault, "an uncorrected error of the node's memory")},
	{regexp.MustCompile(`^EDAC MC\d+: \d+ CE (?:[\w(-][^[]*)?on `), warning("a corrected error of the node's memory")},
}

const apei = `^(?:\{\d+\})?\[Hardware Error\]: +event severity: `
