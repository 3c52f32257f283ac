package cause

// What a node's inventory shows.
var (
	GPUMissing = define("gpu-missing", Hardware, Reboot,
		"A node has fewer GPUs than it should.", "reboot the node, and replace the GPU if it stays away")
	GPUUnresponsive = define("gpu-unresponsive", Unknown, Reboot,
		"nvidia-smi cannot reach the driver or read a GPU.", "reboot the node, and check that its driver loads")
	GPUNeedsReset = define("gpu-needs-reset", Hardware, ResetGPU,
		"The driver asks for a GPU to be reset.", "reset the GPU")
	GPUNeedsReboot = define("gpu-needs-reboot", Hardware, Reboot,
		"The driver asks for the node to be rebooted.", "reboot the node")
	GPUMemoryErrors = define("gpu-memory-errors", Hardware, ResetGPU,
		"A GPU has uncorrected ECC errors, or a row that waits to be remapped.", "reset the GPU, and replace it if the errors return")
	GPUDamaged = define("gpu-damaged", Hardware, Replace,
		"A GPU failed to remap a row of its memory, or its infoROM is corrupted.", "run NVIDIA's field diagnostic, and replace the GPU")
	GPUUntestable = define("gpu-untestable", Setup, FixSetup,
		"A GPU cannot be tested as it is set up: MIG is on, or it is not of the recipe's type.", "turn MIG off, or correct the recipe's `gpu` and `gpusPerNode`")
	VersionMismatch = define("version-mismatch", Unknown, FixSetup,
		"A driver or VBIOS is not the one expected, or a node's GPUs differ.", "install the same driver and firmware everywhere")
	NVLinkDown = define("nvlink-down", Hardware, InspectLink,
		"An NVLink link is down, or slower than the others.", "reset the GPU, and reseat the tray if the link stays bad")
	FabricUnhealthy = define("fabric-unhealthy", Hardware, Investigate,
		"A GPU has not joined the NVLink fabric, or finds it degraded.", "check the fabric manager and the NVLink switches, then reset the GPU")
	PortDown = define("port-down", Hardware, InspectLink,
		"An InfiniBand port or a RoCE rail is down, absent or slower than the other rails.", "check the adapter, its cable and its switch port")
	NoActivePort = define("no-active-port", Unknown, Investigate,
		"A check expects RDMA, and its pod sees no active port.", "check the adapters and their driver, or set `rdma: false` at a site without them")
)
