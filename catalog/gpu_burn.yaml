# Sustained load on every GPU, with its results checked.
checks:
  - name: gpu-burn
    family: diagnostics
    description: Multiplies BF16 matrices on every GPU, and names one that is slow, slows as it heats, or gets a bit wrong.
    parameters:
      seconds: {type: integer, minimum: 10, maximum: 604800, default: 300, depth: true, description: How long each GPU is under load. The timeout follows from it.}
      size:
        description: The side of the square matrices. Below 8192 the host may not keep a fast GPU busy.
        type: integer
        minimum: 256
        maximum: 32768
        default: 16384
    runsFor: ${seconds}s
    settings:
      scope: node
      image: nvcr.io/nvidia/pytorch:26.01-py3
      launcher: torch
      parser: gpu-burn
      loadsGPUs: true
      # Five minutes more than the load.
      timeout: 5m${seconds}s
      resources: {requests: {cpu: 100m, memory: 256Mi}}
      files: {/opt/seatrial-burn/gpu_burn.py: "${burnScript}"}
      command: [/opt/seatrial-burn/gpu_burn.py, "${seconds}", "${size}"]
