package cause

// What a site's NIC resources show.
var (
	NICMissing = define("nic-missing", Hardware, InspectLink,
		"A node offers less of a NIC resource than its peers, or none.", "check that adapter and its link, then the device plugin's pod on the node")
	NICUnavailable = define("nic-unavailable", Setup, FixSetup,
		"A check must use RDMA, and its pods cannot get a NIC, a RoCE address on it, or memory to pin for it.",
		"set nicResource to what the nodes offer, or rdma: false at a site without RDMA; for RoCE, set nicNetwork or hostNetwork, and check NCCL_IB_GID_INDEX; to pin memory, raise the memlock limit")
)
