package cause

// What a GPU shows under sustained load.
var (
	ResultUnstable = define("result-unstable", Hardware, Replace,
		"A GPU gave different results for the same input.", "keep work off the GPU, run NVIDIA's field diagnostic, and replace it")
	ResultDiffers = define("result-differs", Hardware, Investigate,
		"A GPU's result differs from that of most GPUs of its tray or rack, for the same input.", "keep work off the GPU, run NVIDIA's field diagnostic, and replace it if it differs again")
	SlowGPU = define("slow-gpu", Hardware, Investigate,
		"A GPU computes more slowly than the others of its tray.", "compare its clocks, power limit and temperature with theirs, and check its cooling")
)
