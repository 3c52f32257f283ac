# The GPUs that Seatrial knows. A name is matched against the rows in order, and the first that fits wins.
#   type:       what a recipe calls it
#   form:       sxm, pcie or nvl, where a type comes in several
#   names:      a product name or instance type fits if it has all the words of any one
#   instances:  the same, for instance types that do not spell out the GPU or its form
#   unnamed:    sets of node labels, any of which tells a GPU that the driver has no name for; "" is an absent label
#   nvlinks:    the links that a healthy GPU has up
#   bridged:    its links go through optional bridges, so a card may have none
#   rackFabric: NVLink spans the rack
#   creNICs:    CRE honours nicResourceName for it on premises
#   source:     where to check the row. Instance types are in the clouds' own lists
- type: gb300
  names: [gb300]
  unnamed:
    - {kubernetes.io/arch: arm64, nvidia.com/gpu.compute.major: "10", nvidia.com/gpu.compute.minor: "3"}
  nvlinks: 18
  rackFabric: true
  creNICs: true
  source: NVIDIA's GB300 NVL72 specifications, and its table of compute capabilities
- type: gb200
  names: [gb200]
  unnamed:
    - {kubernetes.io/arch: arm64, nvidia.com/gpu.compute.major: "10", nvidia.com/gpu.compute.minor: "0"}
    # With no compute capability to go by, a tray is taken for the one that is known to go unnamed.
    - {kubernetes.io/arch: arm64, nvidia.com/gpu.compute.major: "", nvidia.com/gpu.count: "4"}
  nvlinks: 18
  rackFabric: true
  creNICs: true
  source: NVIDIA's GB200 NVL72 specifications; Oracle's oci-gpu-quickstarts shows it as NVIDIA Graphics Device
- type: b300
  names: [b300]
  unnamed:
    - {kubernetes.io/arch: amd64, nvidia.com/gpu.compute.major: "10", nvidia.com/gpu.compute.minor: "3"}
  nvlinks: 18
  creNICs: true
  source: NVIDIA's HGX B300 specifications
- type: b200
  names: [b200]
  unnamed:
    - {kubernetes.io/arch: amd64, nvidia.com/gpu.compute.major: "10", nvidia.com/gpu.compute.minor: "0"}
  nvlinks: 18
  creNICs: true
  source: NVIDIA's HGX B200 specifications
- {type: h200, form: nvl, names: [h200 nvl], nvlinks: 18, bridged: true, source: NVIDIA's H200 NVL product brief}
- {type: h200, form: sxm, names: [h200], instances: [p5e, p5en], nvlinks: 18, source: NVIDIA's H200 datasheet}
- type: h100
  form: nvl
  names: [h100 nvl]
  instances: [nc40ads h100, nc80adis h100]
  nvlinks: 12
  bridged: true
  source: NVIDIA's H100 NVL product brief
- {type: h100, form: pcie, names: [h100 pcie], nvlinks: 12, bridged: true, source: NVIDIA's H100 PCIe product brief}
- {type: h100, form: sxm, names: [h100], instances: [p5], nvlinks: 18, source: NVIDIA's H100 architecture white paper}
- type: a100
  form: pcie
  names: [a100 pcie]
  instances: [nc24ads a100, nc48ads a100, nc96ads a100]
  nvlinks: 12
  bridged: true
  source: NVIDIA's A100 PCIe product brief
- {type: a100, form: sxm, names: [a100], instances: [p4d, p4de], nvlinks: 12, source: NVIDIA's A100 architecture white paper}
- {type: l40s, names: [l40s], instances: [g6e], source: NVIDIA's L40S datasheet}
- {type: l40, names: [l40], source: NVIDIA's L40 datasheet}
- {type: rtxpro6000, names: [rtx pro 6000], source: NVIDIA's RTX PRO 6000 datasheet}
