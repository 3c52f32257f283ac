apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: bad}
spec:
  target: {nodeSelecter: {a: b}}
  nodesPerjob: 2
  thresholds: {goodputRatio: value > 0.5}
  categories:
    - {domain: compute, variant: cutlass-gem}
    - {domain: communication, variant: nccl-all-reduce, options: {testScale: pairwise}}
    - {domain: training, variant: nemotron5-8b, options: {maxSteps: -1, thresholds: {busBandwidthGBps: value > 1, speed: value > 1}}}
---
# The compiler finds these, at the source's positions.
apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: bad-values}
spec:
  target: {matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}
  categories:
    - {domain: communication, variant: nccl-all-reduce, options: {nicResourceName: ib, timeoutPerJob: "30"}}
    - {domain: training, variant: nemotron5-8b, options: {sourceRepo: "https://me:hunter22@git.example.com/m.git"}}
---
apiVersion: nvcre.nvidia.com/v1alpha1
kind: Workflow
