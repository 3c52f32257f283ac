# After the platforms, so that it has the last word.
fragments:
  - name: diagnostics-stand-alone
    description: No ComputeDomain, which would keep a tray with a broken fabric from starting the very check that says so.
    when: {family: diagnostics, scope: node}
    settings: {computeDomain: null}

  - name: diagnostics-without-nics
    description: No NICs for the checks that do not look at them.
    when:
      check: {in: [dcgm-diag, disk, host-memory, nvbandwidth]}
    settings: {nicsPerNode: 0}

  - name: loopback-without-nvls
    description: No NVLink SHARP, which could carry the all-reduce past the adapters that it is meant to test.
    when: {check: nccl-loopback}
    settings:
      env: {NCCL_NVLS_ENABLE: 0}

  - name: nics-without-nvlink
    description: No ComputeDomain for a check whose traffic never takes NVLink.
    when: {check: rdma-bandwidth}
    settings: {computeDomain: null}
