apiVersion: cre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: after.repair, uid: 5d1c}
spec:
  target:
    nodeSelector: {example.com/pool: repair}
    matchExpressions: [{key: example.com/row, operator: In, values: [a, b]}]
    taintSelectors: [{key: node.kubernetes.io/unschedulable}, {key: repair, value: pending, effect: NoSchedule}]
  gangScheduler: {schedulerName: runai-scheduler, queue: infra, queueLabelKey: runai/queue}
  workloadMetadata: {labels: {team: infra}}
  repeatCount: 2
  maxConcurrent: 3
  categories:
    - {domain: diagnostics, variant: dcgm-level4, options: {dcgmHost: "nvidia-dcgm.gpu-operator.svc:5556"}}
    - {domain: compute, variant: cutlass-gemm, options: {gemmFloorTFLOPS: 30, env: [{name: NVCRE_GEMM_DURATION_SECONDS, value: "600"}]}}
    - domain: communication
      variant: nccl-all-reduce
      options: {testScale: diagnose, image: "mirror.example.com/pytorch:26.01", enableMNNVL: false, rdmaDeviceAccess: hostPath}
    - domain: communication
      variant: nccl-all-reduce
      options:
        testScale: intra-node
        networkAttachments: [{network: rail-0, resourceName: example.com/vf}, {network: net/rail-1, resourceName: example.com/vf}]
status: {phase: Failed}
