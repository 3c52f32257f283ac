# Converted from a Certification.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata:
  name: after-repair
spec:
  target:
    nodeSelector: {example.com/pool: repair, nvidia.com/gpu.present: "true"}
    matchExpressions: [{key: example.com/row, operator: In, values: [a, b]}]
    taints:
      - {key: node.kubernetes.io/unschedulable}
      - {key: repair, value: pending, effect: NoSchedule}
    includeCordoned: true
  defaults:
    repeat: 2
    tolerations:
      - {key: node.kubernetes.io/unschedulable, operator: Exists}
      - {key: repair, value: pending, effect: NoSchedule, operator: Equal}
    schedulerName: runai-scheduler
    labels: {team: infra, runai/queue: infra}
  checks:
    - {name: dcgm-level4, use: dcgm-diag, with: {level: 4, port: 5556}, maxConcurrent: 3}
    - {use: gpu-burn, with: {seconds: "600"}, maxConcurrent: 3}
    - use: nccl-all-reduce
      with: {iterations: 5, cycles: 1}
      scope: rack
      isolate: true
      image: mirror.example.com/pytorch:26.01
      timeout: 15m
      maxConcurrent: 3
      mnnvl: false
      nicsPerNode: 0
      volumes: [{name: infiniband, hostPath: {path: /dev/infiniband}}]
      volumeMounts: [{name: infiniband, mountPath: /dev/infiniband}]
      securityContext: {privileged: true}
    - name: nccl-all-reduce-fleet
      use: nccl-all-reduce
      with: {iterations: 5, cycles: 1}
      scope: fleet
      isolate: true
      image: mirror.example.com/pytorch:26.01
      timeout: 15m
      mnnvl: false
      nicsPerNode: 0
      volumes: [{name: infiniband, hostPath: {path: /dev/infiniband}}]
      volumeMounts: [{name: infiniband, mountPath: /dev/infiniband}]
      securityContext: {privileged: true}
    - name: nccl-all-reduce-2
      use: nccl-all-reduce
      scope: node
      maxConcurrent: 3
      nicsPerNode: 0
      resources: {limits: {example.com/vf: 2}}
      annotations: {k8s.v1.cni.cncf.io/networks: 'rail-0,net/rail-1'}
