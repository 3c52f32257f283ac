# yaml-language-server: $schema=recipe.schema.json
# Acceptance of on-premises GB300 NVL72 racks: each tray, then each rack, then all racks together.
# Close it with `seatrial certify RUN...`, which takes the repair runs too.
# Pin a green run with `seatrial baseline RUN`, and the nightly recipe compares itself with it.
# Add target.expectNodes, or with.racks below, so that a rack that vanished fails the run. `seatrial init` sets both.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: nvl72-acceptance, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  # The worst case, with every retry and timeout. It has room for `duration: 48h` on one check.
  maxDuration: 110h
  # To taint a bad tray as soon as it is found, install the chart with quarantine=true and add:
  # results: {quarantine: true}
  defaults: {isolate: true, witness: required}
  checks:
    - use: rack-inventory
    - use: gpu-inventory
    - use: dcgm-diag
      needs: [gpu-inventory]
    - use: gpu-burn
      needs: [gpu-inventory]
      with: {seconds: 900}
    - use: nvbandwidth
      needs: [gpu-inventory]
    - use: host-memory
      needs: [gpu-inventory]
    - use: disk
      needs: [gpu-inventory]
      witness: true # not required, since nvidia-smi does not run in fio's Alpine image
    - use: nccl-loopback-nvswitch
      needs: [gpu-inventory]
      with: {cycles: 2}
      timeout: 15m
    - use: nccl-loopback
      needs: [gpu-inventory]
      timeout: 20m

    # One gang for each rack, over NVLink. A tray that failed above is left out.
    - use: nccl-all-reduce
      needs: [nccl-loopback-nvswitch]
      with: {cycles: 2}
      timeout: 15m
    - use: nccl-alltoall
      needs: [nccl-loopback-nvswitch]
      with: {cycles: 2}
      timeout: 15m

    # The same racks over their NICs, which NVLink traffic never touches: each NIC, then all together.
    - use: rdma-bandwidth
      needs: [gpu-inventory]
    # NCCL's speed here and across racks depends on the site's network: add an expect for yours.
    - name: rack-over-nics
      use: nccl-all-reduce
      mnnvl: false
      needs: [nccl-loopback]
      with: {iterations: 20, cycles: 1}
      timeout: 20m

    - name: training-soak
      use: nemotron5-8b
      needs: [nccl-all-reduce]
      with: {steps: 1500}
      timeout: 90m

    - name: rdma-cross-rack
      use: rdma-bandwidth
      scope: fleet
    - name: cross-rack
      use: nccl-all-reduce
      scope: fleet
      with: {iterations: 20, cycles: 2}
      timeout: 30m
