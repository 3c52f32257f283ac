# What the stand-ins for GPU tools share. Sourced.
refuse() { echo "$0: $*" >&2; exit 64; }
# The file holds the faults that every check of a scenario sees.
tray_faults=
[ ! -e /faults/trays ] || read -r tray_faults </faults/trays || :
has_fault() {
  case " ${STANDIN_FAULTS:-} $tray_faults " in
    *" $1@$SEATRIAL_NODE "* | *" $1@$SEATRIAL_NODE:$SEATRIAL_ATTEMPT "*) return 0 ;;
  esac
  return 1
}
provoked() { [ -e "/tmp/provoked-$1" ]; }
gpus=$(seq 0 $((${PET_NPROC_PER_NODE:-4} - 1)))
number=${SEATRIAL_NODE#node}
batch=16500 maker=6f1c2a90
if has_fault swapped; then batch=17900 maker=83d0e7b4; fi
uuid=GPU-$maker-51d7-4be3-9c04-00000000$((100 + number))
address() { echo "000000$(($1 / 2))$(($1 % 2 + 8)):06:00.0"; }
serial() { echo "$batch$number$1"; }
