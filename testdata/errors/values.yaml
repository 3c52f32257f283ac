apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: values}
spec:
  gpu: gb300
  maxDuration: 1d
  target: {minCoverage: 95, expectNodes: 0, idleOnly: yes, nodes: []}
  checks:
    - {name: a, use: nccl-loopback, timeout: 30}
    - {name: b, use: nccl-loopback, timeout: -5m, backoff: 0s}
    - {name: c, use: nccl-loopback, retries: -1, repeat: 0, retryOn: [failed]}
    - {name: d, use: nccl-loopback, command: run --fast, args: [a, ~]}
    - {name: e, use: nccl-loopback, skip: true}
    - {name: f, use: nccl-loopback, timeout: 9000h}
    - {name: f2, use: nccl-loopback, duration: 48h, repeat: 2}
    - {name: f3, use: nccl-loopback, duration: 48h, retryOn: [error, failed]}
