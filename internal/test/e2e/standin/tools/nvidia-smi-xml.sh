# `nvidia-smi -q -x` and `nvlink -e` of the stand-in. Sourced. The elements are those of driver 580 on a GB300, less many that never matter.
gpu_xml() { # GPU
  slowdown='Not Active' slowed=0 margin=48 clock=2070
  if provoked slowdown && [ "$1" = 1 ]; then slowdown=Active slowed=9500000 margin=-2 clock=1035; fi
  action=None
  if has_fault needs-reset && [ "$1" = 2 ]; then action=Reset; fi
  if provoked victim; then action='Drain and Reset'; fi
  set -- "$1" $(((1 ^ $1) + 1))
  cat <<END
	<gpu id="$(address "$1")">
		<product_name>NVIDIA GB300</product_name>
		<product_architecture>Blackwell</product_architecture>
		<persistence_mode>Enabled</persistence_mode>
		<mig_mode>
			<current_mig>Disabled</current_mig>
			<pending_mig>Disabled</pending_mig>
		</mig_mode>
		<serial>$batch$number$1</serial>
		<uuid>$uuid$1</uuid>
		<minor_number>$1</minor_number>
		<vbios_version>97.10.4A.00.1F</vbios_version>
		<platformInfo>
			<chassis_serial_number>182000000000$(((number + 1) / 2))</chassis_serial_number>
			<slot_number>$((number + 20))</slot_number>
			<tray_index>$((number + 10))</tray_index>
			<host_id>1</host_id>
			<peer_type>Switch Connected</peer_type>
			<module_id>$2</module_id>
		</platformInfo>
		<gpu_recovery_action>$action</gpu_recovery_action>
		<pci>
			<pci_bus_id>$(address "$1")</pci_bus_id>
			<pci_gpu_link_info>
				<pcie_gen>
					<max_link_gen>6</max_link_gen>
					<current_link_gen>6</current_link_gen>
					<max_device_link_gen>6</max_device_link_gen>
					<max_host_link_gen>4</max_host_link_gen>
				</pcie_gen>
				<link_widths>
					<max_link_width>16x</max_link_width>
					<current_link_width>16x</current_link_width>
				</link_widths>
			</pci_gpu_link_info>
			<replay_counter>160</replay_counter>
			<replay_rollover_counter>0</replay_rollover_counter>
		</pci>
		<clocks_event_reasons>
			<clocks_event_reason_gpu_idle>Not Active</clocks_event_reason_gpu_idle>
			<clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap>
			<clocks_event_reason_hw_slowdown>$slowdown</clocks_event_reason_hw_slowdown>
			<clocks_event_reason_hw_thermal_slowdown>$slowdown</clocks_event_reason_hw_thermal_slowdown>
			<clocks_event_reason_hw_power_brake_slowdown>Not Active</clocks_event_reason_hw_power_brake_slowdown>
			<clocks_event_reason_sw_thermal_slowdown>Not Active</clocks_event_reason_sw_thermal_slowdown>
		</clocks_event_reasons>
		<clocks_event_reasons_counters>
			<clocks_event_reasons_counters_sw_power_cap>6900000000 us</clocks_event_reasons_counters_sw_power_cap>
			<clocks_event_reasons_counters_sync_boost>0 us</clocks_event_reasons_counters_sync_boost>
			<clocks_event_reasons_counters_sw_therm_slowdown>7000000 us</clocks_event_reasons_counters_sw_therm_slowdown>
			<clocks_event_reasons_counters_hw_therm_slowdown>$slowed us</clocks_event_reasons_counters_hw_therm_slowdown>
			<clocks_event_reasons_counters_hw_power_brake>0 us</clocks_event_reasons_counters_hw_power_brake>
		</clocks_event_reasons_counters>
		<utilization>
			<gpu_util>100 %</gpu_util>
		</utilization>
		<ecc_mode>
			<current_ecc>Enabled</current_ecc>
			<pending_ecc>Enabled</pending_ecc>
		</ecc_mode>
		<ecc_errors>
			<volatile>
				<sram_correctable>0</sram_correctable>
				<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
				<sram_uncorrectable_secded>0</sram_uncorrectable_secded>
				<dram_correctable>0</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
			<aggregate>
				<sram_correctable>0</sram_correctable>
				<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
				<sram_uncorrectable_secded>0</sram_uncorrectable_secded>
				<dram_correctable>12</dram_correctable>
				<dram_uncorrectable>0</dram_uncorrectable>
				<sram_threshold_exceeded>No</sram_threshold_exceeded>
			</aggregate>
			<channel_repair_pending>No</channel_repair_pending>
			<tpc_repair_pending>No</tpc_repair_pending>
			<unrepairable_memory>No</unrepairable_memory>
		</ecc_errors>
		<remapped_rows>
			<remapped_row_corr>0</remapped_row_corr>
			<remapped_row_unc>0</remapped_row_unc>
			<remapped_row_pending>No</remapped_row_pending>
			<remapped_row_failure>No</remapped_row_failure>
		</remapped_rows>
		<temperature>
			<gpu_temp>$((87 - margin)) C</gpu_temp>
			<gpu_temp_tlimit>$margin C</gpu_temp_tlimit>
			<memory_temp>40 C</memory_temp>
		</temperature>
		<gpu_power_readings>
			<average_power_draw>1290.50 W</average_power_draw>
			<instant_power_draw>1301.25 W</instant_power_draw>
			<current_power_limit>1400.00 W</current_power_limit>
		</gpu_power_readings>
		<clocks>
			<graphics_clock>$clock MHz</graphics_clock>
			<sm_clock>$clock MHz</sm_clock>
		</clocks>
		<max_clocks>
			<sm_clock>2070 MHz</sm_clock>
		</max_clocks>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<cliqueId>32766</cliqueId>
			<clusterUuid>5d1f0c3a-0000-4000-8000-0123456789ab</clusterUuid>
			<health>
				<summary>Healthy</summary>
				<bandwidth>Full</bandwidth>
				<route_recovery_in_progress>False</route_recovery_in_progress>
				<route_unhealthy>False</route_unhealthy>
				<access_timeout_recovery>False</access_timeout_recovery>
				<incorrect_configuration>None</incorrect_configuration>
			</health>
		</fabric>
	</gpu>

END
}

state_xml() {
  printf '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">\n<nvidia_smi_log>\n'
  printf '\t<driver_version>%s</driver_version>\n\t<attached_gpus>%s</attached_gpus>\n' "$(value driver_version 0)" "${PET_NPROC_PER_NODE:-4}"
  for gpu in $gpus; do gpu_xml "$gpu"; done
  echo '</nvidia_smi_log>'
}

# Link 11 of GPU 2 has recovered often before.
link_errors() {
  for gpu in $gpus; do
    echo "GPU $gpu: NVIDIA GB300 (UUID: $uuid$gpu)"
    for link in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17; do
      recoveries=0
      if [ "$gpu/$link" = 2/11 ]; then recoveries=505; provoked recoveries && recoveries=508; fi
      for counter in 'Tx packets: 91520041' 'Rx packets: 91519877' 'Malformed packet Errors: 0' 'Buffer overrun Errors: 0' 'Rx Errors: 0' \
        'Rx remote Errors: 0' 'Rx General Errors: 0' 'Local link integrity Errors: 0' 'Tx discards: 0' \
        "Link recovery successful events: $recoveries" 'Link recovery failed events: 0' "Total link recovery events: $recoveries" \
        'Effective Errors: 0' 'Effective BER: 15e-255' 'Symbol Errors: 0' 'Symbol BER: 15e-255' 'FEC Errors - 0: 48211900231'; do
        echo "	 Link $link: $counter"
      done
      echo
    done
  done
}
