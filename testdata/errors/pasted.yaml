apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: pasted}
spec:
  checks:
    - use: nccl-loopback
      timeout: “5m”
      env:
        NCCL_DEBUG: “INFO”
        NCCL_NVLS_ENABLE: 0
