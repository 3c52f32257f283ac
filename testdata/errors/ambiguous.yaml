apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: ambiguous}
spec:
  gpu: gb300
  schedule: "0 2 * * *"
  runner: {imagePullSecrets: [regcred]}
  checks:
    - {use: nccl-loopback, timeout: 30}
    - {use: nccl-alltoall, isolate: yes}
    - {use: dcgm-diag, level: 2}
    - use: nccl-all-reduce
      labels: {job-name: mine}
      env: {JOB_COMPLETION_INDEX: 0}
      initContainers: [{name: check, image: busybox}]
