definitions:
  - &arm-taint {key: kubernetes.io/arch, operator: Equal, value: arm64, effect: NoSchedule}
  - &gpu-taint {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

fragments:
  - name: gcp-nvl72
    description: Attaches the four RDMA networks of a tray.
    when:
      platform: gcp
      gpu: {in: [gb200, gb300]}
    runner: {tolerations: [*arm-taint, *gpu-taint]}
    settings:
      tolerations: [*arm-taint, *gpu-taint]
      nicsPerNode: 0 # each network is a resource of its own
      resources:
        limits:
          networking.gke.io.networks/rdma-0: 1
          networking.gke.io.networks/rdma-1: 1
          networking.gke.io.networks/rdma-2: 1
          networking.gke.io.networks/rdma-3: 1
      annotations:
        networking.gke.io/default-interface: eth0
        networking.gke.io/interfaces: >-
          [{"interfaceName":"eth0","network":"default"},
          {"interfaceName":"rdma0","network":"rdma-0"},
          {"interfaceName":"rdma1","network":"rdma-1"},
          {"interfaceName":"rdma2","network":"rdma-2"},
          {"interfaceName":"rdma3","network":"rdma-3"}]
      env: {NCCL_DEBUG: INFO, NCCL_NET_GDR_LEVEL: 5}

  - name: gcp-h100
    description: GPUDirect-TCPXO on A3 Mega, with its receive daemon as a sidecar.
    when: {platform: gcp, gpu: h100, fabric: {notIn: [efa, ib, roce]}}
    notice: >-
      these settings are for A3 Mega with the TCPXO plugin v1.0.17 and networks named gpu-nic0 to gpu-nic7;
      for others, override the image of the init container tcpxo-daemon and the annotation networking.gke.io/interfaces
    runner: {tolerations: [*gpu-taint]}
    settings:
      tolerations: [*gpu-taint]
      nicsPerNode: 0
      annotations:
        networking.gke.io/default-interface: eth0
        networking.gke.io/interfaces: >-
          [{"interfaceName":"eth0","network":"default"},
          {"interfaceName":"eth1","network":"gpu-nic0"},
          {"interfaceName":"eth2","network":"gpu-nic1"},
          {"interfaceName":"eth3","network":"gpu-nic2"},
          {"interfaceName":"eth4","network":"gpu-nic3"},
          {"interfaceName":"eth5","network":"gpu-nic4"},
          {"interfaceName":"eth6","network":"gpu-nic5"},
          {"interfaceName":"eth7","network":"gpu-nic6"},
          {"interfaceName":"eth8","network":"gpu-nic7"}]
        devices.gke.io/container.tcpxo-daemon: |
          - path: /dev/nvidia0
          - path: /dev/nvidia1
          - path: /dev/nvidia2
          - path: /dev/nvidia3
          - path: /dev/nvidia4
          - path: /dev/nvidia5
          - path: /dev/nvidia6
          - path: /dev/nvidia7
          - path: /dev/nvidiactl
          - path: /dev/nvidia-uvm
          - path: /dev/dmabuf_import_helper
      volumes:
        - {name: nvidia, hostPath: {path: /home/kubernetes/bin/nvidia}}
        - {name: aperture-devices, hostPath: {path: /dev/aperture_devices}}
        - {name: host-sys, hostPath: {path: /sys}}
        - {name: host-proc-sys, hostPath: {path: /proc/sys}}
      volumeMounts:
        - &libraries {name: nvidia, mountPath: /usr/local/nvidia, readOnly: true}
        - {name: aperture-devices, mountPath: /dev/aperture_devices}
      initContainers:
        - name: tcpxo-daemon
          image: us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpxo/tcpgpudmarxd-dev:v1.0.23
          restartPolicy: Always
          command: [/bin/bash, /fts/entrypoint_rxdm_container.sh]
          args: [--num_hops=2, --num_nics=8, --uid=, --alsologtostderr, --enforce_kernel_ipv6_support=false]
          env: [{name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}]
          securityContext: {capabilities: {add: [NET_ADMIN, NET_BIND_SERVICE]}}
          volumeMounts:
            - *libraries
            - {name: host-sys, mountPath: /hostsysfs}
            - {name: host-proc-sys, mountPath: /hostprocsysfs}
      searchPaths:
        LD_LIBRARY_PATH: [/usr/lib/x86_64-linux-gnu, /usr/local/nvidia/lib64]
      env:
        CUDA_DEVICE_MAX_CONNECTIONS: 1
        NCCL_BUFFSIZE: 8388608
        NCCL_CROSS_NIC: 0
        NCCL_CUMEM_ENABLE: 1
        NCCL_DEBUG: INFO
        NCCL_DYNAMIC_CHUNK_SIZE: 524288
        NCCL_FASTRAK_CTRL_DEV: eth0
        NCCL_FASTRAK_ENABLE_CONTROL_CHANNEL: 0
        NCCL_FASTRAK_ENABLE_HOTPATH_LOGGING: 0
        NCCL_FASTRAK_IFNAME: eth1,eth2,eth3,eth4,eth5,eth6,eth7,eth8
        NCCL_FASTRAK_LLCM_DEVICE_DIRECTORY: /dev/aperture_devices
        NCCL_FASTRAK_NUM_FLOWS: 2
        NCCL_FASTRAK_PLUGIN_ACCEPT_TIMEOUT_MS: 600000
        NCCL_FASTRAK_USE_LLCM: 1
        NCCL_FASTRAK_USE_SNAP: 1
        NCCL_MIN_NCHANNELS: 4
        NCCL_NET_GDR_C2C: 1
        NCCL_NET_GDR_LEVEL: PIX
        NCCL_NVLSTREE_MAX_CHUNKSIZE: 131072
        NCCL_NVLS_ENABLE: 0
        NCCL_P2P_NET_CHUNKSIZE: 524288
        NCCL_P2P_NVL_CHUNKSIZE: 1048576
        NCCL_P2P_PCI_CHUNKSIZE: 524288
        NCCL_PROTO: Simple,LL128
        NCCL_SHIMNET_GUEST_CONFIG_CHECKER_CONFIG_FILE: /usr/local/nvidia/lib64/a3plus_guest_config.textproto
        NCCL_SOCKET_IFNAME: eth0
        NCCL_TUNER_CONFIG_PATH: /usr/local/nvidia/lib64/a3plus_tuner_config.textproto
        NCCL_TUNER_PLUGIN: libnccl-tuner.so

  - name: gcp-rtxpro6000
    description: Plain sockets between nodes. With two or four GPUs a node, set NCCL_P2P_LEVEL to PHB.
    when: {platform: gcp, gpu: rtxpro6000}
    runner: {tolerations: [*gpu-taint]}
    settings:
      tolerations: [*gpu-taint]
      env: {NCCL_DEBUG: INFO, NCCL_SOCKET_IFNAME: eth0, NCCL_IB_DISABLE: 1, NCCL_NET_PLUGIN: none, NCCL_P2P_LEVEL: SYS}
