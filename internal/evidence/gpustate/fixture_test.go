package gpustate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// gpuXML has the judged elements of a GB300 under driver 580, with counts such as healthy GPUs show.
const gpuXML = `	<gpu id="0000000%[1]d:06:00.0">
		<product_name>NVIDIA GB300</product_name>
		<mig_mode>
			<current_mig>Disabled</current_mig>
		</mig_mode>
		<mig_devices>
			None
		</mig_devices>
		<serial>1650012</serial>
		<uuid>GPU-aa0%[1]d</uuid>
		<vbios_version>97.10.01</vbios_version>
		<platformInfo>
			<chassis_serial_number>1820077</chassis_serial_number>
			<slot_number>1</slot_number>
			<tray_index>0</tray_index>
			<module_id>%[2]d</module_id>
		</platformInfo>
		<gpu_recovery_action>None</gpu_recovery_action>
		<pci>
			<pci_gpu_link_info>
				<pcie_gen><max_link_gen>6</max_link_gen><current_link_gen>6</current_link_gen></pcie_gen>
				<link_widths><max_link_width>16x</max_link_width><current_link_width>16x</current_link_width></link_widths>
			</pci_gpu_link_info>
			<replay_counter>150</replay_counter>
		</pci>
		<clocks_event_reasons>
			<clocks_event_reason_gpu_idle>Not Active</clocks_event_reason_gpu_idle>
			<clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap>
			<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
			<clocks_event_reason_hw_thermal_slowdown>Not Active</clocks_event_reason_hw_thermal_slowdown>
			<clocks_event_reason_hw_power_brake_slowdown>Not Active</clocks_event_reason_hw_power_brake_slowdown>
			<clocks_event_reason_sw_thermal_slowdown>Not Active</clocks_event_reason_sw_thermal_slowdown>
		</clocks_event_reasons>
		<clocks_event_reasons_counters>
			<clocks_event_reasons_counters_sw_power_cap>7000000000 us</clocks_event_reasons_counters_sw_power_cap>
			<clocks_event_reasons_counters_sw_therm_slowdown>7000000 us</clocks_event_reasons_counters_sw_therm_slowdown>
			<clocks_event_reasons_counters_hw_therm_slowdown>1000000 us</clocks_event_reasons_counters_hw_therm_slowdown>
			<clocks_event_reasons_counters_hw_power_brake>0 us</clocks_event_reasons_counters_hw_power_brake>
		</clocks_event_reasons_counters>
		<ecc_errors>
			<volatile>
				<sram_correctable>0</sram_correctable>
				<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
				<sram_uncorrectable_secded>0</sram_uncorrectable_secded>
				<dram_correctable>4</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
			<aggregate>
				<sram_correctable>1</sram_correctable>
				<dram_correctable>40</dram_correctable>
				<dram_uncorrectable>2</dram_uncorrectable>
				<sram_threshold_exceeded>No</sram_threshold_exceeded>
			</aggregate>
			<channel_repair_pending>No</channel_repair_pending>
			<tpc_repair_pending>No</tpc_repair_pending>
			<unrepairable_memory>No</unrepairable_memory>
		</ecc_errors>
		<remapped_rows>
			<remapped_row_corr>1</remapped_row_corr>
			<remapped_row_unc>2</remapped_row_unc>
			<remapped_row_pending>No</remapped_row_pending>
			<remapped_row_failure>No</remapped_row_failure>
		</remapped_rows>
		<temperature>
			<gpu_temp>57 C</gpu_temp>
			<gpu_temp_tlimit>3%[1]d C</gpu_temp_tlimit>
		</temperature>
		<gpu_power_readings>
			<average_power_draw>130%[1]d.50 W</average_power_draw>
			<current_power_limit>1400.00 W</current_power_limit>
		</gpu_power_readings>
		<clocks>
			<sm_clock>200%[1]d MHz</sm_clock>
		</clocks>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<health>
				<summary>Healthy</summary>
				<bandwidth>Full</bandwidth>
				<route_recovery_in_progress>False</route_recovery_in_progress>
				<route_unhealthy>False</route_unhealthy>
				<incorrect_configuration>N/A</incorrect_configuration>
			</health>
		</fabric>
		<processes>
		</processes>
	</gpu>
`

func gpuAt(index int) string { return fmt.Sprintf(gpuXML, index, index^1+1) }

func reportOf(gpus ...string) string {
	return fmt.Sprintf(`<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
	<driver_version>580.10.01</driver_version>
	<attached_gpus>%d</attached_gpus>
%s</nvidia_smi_log>
`, len(gpus), strings.Join(gpus, ""))
}

var healthy = reportOf(gpuAt(0), gpuAt(1))

// set changes the first element whose name ends as given, in pairs of name and value.
func set(gpu string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		element := regexp.MustCompile(`(<(?:\w+_)?` + pairs[i] + `>)[^<]*`).FindStringSubmatch(gpu)
		gpu = parsertest.Swap(gpu, element[0], element[1]+pairs[i+1])
	}
	return gpu
}

// second is a report whose GPU 1 differs from a healthy one.
func second(pairs ...string) string { return reportOf(gpuAt(0), set(gpuAt(1), pairs...)) }
