# yaml-language-server: $schema=recipe.schema.json
# Creates a pool of GPU nodes, waits until it is ready, tests it and removes it, however the run ends.
# The image, its scripts and the Secret are yours to supply.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: provision-and-test, namespace: seatrial}
spec:
  platform: onprem
  gpu: gb300
  target:
    nodeSelector: &pool {example.com/pool: trial}
  maxDuration: 12h
  setup:
    - name: node-pool
      image: &infra registry.example.com/infra:1
      command: [terraform, apply, -auto-approve]
      # An apply can exit 0 over a broken pool.
      verify: [./pool-is-running]
      envFrom: &credentials [{secretRef: {name: infra-credentials}}]
      timeout: 30m
      retries: 1
      backoff: 60s
  defaults: {isolate: true}
  checks:
    - use: gpu-readiness
      with: {probes: [gpu-operator, dra-plugin, rdma], nodeSelector: *pool}
      timeout: 20m
    - use: gpu-inventory
      needs: [gpu-readiness]
    - use: nccl-all-reduce
      needs: [gpu-inventory]
      with: {cycles: 2}
      timeout: 15m
  teardown:
    - name: destroy
      image: *infra
      command: [terraform, destroy, -auto-approve]
      envFrom: *credentials
      timeout: 40m
