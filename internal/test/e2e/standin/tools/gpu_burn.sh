#!/bin/sh
# A stand-in for one rank of gpu_burn.py. It prints at once what the script prints over its seconds.
# Faults: slow-gpu-N is 12% slow, flip-gpu-N gets one result wrong, and stuck-gpu-N is always wrong in the same way.
. "$(dirname "$0")/standin.sh"

[ $# = 2 ] || refuse "usage: gpu_burn.py SECONDS SIZE"
seconds=$1 size=$2 gpu=${LOCAL_RANK:?}
say() { echo "gpu-burn: GPU $gpu $*"; }

hash=fd1df010693bf1f4 tflops=$((1800 + gpu * 9)) wrong=0
if has_fault "slow-gpu-$gpu"; then tflops=$((tflops * 88 / 100)); fi
if has_fault "stuck-gpu-$gpu"; then hash=0c52a7e19b3d4f60; fi

say "of ${LOCAL_WORLD_SIZE:?} ($uuid$gpu) runs for $seconds s: NVIDIA GB300, 152 SMs, driver 580.95.05, CUDA 13.1, torch 2.10.0a0, size $size"
say "first result: hash $hash, 0 values not finite"
for window in $(seq 20); do
  if [ "$window" = 13 ] && has_fault "flip-gpu-$gpu"; then wrong=1; fi
  speed=$tflops end=$((seconds * 50 * window + 4))
  # A cold GPU is faster.
  if [ "$window" -le 2 ]; then speed=$((tflops * 110 / 100)); fi
  say "at $((end / 1000)).$(printf %03d $((end % 1000))) s: $speed.25 TFLOPS, $wrong of $((5 + window * seconds * 10)) results wrong"
done
say "is done after 20 windows"
