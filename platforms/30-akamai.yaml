fragments:
  - name: akamai-rtxpro6000
    description: Plain sockets between nodes.
    when: {platform: akamai, gpu: rtxpro6000}
    notice: a virtual machine's size decides its number of GPUs; unless that is 8, set gpusPerNode under spec.defaults
    settings:
      env: {NCCL_DEBUG: INFO, NCCL_SOCKET_IFNAME: eth0, NCCL_IB_DISABLE: 1, NCCL_NET_PLUGIN: none, NCCL_P2P_LEVEL: PHB}
