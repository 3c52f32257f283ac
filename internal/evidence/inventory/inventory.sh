smi() { nvidia-smi "$@" || echo "SEATRIAL_FAILED nvidia-smi $1 exited with $?"; }
smi --query-gpu=index,name,serial,driver_version,vbios_version,enforced.power.limit,ecc.errors.uncorrected.volatile.total --format=csv
smi --query-remapped-rows=gpu_bus_id,remapped_rows.pending,remapped_rows.failure --format=csv
# One field that the driver does not know fails a whole query, and some GPUs lack NVLink. The parser knows which need what.
for fields in fabric.state,fabric.status,fabric.clusterUuid,fabric.cliqueId mig.mode.current gpu_recovery_action \
  fabric.health.summary fabric.health.bandwidth fabric.health.route_unhealthy fabric.health.route_recovery_in_progress \
  fabric.health.access_timeout_recovery fabric.health.incorrect_configuration; do
  nvidia-smi --query-gpu=index,$fields --format=csv
done
nvidia-smi nvlink -s
target() { link=$(readlink "$1") && echo "${link##*/}"; }
for port in /sys/class/infiniband/*/ports/*; do
  [ -d "$port" ] || continue
  device=${port%/ports/*}
  name=${device##*/}/${port##*/}
  more="adapter=$(cat "$device/hca_type" 2>/dev/null) address=$(target "$device/device")"
  if [ -L "$device/device/physfn" ] || [ -e "$device/device/physfn" ]; then more="$more physfn=$(target "$device/device/physfn")"; fi
  case " ${SEATRIAL_IGNORE_PORTS:-} " in *" ${name%/*} "* | *" $name "*) more="$more ignored" ;; esac
  echo "SEATRIAL_PORT $name | $(cat "$port/link_layer") | $(cat "$port/state") | $(cat "$port/rate") | $more"
done
echo SEATRIAL_DONE
