# What a tray's pods see under /sys/class. Sourced by lab.

# The 22 ports of a GB300 tray on InfiniBand: four rails, two for the front end, and four planes of each rail.
ports() { # FOLDER
  local domains=(0000 0002 0010 0012) i
  for i in 0 1 2 3; do
    adapter "$1" "mlx5_$i" MT4131 "${domains[i]}:03:00.0" 1 InfiniBand "800 Gb/sec (4X XDR)"
    adapter "$1" "smi$i" MT4131 "${domains[i]}:03:00.0" 4 InfiniBand "200 Gb/sec (1X XDR)"
  done
  for i in 0 1; do adapter "$1" "mlx5_$((4 + i))" MT41692 "0016:03:00.$i" 1 Ethernet "400 Gb/sec (4X NDR)"; done
}

adapter() { # FOLDER NAME TYPE ADDRESS PORTS LAYER RATE
  local device=$1/infiniband/$2 port counter
  for port in $(seq -f "$device/ports/%g" "$5"); do
    mkdir -p "$port"/{,hw_}counters
    for counter in symbol_error link_error_recovery local_link_integrity_errors excessive_buffer_overrun_errors port_rcv_errors port_xmit_discards; do
      echo 0 >"$port/counters/$counter"
    done
    echo 40 >"$port/counters/link_downed" # as on a port that has been recabled
    for counter in rnr_nak_retry_err roce_slow_restart local_ack_timeout_err; do echo 0 >"$port/hw_counters/$counter"; done
    echo "5: LinkUp" >"$port/phys_state"
    echo "$6" >"$port/link_layer"
    echo "4: ACTIVE" >"$port/state"
    echo "$7" >"$port/rate"
  done
  echo "$3" >"$device/hca_type"
  echo 40.45.1200 >"$device/fw_ver"
  echo MT_0000001167 >"$device/board_id"
  mkdir -p "$1/pci/$4"
  ln -sfn "../../pci/$4" "$device/device"
}

# containerd's default spec for a container, less what Kubernetes drops from it, and with FOLDER at /sys/class.
container_spec() { # FOLDER
  ctr oci spec | jq --arg class "$1" 'del(.process.rlimits, .linux.cgroupsPath) |
    .mounts = [.mounts[] | select(.destination != "/run")] +
      [{destination: "/sys/class", type: "bind", source: $class, options: ["rbind", "ro"]}]'
}
