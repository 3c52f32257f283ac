fragments:
  - name: burn-stands-alone
    description: No NICs and no ComputeDomain, since the GPUs exchange nothing.
    when: {family: diagnostics, check: gpu-burn}
    settings: {nicsPerNode: 0, computeDomain: null}
