# NCCL checks, which run the nccl-tests binaries of NVIDIA's PyTorch image.
definitions:
  parameters: &parameters
    maxBytes:
      description: Largest message, which takes three times as much GPU memory. Sizes double from 8 bytes up to it. On A100, L40 and L40S the default is 8G.
      type: size
      default: 16G
      gpuDefaults: [{gpus: [a100, l40, l40s], default: 8G}]
    iterations: &iterations
      description: Timed operations at each size.
      type: integer
      minimum: 1
      default: 100
    cycles: &cycles
      description: Passes over all the sizes.
      type: integer
      minimum: 1
      default: 10

  # Published figures are for messages of 8 or 16 GiB.
  large: &large {metric: busBandwidthGBps, with: {maxBytes: [8G, 16G, 32G]}}

  nccl: &nccl
    image: nvcr.io/nvidia/pytorch:26.01-py3
    command: [/usr/local/bin/all_reduce_perf_mpi]
    parser: nccl
    timeout: 1h
    env: {NCCL_DEBUG: INFO}
    # A pod that requests nothing is the first to be evicted.
    resources: {requests: {cpu: 100m, memory: 256Mi}}

  collective: &collective
    <<: *nccl
    scope: rack
    launcher: mpi
    launcherPath: /usr/local/mpi/bin/mpirun
    args: [-b, 8, -e, "${maxBytes}", -f, 2, -n, "${iterations}", -N, "${cycles}"]

  loopback: &loopback
    <<: *nccl
    scope: node
    args: [-b, 8, -e, "${maxBytes}", -f, 2, -g, "${gpusPerNode}", -n, "${iterations}", -N, "${cycles}"]

checks:
  - name: nccl-all-reduce
    family: communication
    description: All-reduce across nodes, with one MPI rank for each GPU.
    parameters: *parameters
    settings: *collective
    floors:
      - {<<: *large, gpu: gb300, minNodes: 2, maxNodes: 15, atLeast: 757, source: "90% of the 842 GB/s of two trays in Oracle's oci-gpu-quickstarts"}
      - {<<: *large, gpu: gb300, minNodes: 16, maxNodes: 18, atLeast: 800, source: "the warning mark for a rack in Azure's ai-infrastructure-on-azure"}
      - {<<: *large, gpu: gb200, minNodes: 16, maxNodes: 18, atLeast: 751, source: "90% of the 835 GB/s of 18 trays in CoreWeave's nccl-tests"}

  - name: nccl-all-gather
    family: communication
    description: All-gather across nodes, with one MPI rank for each GPU.
    parameters: *parameters
    settings:
      <<: *collective
      command: [/usr/local/bin/all_gather_perf_mpi]

  - name: nccl-alltoall
    family: communication
    description: All-to-all across nodes, which loads the path between every pair of GPUs.
    parameters: *parameters
    settings:
      <<: *collective
      command: [/usr/local/bin/alltoall_perf_mpi, -d, uint8]
    floors:
      - {<<: *large, gpu: gb300, minNodes: 2, maxNodes: 18, atLeast: 600, source: "90% of the 667 GB/s of 16 trays in Oracle's oci-gpu-quickstarts"}

  - name: nccl-loopback
    family: communication
    description: All-reduce among one node's GPUs, forced through its network adapters.
    parameters:
      <<: *parameters
      iterations: {<<: *iterations, default: 10}
      cycles: {<<: *cycles, default: 2}
    settings:
      <<: *loopback
      env: {NCCL_DEBUG: INFO, NCCL_SHM_DISABLE: 1, NCCL_P2P_DISABLE: 1}

  - name: nccl-loopback-nvswitch
    family: communication
    description: All-reduce among one node's GPUs over NVLink.
    parameters: *parameters
    settings: *loopback
    floors:
      - {<<: *large, gpu: gb300, minNodes: 1, maxNodes: 1, atLeast: 616, source: "90% of the 685 GB/s in Oracle's oci-gpu-quickstarts"}
      - {<<: *large, gpu: b300, minNodes: 1, maxNodes: 1, atLeast: 751, source: "90% of the 835 GB/s in Oracle's oci-gpu-quickstarts"}
      - {<<: *large, gpu: h100, minNodes: 1, maxNodes: 1, atLeast: 432, source: "90% of the 480 GB/s in NVIDIA's dgxc-benchmarking"}
      - {<<: *large, gpu: h200, minNodes: 1, maxNodes: 1, atLeast: 431, source: "the pass mark of Azure's azurehpc-health-checks"}
