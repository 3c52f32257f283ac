# Checks of each NIC. The agent's binary drives perftest, as docs/reference/checks.md describes.
checks:
  - name: rdma-bandwidth
    family: communication
    description: RDMA writes from GPU memory on each compute NIC, against the same rail of other nodes. With scope node, each NIC loops back.
    parameters:
      minPercent:
        description: The share of its port's line rate that every NIC must reach. With scope node the default is 80.
        type: integer
        minimum: 1
        maximum: 100
        default: 90
        depth: true
        scopeDefaults: {node: 80}
      seconds:
        description: How long each measurement lasts. A healthy rack takes four or six, one after another.
        type: integer
        minimum: 1
        maximum: 60
        default: 10
        depth: true
    settings:
      scope: rack
      image: nvcr.io/nvidia/doca/doca:full-rt-cuda13.0.0-3.4.0-runtime-host
      command: [/.seatrial/bin/seatrial-runner, rdma-bandwidth]
      args: [--min-percent, "${minPercent}", --seconds, "${seconds}"]
      parser: perftest
      timeout: 15m
      resources: {requests: {cpu: 100m, memory: 256Mi}}
      # The node's libcuda must come before the image's own, which may not fit the driver.
      searchPaths: {LD_LIBRARY_PATH: [/usr/local/nvidia/lib64, /usr/lib/aarch64-linux-gnu, /usr/lib/x86_64-linux-gnu]}
    variants:
      - when: {scope: node}
        settings: {timeout: 5m}
      - when: {platform: aws, fabric: {notIn: [ib, roce]}}
        settings: {skip: "EFA has no reliable connections, which ib_write_bw needs"}
      - when: {platform: gcp, gpu: h100, fabric: {notIn: [ib, roce]}}
        settings: {skip: "GPUDirect-TCPXO has no RDMA verbs, which ib_write_bw needs"}
      - when: {gpu: rtxpro6000}
        settings: {skip: "these nodes have no RDMA NICs; if yours do, set skip: null and nicsPerNode"}
