apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: pasted}
spec:
  checks:
    - use: nccl-loopback
      env:
        NCCL_DEBUG: “INFO”
        NCCL_NVLS_ENABLE: 0
apiVersion: seatrial.dev/v1
