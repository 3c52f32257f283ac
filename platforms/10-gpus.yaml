# What follows from the GPU type alone, on any platform.
fragments:
  - name: gpu-pod
    description: Lets a check pin memory for RDMA, and lifts the 64 MiB limit on /dev/shm.
    settings:
      securityContext: {capabilities: {add: [IPC_LOCK]}}
      volumes:
        - {name: dshm, emptyDir: {medium: Memory}}
      volumeMounts:
        - {name: dshm, mountPath: /dev/shm}

  - name: eight-gpu-node
    description: Eight GPUs and eight NICs a node, with no NVLink between nodes.
    when:
      gpu: {notIn: [gb200, gb300]}
    settings: {gpusPerNode: 8, nicsPerNode: 8, mnnvl: false}

  - name: l40-node
    description: Four NICs a node.
    when:
      gpu: {equals: l40}
    settings: {nicsPerNode: 4}

  - name: rtxpro6000-node
    description: No RDMA NICs.
    when:
      gpu: {equals: rtxpro6000}
    settings: {nicsPerNode: 0}

  - name: nvl72
    description: Four GPUs a tray, and NVLink between trays through a ComputeDomain.
    when:
      gpu: {in: [gb200, gb300]}
    settings: {gpusPerNode: 4, nicsPerNode: 8, mnnvl: true, computeDomain: true}

  - name: nvl72-nccl
    description: The allocator that NVLink between trays needs, and larger chunks.
    when:
      gpu: {in: [gb200, gb300]}
    settings:
      env: {NCCL_CUMEM_ENABLE: 1, NCCL_P2P_NET_CHUNKSIZE: 2097152}

  - name: mpi-over-tcp
    description: Keeps Open MPI's own traffic on TCP, so that a fault of the RDMA network cannot fail a check of NVLink.
    when:
      check: {in: [nccl-all-reduce, nccl-all-gather, nccl-alltoall, nccl-loopback, nccl-loopback-nvswitch, nvbandwidth]}
    settings:
      env: {UCX_TLS: tcp, OMPI_MCA_coll_hcoll_enable: 0, OMPI_MCA_coll_ucc_enable: 0}
