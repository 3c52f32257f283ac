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
      depth: true
    cycles: &cycles
      description: Passes over all the sizes.
      type: integer
      minimum: 1
      default: 10
      depth: true

  # Published figures are for messages of 8 or 16 GiB over NVLink. Only the variables that a floor lists can take it away.
  p2p: &p2p
    NCCL_P2P_DISABLE: ["", 0]
    NCCL_P2P_LEVEL: ["", NVL, PIX, PXB, PHB, SYS, 1, 2, 3, 4, 5]
    NCCL_MAX_NCHANNELS: [""]
    NCCL_MAX_CTAS: [""]
  ring: &ring
    <<: *p2p
    NCCL_ALGO: ["", Ring]
    NCCL_PROTO: ["", Simple, "Simple,LL128", "LL128,Simple", "LL,LL128,Simple", ^LL, ^LL128]
  # In-switch reduction lifts all-reduce above a ring's speed on more than four GPUs.
  nvls: &nvls
    <<: *ring
    NCCL_ALGO: ["", NVLS]
    NCCL_NVLS_ENABLE: ["", 1, 2]
  mnnvl: &mnnvl
    NCCL_MNNVL_ENABLE: ["", 1, 2]
    NCCL_CUMEM_ENABLE: ["", 1]
  large: &large {metric: busBandwidthGBps, with: {maxBytes: [8G, 16G, 32G, 64G]}}
  tray: &tray {<<: *large, minNodes: 1, maxNodes: 1, env: *ring}
  board: &board {<<: *tray, env: *nvls}
  rack: &rack {<<: *large, minNodes: 2, maxNodes: 18, env: {<<: [*nvls, *mnnvl]}}
  oneNode:
    - &gb300 {<<: *tray, gpu: gb300, atLeast: 616, source: "90% of the 685 GB/s in Oracle's oci-gpu-quickstarts"}
    - &gb200 {<<: *tray, gpu: gb200, atLeast: 595, source: "90% of the 662 GB/s in Oracle's oci-gpu-quickstarts"}
    - &b300 {<<: *board, gpu: b300, atLeast: 751, source: "90% of the 835 GB/s in Oracle's oci-gpu-quickstarts"}
    - &h100 {<<: *board, gpu: h100, form: sxm, atLeast: 432, source: "90% of the 480 GB/s in NVIDIA's dgxc-benchmarking"}
    - &h200 {<<: *board, gpu: h200, form: sxm, atLeast: 431, source: "the pass mark of Azure's azurehpc-health-checks"}

  nccl: &nccl
    image: nvcr.io/nvidia/pytorch:26.01-py3
    command: [/usr/local/bin/all_reduce_perf_mpi]
    parser: nccl
    loadsGPUs: true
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
      - {<<: *rack, gpu: gb300, maxNodes: 15, atLeast: 757, source: "90% of the 842 GB/s of two trays in Oracle's oci-gpu-quickstarts"}
      - {<<: *rack, gpu: gb300, minNodes: 16, atLeast: 800, source: "the warning mark for a rack in Azure's ai-infrastructure-on-azure"}
      - {<<: *rack, gpu: gb200, atLeast: 751, source: "90% of the 835 GB/s of 18 trays in CoreWeave's nccl-tests"}
      - *gb300
      - *gb200

  - name: nccl-all-gather
    family: communication
    description: All-gather across nodes, with one MPI rank for each GPU.
    parameters: *parameters
    settings:
      <<: *collective
      command: [/usr/local/bin/all_gather_perf_mpi]
    floors:
      # GB300 has the same NVLink. The margin is wider because the figure is in place, which is the faster way.
      - &gather {<<: *rack, env: {<<: [*ring, *mnnvl]}, gpu: gb200, atLeast: 539, source: "80% of the 674 GB/s of 18 GB200 trays in gpu-tpu-pedia"}
      - {<<: *gather, gpu: gb300}

  - name: nccl-alltoall
    family: communication
    description: All-to-all across nodes, which loads the path between every pair of GPUs.
    parameters: *parameters
    settings:
      <<: *collective
      command: [/usr/local/bin/alltoall_perf_mpi, -d, uint8]
    floors:
      # The least of the published figures for either GPU, which have the same NVLink.
      - &exchange
        <<: *rack
        env: {<<: [*p2p, *mnnvl], NCCL_MAX_P2P_NCHANNELS: [""]}
        gpu: gb200
        atLeast: 560
        source: 90% of the 623 GB/s of 16 GB200 trays in Oracle's oci-gpu-quickstarts
      - {<<: *exchange, gpu: gb300}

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
    floors: [*gb300, *gb200, *b300, *h100, *h200]
