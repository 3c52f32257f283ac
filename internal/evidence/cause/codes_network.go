package cause

// What a test of each NIC shows.
var (
	NICSlow = define("nic-slow", Hardware, InspectLink,
		"A NIC is below its floor, and its partners are not the reason.", "inspect the port's cable, optics and switch port, then the NIC's PCIe link")
	FabricSlow = define("fabric-slow", Hardware, InspectLink,
		"A rail is slow or down on a whole rack, or traffic between racks is slow.", "inspect the switch or the uplinks that the message names, before any tray")
)
