# yaml-language-server: $schema=recipe.schema.json
# Retests repaired trays while they are still cordoned or quarantined. A pass that leaves no fault open lifts the quarantine.
# Install the chart with idleOnly=true, then:
#   argo submit -n seatrial --from workflowtemplate/nvl72-repair -p nodes=TRAY,TRAY
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: nvl72-repair, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  target:
    includeCordoned: true
    # Idle rack-mates, so that the trays' links are tested too. Three let isolation name one bad tray.
    partners: 3
  defaults: {isolate: true, witness: required}
  # The node and rack checks of the acceptance, as deep, so that a pass here answers a fault found there or at night.
  checks:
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
    - use: nccl-all-reduce
      needs: [nccl-loopback-nvswitch]
      with: {cycles: 2}
      timeout: 15m
    - use: nccl-alltoall
      needs: [nccl-loopback-nvswitch]
      with: {cycles: 2}
      timeout: 15m
    - use: rdma-bandwidth
      needs: [gpu-inventory]
    - name: rack-over-nics
      use: nccl-all-reduce
      mnnvl: false
      needs: [gpu-inventory]
      with: {iterations: 20, cycles: 1}
      timeout: 20m
    - name: training-soak
      use: nemotron5-8b
      needs: [nccl-all-reduce]
      with: {steps: 1500}
      timeout: 90m
