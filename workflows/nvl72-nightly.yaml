# yaml-language-server: $schema=recipe.schema.json
# A short test of whichever trays are idle, every night. Install the chart with idleOnly=true and nightlyPriorityClass=true.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: nvl72-nightly, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  schedule: {cron: "0 2 * * *", timezone: UTC, finishBy: "06:00"}
  target:
    idleOnly: true
    minCoverage: 10%
    testedWithin: 336h
  outliers: {baseline: nvl72-acceptance}
  # To taint a bad tray as soon as it is found, install the chart with quarantine=true and add:
  # results: {quarantine: true}
  defaults:
    isolate: true
    priorityClassName: seatrial-low
    startupTimeout: 5m
  checks:
    - use: gpu-inventory
    - use: dcgm-diag
      needs: [gpu-inventory]
      with: {level: 2}
    - use: gpu-burn
      needs: [gpu-inventory]
      with: {seconds: 120}
    - use: rdma-bandwidth
      needs: [gpu-inventory]
      with: {seconds: 5}
      timeout: 8m # room for every round to hang, so that the NIC is still named
    - use: nccl-all-reduce
      needs: [gpu-inventory]
      with: {cycles: 1}
      timeout: 10m
    - name: rack-over-nics
      use: nccl-all-reduce
      mnnvl: false
      needs: [gpu-inventory]
      with: {iterations: 20, cycles: 1}
      timeout: 10m
