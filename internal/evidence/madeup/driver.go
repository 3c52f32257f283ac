package madeup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// SMI is the tray's nvidia-smi.
func (t *Tray) SMI(_ context.Context, args ...string) ([]byte, error) {
	switch asked := strings.Join(args, " "); asked {
	case "-q -x":
		return t.state(), nil
	case "nvlink -e":
		return t.linkErrors(), nil
	default:
		return nil, fmt.Errorf("a made-up tray has no answer to nvidia-smi %s", asked)
	}
}

func (t *Tray) uuid(gpu int) string {
	sum := sha256.Sum256([]byte(fmt.Sprint(t.Number, gpu)))
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// gpuXML has those of a GPU's elements that tell of its place and health.
const gpuXML = `	<gpu id="%08X:06:00.0">
		<product_name>NVIDIA GB300</product_name>
		<serial>%d</serial>
		<uuid>%s</uuid>
		<vbios_version>97.10.4A.00.1F</vbios_version>
		<platformInfo>
			<chassis_serial_number>%d</chassis_serial_number>
			<slot_number>%d</slot_number>
			<tray_index>%d</tray_index>
			<module_id>%d</module_id>
		</platformInfo>
		<gpu_recovery_action>None</gpu_recovery_action>
		<clocks_event_reasons>
			<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
		</clocks_event_reasons>
		<ecc_errors>
			<volatile>
				<dram_correctable>0</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
		</ecc_errors>
		<remapped_rows>
			<remapped_row_pending>No</remapped_row_pending>
			<remapped_row_failure>No</remapped_row_failure>
		</remapped_rows>
		<temperature>
			<gpu_temp>%d C</gpu_temp>
			<gpu_temp_tlimit>%d C</gpu_temp_tlimit>
		</temperature>
		<gpu_power_readings>
			<average_power_draw>%.2f W</average_power_draw>
			<current_power_limit>1400.00 W</current_power_limit>
		</gpu_power_readings>
		<clocks>
			<sm_clock>%.0f MHz</sm_clock>
		</clocks>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<health>
				<summary>Healthy</summary>
			</health>
		</fabric>
	</gpu>
`

func (t *Tray) state() []byte {
	out := fmt.Appendf(nil, "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n\t<driver_version>%s</driver_version>\n\t<attached_gpus>%d</attached_gpus>\n", driver, gpusPerTray)
	rack, index := t.Number/traysPerRack, t.Number%traysPerRack
	slot := index + 1
	if slot > 8 {
		slot += 9 // the switches lie between
	}
	for gpu, domain := range domains {
		// The two GPUs of a superchip share a serial.
		serial, module := 1650001+2*t.Number+gpu/2, (gpu^1)+1
		celsius := int(36 + (38-8*t.luck(gpu))*t.warmth(t.Elapsed))
		watts := 190 + t.Load*(1200-30*t.luck(gpu))*min(1, t.Elapsed.Seconds())
		out = fmt.Appendf(out, gpuXML, domain, serial, t.uuid(gpu), 1820001+rack, slot, index, module, celsius, 87-celsius, watts, t.mhz(gpu, t.Elapsed))
	}
	return append(out, "</nvidia_smi_log>\n"...)
}

func (t *Tray) linkErrors() (out []byte) {
	for gpu := range gpusPerTray {
		out = fmt.Appendf(out, "GPU %d: NVIDIA GB300 (UUID: %s)\n", gpu, t.uuid(gpu))
		for link := range linksPerGPU {
			recoveries := 0
			if t.Fault == BadLink && t.LinkFalls > 0 && gpu == gpuOfBadLink && link == badLink {
				recoveries = int(3 * min(t.Elapsed, t.LinkFalls) / t.LinkFalls)
			}
			out = fmt.Appendf(out, "\t Link %[1]d: Rx Errors: 0\n\t Link %[1]d: Total link recovery events: %[2]d\n\t Link %[1]d: Symbol Errors: 0\n", link, recoveries)
		}
	}
	return out
}

// KernelLog gives the lines that were logged since its last call.
func (t *Tray) KernelLog(context.Context) (lines []string, _ error) {
	if t.logged || !t.linkHasFallen() {
		return nil, nil
	}
	t.logged = true
	// An Xid's first word holds the link from bit 13, and why it fell from bit 20.
	xid := func(gpu int, event string, link, word, status int) string {
		uptime := 26*time.Hour + t.LinkFalls + time.Duration(t.Number)*time.Millisecond
		return fmt.Sprintf("<4>[%.6f] NVRM: Xid (PCI:%04x:06:00): %s i0 Link %02d (0x%08x 0x%08x%s)",
			uptime.Seconds(), domains[gpu], event, link, word|link<<13, status, strings.Repeat(" 0x00000000", 4))
	}
	if t.Fault == BadLink {
		return []string{xid(gpuOfBadLink, "149, NETIR_LINK_EVT  Fatal   XC0", badLink, 0x004405c6, 0)}, nil
	}
	for gpu := range gpusPerTray {
		lines = append(lines, xid(gpu, "145, RLW_SRC_TRACK Nonfatal XC1", badLink, 0x040808e2, 8))
	}
	return lines, nil
}
