# Checks of the GPUs themselves.
definitions:
  resources: &resources {requests: {cpu: 100m, memory: 256Mi}}
  nvbandwidth: &nvbandwidth
    image: ghcr.io/nvidia/k8s-samples:nvbandwidth-v0.7-8d103163
    command: [nvbandwidth]
    parser: nvbandwidth
    loadsGPUs: true
    resources: *resources

checks:
  - name: gpu-inventory
    family: diagnostics
    description: Counts each node's GPUs, NVLinks and ports, looks for memory and fabric faults, and records serials and versions.
    parameters:
      driverVersion: {type: text, description: "The driver that every node must have. If empty, the nodes of a rack must agree."}
      vbiosVersion: {type: text, description: "The VBIOS that every GPU must have. If empty, the nodes of a rack must agree."}
    settings:
      scope: node
      # The container runtime supplies nvidia-smi. The NCCL checks need this image anyway.
      image: nvcr.io/nvidia/pytorch:26.01-py3
      timeout: 5m
      parser: nvidia-smi
      driverVersion: ${driverVersion}
      vbiosVersion: ${vbiosVersion}
      sameInRack: [driverVersion, vbiosVersion, rdmaPorts]
      resources: *resources
      command: [sh, -c, "${inventoryScript}"]

  - name: dcgm-diag
    family: diagnostics
    description: DCGM's diagnostic, against a host engine on the node under test.
    parameters:
      level:
        description: 1 checks software, 2 adds memory and PCIe, 3 adds stress and power, 4 adds a long memory test and power pulses.
        type: integer
        minimum: 1
        maximum: 4
        depth: true
        default: 3
      port:
        description: Where the node's host engine listens on the node's own address. If none does, the check starts one.
        type: integer
        minimum: 1
        maximum: 65535
        default: 5555
    settings:
      scope: node
      image: nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04
      parser: dcgm
      loadsGPUs: true
      resources: *resources
      securityContext: {capabilities: {add: [SYS_ADMIN]}}
      env:
        NODE_IP: {valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
      # Never the GPU Operator's Service, which may lead to another node's engine and so pass the wrong GPUs.
      command:
        - sh
        - -c
        - |
          case $NODE_IP in *:*) engine="[$NODE_IP]:${port}" ;; *) engine="$NODE_IP:${port}" ;; esac
          if ! dcgmi discovery --list --host "$engine" >/dev/null 2>&1; then
            echo "no host engine answers at $engine, so this pod starts one"
            nv-hostengine || { echo "SEATRIAL_UNTESTED the node has no DCGM host engine, and none could be started"; exit 1; }
            engine=127.0.0.1
          fi
          exec "$0" "$@" --host "$engine"
        - dcgmi
      args: [diag, --run, "${level}", --json]
    variants:
      - {with: {level: 1}, settings: {timeout: 5m, loadsGPUs: false}}
      - {with: {level: 2}, settings: {timeout: 20m}}
      - {with: {level: 3}, settings: {timeout: 1h}}
      - {with: {level: 4}, settings: {timeout: 3h}}

  - name: nvbandwidth
    family: diagnostics
    description: Copies between the host and each GPU, and between every pair of GPUs in a node. With scope rack, between every pair in the rack.
    settings:
      <<: *nvbandwidth
      scope: node
      timeout: 15m
      args: [-t, host_to_device_memcpy_ce, device_to_host_memcpy_ce, device_to_device_memcpy_read_ce]
    variants:
      - when: {scope: {in: [rack, fleet]}}
        settings: {launcher: mpi, timeout: 30m, args: [-t, multinode_device_to_device_memcpy_read_ce]}
    floors:
      # A copy between two GPUs of an NVL72 rack is as fast however many others the check holds.
      - &pair {gpu: gb300, metric: minDeviceToDeviceGBps, atLeast: 692, minNodes: 1, maxNodes: 1, minGPUsPerNode: 2, source: "90% of the 769 GB/s of GB300 in Oracle's oci-gpu-quickstarts"}
      - {<<: *pair, minNodes: 2, maxNodes: 18, minGPUsPerNode: 1}
      - {<<: *pair, gpu: gb200}
      - {<<: *pair, gpu: gb200, minNodes: 2, maxNodes: 18, minGPUsPerNode: 1, atLeast: 718, source: "90% of the 798 GB/s in NVIDIA's cloud-native-docs"}
      - {gpu: gb300, scope: node, metric: minHostToDeviceGBps, atLeast: 189, minNodes: 1, maxNodes: 1, minGPUsPerNode: 1, source: "90% of the 211 GB/s in Oracle's oci-gpu-quickstarts"}
      # A board of four has no NVSwitch, and a third of the links between any two GPUs.
      - &hopper {gpu: h100, form: sxm, metric: minDeviceToDeviceGBps, atLeast: 335, minNodes: 1, maxNodes: 1, source: "the pass mark of Azure's azurehpc-health-checks"}
      - {<<: *hopper, gpu: h200}
