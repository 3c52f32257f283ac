package gpustate

import (
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const lostHandle = "Unable to determine the device handle for GPU1: 0001:06:00.0: Unknown Error\n"

func cases() []parsertest.Case {
	swap := parsertest.Swap
	on1 := func(code string) []string { return []string{code + " gpu 1"} }
	noRack := func(serial, place string) string {
		return reportOf(set(gpuAt(0), "chassis_serial_number", serial, "slot_number", place, "tray_index", place))
	}
	return []parsertest.Case{
		{Name: "healthy", Log: healthy, Want: evidence.Want{GPUsPerNode: 2, DriverVersion: "580.10.01"},
			Metrics: map[string]float64{"gpus": 2, "uncorrectedECCErrors": 0, "lifetimeUncorrectedECCErrors": 4, "remappedRows": 6, "tempMargin": 30, "minPowerLimitWatts": 1400},
			Facts:   map[string]string{"slot": "1", "trayIndex": "0", "rackSerial": "1820077", "gpuSerials": "1650012,1650012", "gpuName": "NVIDIA GB300", "vbiosVersion": "97.10.01"}},
		{Name: "no rack", Log: noRack("", "N/A")},
		{Name: "a prompt above and below", Log: "$ nvidia-smi -q -x\n" + healthy + "$ \n"},
		{Name: "on one long line", Log: strings.ReplaceAll(swap(healthy, "<fabric>", strings.Repeat("<a_clock>1</a_clock>", 9000)+"<fabric>"), "\n", "")},
		{Name: "a program with an odd name", Log: swap(healthy, "<processes>\n", "<processes>\n<process_name>a<b && \xff GPU is lost</process_name>\n")},
		{Name: "a low generation", Log: second("current_link_gen", "1")},
		{Name: "software thermal slowdown", Log: second("sw_thermal_slowdown", "Active")},
		{Name: "a card in a narrow slot", Log: second("product_name", "NVIDIA L4", "state", "N/A", "current_link_width", "8x"), Note: "width 8x"},
		{Name: "many rows", Log: second("remapped_row_unc", "512"), Note: "512 rows"},
		{Name: "an old driver", Log: second("gpu_recovery_action", "N/A"), Note: "gpu_recovery_action"},

		{Name: "reset", Log: second("gpu_recovery_action", "Drain and Reset"), Causes: on1("gpu-needs-reset")},
		{Name: "reboot", Log: second("gpu_recovery_action", "Node Reboot"), Causes: on1("gpu-needs-reboot")},
		{Name: "ECC", Log: second("dram_uncorrectable", "5", "sram_uncorrectable_parity", "1"), Problem: "GPU 1 has 6 uncorrected ECC errors", Causes: on1("gpu-memory-errors")},
		{Name: "remap pending", Log: second("remapped_row_pending", "Yes"), Causes: on1("gpu-memory-errors")},
		{Name: "remap failed", Log: second("remapped_row_failure", "Yes"), Causes: on1("gpu-damaged")},
		{Name: "channel repair", Log: second("channel_repair_pending", "Yes"), Causes: on1("gpu-memory-errors")},
		{Name: "TPC repair", Log: second("tpc_repair_pending", "Yes"), Causes: on1("gpu-memory-errors")},
		{Name: "unrepairable", Log: second("unrepairable_memory", "Yes"), Causes: on1("gpu-damaged")},
		{Name: "SRAM", Log: second("sram_threshold_exceeded", "Yes"), Causes: on1("gpu-damaged")},
		{Name: "fabric", Log: second("bandwidth", "Degraded"), Problem: "bandwidth is Degraded", Causes: on1("fabric-unhealthy")},
		{Name: "fabric not joined", Log: second("state", "In Progress"), Causes: on1("fabric-unhealthy")},
		{Name: "width", Log: second("current_link_width", "8x"), Problem: "width 8x, expected 16x", Causes: on1("pcie-errors")},
		{Name: "slowdown", Log: second("hw_slowdown", "Active"), Causes: on1("gpu-slowdown")},
		{Name: "brake", Log: second("hw_power_brake_slowdown", "Active"), Problem: "power brake", Causes: on1("gpu-slowdown")},
		{Name: "lost", Log: second("uuid", "Unknown Error", "dram_uncorrectable", "GPU is lost", "state", "GPU is lost"), Causes: on1("gpu-missing")},
		{Name: "an error for a value", Log: second("remapped_row_failure", "Unknown Error"), Causes: on1("gpu-unresponsive")},
		{Name: "no number", Log: second("dram_uncorrectable", "NaN"), Causes: on1("gpu-unresponsive")},
		{Name: "no handle", Log: lostHandle, Causes: on1("gpu-missing")},
		{Name: "no handle amid the XML", Log: reportOf(gpuAt(0) + lostHandle), Causes: on1("gpu-missing")},
		{Name: "too few", Log: healthy, Want: evidence.Want{GPUsPerNode: 4}, Problem: "2 GPUs are listed, expected 4", Causes: []string{"gpu-missing"}},
		{Name: "too many", Log: healthy, Want: evidence.Want{GPUsPerNode: 1}, Causes: []string{"gpu-untestable"}, Untested: true},
		{Name: "another driver", Log: healthy, Want: evidence.Want{DriverVersion: "590.1"}, Causes: []string{"version-mismatch"}},

		{Name: "no GPU", Log: reportOf(), Problem: "lists no GPU"},
		{Name: "one of several", Log: swap(healthy, gpuAt(1), ""), Problem: "1 of the 2 attached GPUs"},
		{Name: "bare", Log: "<nvidia_smi_log><gpu/></nvidia_smi_log>", Problem: "not reported for every GPU: uuid, ecc_errors"},
		{Name: "MIG", Log: second("current_mig", "Enabled", "remapped_row_pending", "N/A"), Problem: "MIG is on", Untested: true},
		{Name: "empty", Log: "\n", Problem: "is empty"},
		{Name: "plain", Log: "\n==============NVSMI LOG==============\n\nAttached GPUs : 4\n", Problem: "plain text"},
		{Name: "other XML", Log: "<?xml version=\"1.0\"?>\n<testsuite></testsuite>\n", Problem: "not that of nvidia-smi"},
		{Name: "cut", Log: healthy[:900], Problem: "cut short"},
		{Name: "a hole", Log: swap(healthy, "\t\t<mig_mode>\n", ""), Problem: "broken at line 9: element <gpu> closed by </mig_mode>"},
		{Name: "twice", Log: healthy + second("remapped_row_failure", "Yes"), Problem: "holds 2 reports"},
		{Name: "no program", Log: "sh: 1: nvidia-smi: not found\n", Causes: []string{"not-started"}, Untested: true},
	}
}

func TestFormat(t *testing.T) {
	huge := parsertest.Case{Name: "huge", Log: healthy + strings.Repeat(strings.Repeat("x", 1<<16), 130), Problem: "longer than 8 MiB"}
	parsertest.RunCases(t, Format, append(cases(), huge))
}

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, healthy, "WARNING: infoROM is corrupted at gpu %s")
}

func TestNoCutPasses(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, reportOf(gpuAt(0)), rootCloses)
}

func FuzzFormat(f *testing.F) { parsertest.Fuzz(f, Format, cases()) }
