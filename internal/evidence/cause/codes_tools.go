package cause

// What the output of a test tool shows of the set-up.
var (
	NotStarted = define("not-started", Setup, FixSetup,
		"The command never started its work.", "correct the command or the image")
	DriverMismatch = define("driver-mismatch", Setup, FixSetup,
		"The image's CUDA does not run on the node's driver, which is usually too old.", "upgrade the driver, or use an image with an older CUDA")
	IMEXMissing = define("imex-missing", Setup, FixSetup,
		"The pods have no working IMEX channel, which NVLink between nodes needs.", "check the NVIDIA DRA driver and the check's ComputeDomain")
	MPIFailed = define("mpi-failed", Setup, FixSetup,
		"MPI did not start, or did not join the processes into one job.", "use a program built with MPI, and check the UCX and MPI settings")
	EvidenceTooLarge = define("evidence-too-large", Setup, FixSetup,
		"A check's results do not fit in its pod's termination message.", "print fewer metrics, or use fewer init containers")
	ClusterUnreadable = define("cluster-unreadable", Setup, FixSetup,
		"A cluster check could not read what it was asked about.", "correct the check's parameters, or its RBAC")
)

// What it shows of the hardware.
var (
	GPUFault = define("gpu-fault", Hardware, ResetGPU,
		"CUDA or DCGM reported a GPU fault, such as an ECC error or a lost GPU.", "reset the GPU, and replace it if the fault returns")
	NVLinkFault = define("nvlink-fault", Hardware, InspectLink,
		"CUDA or DCGM reported an NVLink error, or a fabric that is not up.", "inspect the NVLink links and switches and the fabric manager, then reset the GPU")
	NICFault = define("nic-fault", Hardware, InspectLink,
		"A NIC or its port failed under load.", "inspect the port's cable, optics and switch port")
	DiagnosticFailed = define("diagnostic-failed", Hardware, Investigate,
		"A hardware test of DCGM failed or warned.", "follow DCGM's message, and run NVIDIA's field diagnostic on the GPU")
	WrongValues = define("wrong-values", Hardware, Investigate,
		"Data arrived corrupted.", "keep work off each node that is named, and run DCGM's level 3 on it")
)

// What could be either.
var (
	EvidenceMissing = define("evidence-missing", Unknown, Investigate,
		"The log lacks something that a pass needs.", "read the log for why the tool stopped short")
	ToolFailed = define("tool-failed", Unknown, Investigate,
		"The tool reported an error that points at no part.", "read the log from its first error")
	TooSlow = define("too-slow", Unknown, Investigate,
		"A speed is below its floor or its `expect`.", "check the clocks, power limit and links of the slow node")
	ExpectationUnmet = define("expectation-unmet", Unknown, Investigate,
		"A metric breaks a rule of `expect`.", "compare the value with the rule")
	WrongGPUCount = define("wrong-gpu-count", Unknown, Investigate,
		"More or fewer GPUs took part than the check was given.", "compare the command and gpusPerNode with what nvidia-smi lists")
	GPUUnusable = define("gpu-unusable", Unknown, Investigate,
		"CUDA could not open a GPU.", "run nvidia-smi on the node, and if it is healthy check the pod's runtimeClassName")
	GPUMisconfigured = define("gpu-misconfigured", Unknown, FixSetup,
		"A GPU's settings are wrong, such as ECC or persistence mode being off.", "change the setting that the message names")
	GPUMemoryInUse = define("gpu-memory-in-use", Unknown, Retest,
		"Too little of a GPU's memory was free for DCGM to test it.", "free the memory, on Grace by dropping the page cache, and test again")
	TestSkipped = define("test-skipped", Unknown, Investigate,
		"The tool skipped a test that was asked for.", "remove the reason for the skip, or name only the tests that apply")
	NotFinite = define("not-finite", Unknown, Investigate,
		"Training or a burn gave a NaN or an infinity.", "run DCGM's level 3 on the node, or check the model's settings if every node shows it")
	DaemonLost = define("daemon-lost", Unknown, Investigate,
		"mpirun lost contact with a node.", "check whether the node crashed, ran out of memory or lost its network")
	NetworkError = define("network-error", Unknown, InspectLink,
		"RDMA traffic was lost, at either end or between them.", "inspect the ports at both ends, and the switches between them")
	RDMAUnused = define("rdma-unused", Unknown, Investigate,
		"NCCL used sockets where RDMA was expected.", "check that the pod has its NICs and that their ports are up")
	GPUDirectUnused = define("gpudirect-unused", Unknown, Investigate,
		"NCCL sent RDMA traffic through host memory.", "load nvidia-peermem or enable DMA-BUF, or set gpuDirect: false at a site that has neither")
	NVLinkUnused = define("nvlink-unused", Unknown, Investigate,
		"Traffic inside an NVLink rack took the network.", "check the ComputeDomain, each node's clique and NCCL_MNNVL_ENABLE")
	ClusterUnready = define("cluster-unready", Unknown, FixSetup,
		"A cluster check found something that is not as expected.", "repair what the message names")
)
