# InfiniBand sites: on premises, and the providers whose settings build on the same ones.
definitions:
  infiniband: &infiniband
    NCCL_DEBUG: INFO
    NCCL_IB_PCI_RELAXED_ORDERING: 1
    SHARP_COLL_ENABLE_PCI_RELAXED_ORDERING: 1
    OMPI_MCA_btl_openib_warn_default_gid_prefix: 0
    PMIX_MCA_gds: ^ds12

fragments:
  - name: onprem-nvl72
    description: Tolerates the trays' taints, and sets a portable InfiniBand environment (provisional).
    when:
      platform: {equals: onprem}
      gpu: {in: [gb200, gb300]}
    runner:
      # Every node of such a cluster may be a tainted tray.
      tolerations: &tray-taints
        - {key: kubernetes.io/arch, operator: Equal, value: arm64, effect: NoSchedule}
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    settings:
      tolerations: *tray-taints
      detectNIC: true
      # Adapter names differ from site to site, so NCCL_IB_HCA and UCX_NET_DEVICES never belong here.
      env:
        <<: *infiniband
        NCCL_NVLS_ENABLE: 1 # skips NCCL's own probe

  - name: onprem-hgx
    description: Tolerates the GPU taint, and detects the NIC resource.
    when:
      platform: {equals: onprem}
      gpu: {in: [b200, b300]}
    runner:
      tolerations: &gpu-taint
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    settings: {tolerations: *gpu-taint, detectNIC: true}

  - name: mistral-gb300
    description: One site's trays, with a shared RDMA device and four pinned adapters.
    when: {platform: mistral, gpu: gb300}
    runner: {tolerations: *tray-taints}
    settings:
      tolerations: *tray-taints
      nicResource: rdma/ib
      nicsPerNode: 1
      env:
        <<: *infiniband
        NCCL_IB_HCA: &adapters mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1
        UCX_NET_DEVICES: *adapters
        NCCL_DMABUF_ENABLE: 0
        CUDA_CACHE_DISABLE: 1

  - name: nscale
    description: Claims GPUs and NICs through DRA.
    when:
      platform: nscale
      gpu: {in: [b200, gb300]}
    runner: {tolerations: *tray-taints}
    settings:
      tolerations: *tray-taints
      gpuClass: gpu.nvidia.com
      nicClass: rdma.nscale.com
      env:
        <<: *infiniband
        NCCL_SOCKET_IFNAME: eth0
        NCCL_CUMEM_ENABLE: 1
        NCCL_P2P_NET_CHUNKSIZE: 2097152

  - name: nscale-gb300
    description: Four NICs a tray.
    when: {platform: nscale, gpu: gb300}
    settings: {nicsPerNode: 4}

  - name: nscale-b200-mpi
    description: More queue pairs and channels for collectives.
    when: {platform: nscale, gpu: b200, launcher: mpi}
    settings:
      env: {NCCL_IB_QPS_PER_CONNECTION: 8, NCCL_MIN_NCHANNELS: 32, NCCL_MIN_CTAS: 64}
