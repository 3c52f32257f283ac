package cause

// What a node's inventory shows.
var (
	GPUMissing = define("gpu-missing", Hardware, Reboot,
		"A node has fewer GPUs than it should.", "reboot the node, and replace the GPU if it stays away")
)
