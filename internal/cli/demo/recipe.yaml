apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: made-up-demo, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  target: {rackLabel: example.com/rack}
  defaults: {nicsPerNode: 1}
  checks:
    - use: gpu-burn
    - use: nccl-all-reduce
