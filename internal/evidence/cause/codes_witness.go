package cause

// What the witness sees while a check runs.
var (
	GPUHung = define("gpu-hung", Hardware, Reboot,
		"nvidia-smi stopped answering, as it does on a sick GPU.", "save nvidia-bug-report.sh's output, then reboot the node")
	GPUSlowdown = define("gpu-slowdown", Hardware, Investigate,
		"Heat or a power brake slowed a GPU down.", "check the tray's cooling and power")
	NVLinkErrors = define("nvlink-errors", Hardware, InspectLink,
		"An NVLink link fell, or its error counters rose.", "inspect the link, then reset the GPU")
	NVLinkFarEnd = define("nvlink-far-end", Hardware, InspectLink,
		"An NVLink link of one tray fell because of its far end.", "inspect the link and its switch port, then reset the GPU")
	NVLinkInterrupted = define("nvlink-interrupted", Setup, ResetGPU,
		"Software or an operator took an NVLink link down, or injected an error.", "find out what changed the fabric, then reset the GPU and test again")
	UnknownXid = define("unknown-xid", Unknown, Investigate,
		"The driver logged an Xid that Seatrial has no rule for.", "look the number up in NVIDIA's Xid catalog")
	SwitchFault = define("switch-fault", Hardware, Investigate,
		"Several trays of a rack lost links, ports or the fabric in the same way, or an NVSwitch reported a fatal error.", "inspect the switch and its log; if it is an NVLink switch, then reset the GPUs, one tray at a time")
	TrafficLost = define("traffic-lost", Unknown, Investigate,
		"GPUs or NICs lost traffic because of a fault that lies elsewhere.", "look for the fault on the rack's other trays and its switches")
	AwaitsReset = define("awaits-reset", Unknown, ResetGPU,
		"GPUs still need the reset that another tray's fault, or a switch's, made necessary.", "reset the GPUs of the rack, one tray at a time")
	RackSlowdown = define("rack-slowdown", Hardware, Investigate,
		"Heat or a power brake slowed most trays of a rack down.", "check the rack's coolant supply and power shelves")
	PortErrors = define("port-errors", Hardware, InspectLink,
		"An RDMA port lost its link, or its error counters rose.", "inspect the port's cable, optics and switch port")
	PCIeErrors = define("pcie-errors", Hardware, Investigate,
		"A PCIe link had uncorrected errors or many replays, or runs below its width.", "reseat the tray, and replace it if the errors return")
	HostFault = define("host-fault", Hardware, Replace,
		"The kernel reported an uncorrected error of the node's memory or processors.", "read the BMC's event log, and replace the part that it names")
	Unwitnessed = define("unwitnessed", Setup, FixSetup,
		"The kernel log or the GPUs' state went unread, and the check requires it.", "allow what the detail names, or take `witness: required` and the witness's metrics out of the check")
)
