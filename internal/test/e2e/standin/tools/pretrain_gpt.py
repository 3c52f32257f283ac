#!/bin/sh
# A stand-in for Megatron-LM's training script, which the torchrun stand-in runs under sh.
. /usr/local/bin/standin.sh

saved= every=
while [ $# -gt 0 ]; do
  case $1 in
    --train-iters) steps=$2 ;;
    --global-batch-size) batch=$2 ;;
    --tensor-model-parallel-size) parallel=$2 ;;
    --num-layers) layers=$2 ;;
    --load) saved=$2 ;;
    --save-interval) every=$2 ;;
    --log-throughput) throughput=880.0 ;;
  esac
  shift
done
[ "${batch:?}" = "$WORLD_SIZE" ] && [ $((WORLD_SIZE % ${parallel:?})) = 0 ] || refuse "batch $batch and parallelism $parallel do not fit $WORLD_SIZE ranks"
[ "$RANK" = $((WORLD_SIZE - 1)) ] || exit 0

echo "training ${layers:?} layers on $WORLD_SIZE ranks, $parallel in tensor parallel"
finished=$(cat "$saved/step" 2>/dev/null) && echo "resuming after step $finished"
for step in $(seq $((${finished:-0} + 1)) "${steps:?}"); do
  echo " iteration $step/ $steps | elapsed time per iteration (ms): 2000.0 | throughput per GPU (TFLOP/s/GPU): ${throughput:?} |" \
    "lm loss: 1.1E+01 | grad norm: 2.0 | number of skipped iterations: 0 | number of nan iterations: 0 |"
  if [ "$step" = "$every" ]; then
    mkdir -p "$saved" && echo "$step" >"$saved/step"
    if has_fault stall; then sleep 3600; fi
  fi
done
