# What the stand-ins for GPU tools share. Sourced.
refuse() { echo "$0: $*" >&2; exit 64; }
has_fault() {
  case " ${STANDIN_FAULTS:-} " in
    *" $1@$SEATRIAL_NODE "* | *" $1@$SEATRIAL_NODE:$SEATRIAL_ATTEMPT "*) return 0 ;;
  esac
  return 1
}
gpus=$(seq 0 $((PET_NPROC_PER_NODE - 1)))
serial() { echo "16500${SEATRIAL_NODE#node}$1"; }
