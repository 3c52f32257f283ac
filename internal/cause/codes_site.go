package cause

// What a site's NIC resources show.
var (
	NICMissing = define("nic-missing", Hardware, InspectLink,
		"A node offers less of a NIC resource than its peers, or none.", "check that adapter and its link, then the device plugin's pod on the node")
	NICUnavailable = define("nic-unavailable", Setup, FixSetup,
		"A check must use RDMA, and its pods cannot get a NIC.", "set nicResource and nicsPerNode to what the nodes offer, or rdma: false at a site without RDMA")
)
