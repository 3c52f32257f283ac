# yaml-language-server: $schema=recipe.schema.json
# Retests repaired trays while they are still cordoned. Install the chart with idleOnly=true, then:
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
  checks:
    - use: gpu-inventory
    - use: dcgm-diag
      needs: [gpu-inventory]
    - use: gpu-burn
      needs: [gpu-inventory]
    - use: rdma-bandwidth
      needs: [gpu-inventory]
      with: {seconds: 5}
      timeout: 8m # room for every round to hang, so that the NIC is still named
    - use: nccl-loopback-nvswitch
      needs: [gpu-inventory]
      with: {cycles: 2}
      timeout: 15m
    - use: nccl-all-reduce
      needs: [nccl-loopback-nvswitch]
      with: {cycles: 2}
      timeout: 15m
    - name: rack-over-nics
      use: nccl-all-reduce
      mnnvl: false
      needs: [gpu-inventory]
      with: {iterations: 20, cycles: 1}
      timeout: 20m
