# yaml-language-server: $schema=recipe.schema.json
# A contract for new racks: 48 hours of load, no Xid, and every NIC at 90% of its line rate or more.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: nvl72-burn-in, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  defaults:
    witness: required
    expect: [xids == 0]
  checks:
    - use: gpu-inventory
    - use: gpu-burn
      needs: [gpu-inventory]
      with: {seconds: 3600}
      duration: 48h
    # The links are tested after the burn, so that what it has broken shows.
    - use: rdma-bandwidth
      needs: [gpu-burn]
      with: {minPercent: 90}
    - use: nccl-all-reduce
      needs: [gpu-burn]
      isolate: true
