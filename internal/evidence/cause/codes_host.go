package cause

// What the checks of a tray's disk, memory and optics show.
var (
	DiskFault = define("disk-fault", Hardware, Replace,
		"A disk gave an I/O error, or returned other data than was written.", "read the kernel log and the disk's SMART log, and replace the disk that they name")
	MemoryFault = define("memory-fault", Hardware, Investigate,
		"A CPU socket or its memory gave wrong results.", "read the BMC's event log, and run the vendor's memory diagnostic")
	OpticsFault = define("optics-fault", Hardware, InspectLink,
		"A port has too many bit errors, or its transceiver reports a fault or a value out of range.",
		"clean and reseat the fibre at both ends, and replace the transceiver if the fault stays")
)
