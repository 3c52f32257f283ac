# Checks of what a tray has beside its GPUs. The first two hold the GPUs all the same, which keeps off the tenants that would slow them down.
checks:
  - name: disk
    family: diagnostics
    description: Writes, verifies and reads a file on each node's local scratch volume with fio, and compares the speeds between nodes.
    parameters:
      size: {type: size, default: 8G, description: "The size of the file. The volume needs twice as much free."}
      seconds: {type: integer, minimum: 1, maximum: 120, default: 20, depth: true, description: "How long each of the four speeds is measured."}
    settings:
      scope: node
      # Alpine with its fio package.
      image: ghcr.io/kastenhq/kubestr:v0.4.49
      timeout: 15m
      parser: fio
      resources: {requests: {cpu: "1", memory: 256Mi}}
      volumes:
        - {name: scratch, emptyDir: {}}
      volumeMounts:
        - {name: scratch, mountPath: /scratch}
      command: [/.seatrial/bin/seatrial-runner, host, disk, "--size=${size}", "--seconds=${seconds}"]

  - name: host-memory
    family: diagnostics
    description: Measures each CPU socket's memory bandwidth with STREAM's triad, checks the results, and compares the sockets.
    parameters:
      size: {type: size, default: 6G, description: "The three arrays together. Each should be four times a socket's last-level cache."}
      seconds: {type: integer, minimum: 1, maximum: 120, default: 10, depth: true, description: "How long each socket is measured."}
    settings:
      scope: node
      # Any image would do for the test. In this one the witness can run nvidia-smi, and other checks need it anyway.
      image: nvcr.io/nvidia/pytorch:26.01-py3
      timeout: 15m
      parser: stream
      resources: {requests: {cpu: "1", memory: 256Mi}}
      command: [/.seatrial/bin/seatrial-runner, host, memory, "--size=${size}", "--seconds=${seconds}"]

  - name: nic-optics
    family: diagnostics
    description: Reads each port's bit error rates, light levels and transceiver serial from its firmware. It is a privileged container.
    settings:
      scope: node
      # It makes no load, and no load disturbs it.
      gpusPerNode: 0
      # The Network Operator's, which has NVIDIA's firmware tools.
      image: nvcr.io/nvidia/mellanox/nic-configuration-operator-daemon:network-operator-v26.1.0
      timeout: 5m
      parser: mlxlink
      resources: {requests: {cpu: 100m, memory: 256Mi}}
      securityContext: {privileged: true, runAsUser: 0}
      # Where RDMA devices belong to network namespaces, only the host's has the physical ones.
      hostNetwork: true
      command: [/.seatrial/bin/seatrial-runner, host, optics]
