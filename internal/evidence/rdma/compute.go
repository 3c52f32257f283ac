package rdma

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Rail is a compute port.
type Rail struct {
	// ID is as in mlx5_1/1.
	ID, Device string
	Port       int
	// Address is the PCI function's, and Place that of the physical one, which is the same on every like node.
	Address, Place string
	Adapter        string
	Ethernet       bool
	State          string
	Gbps           float64
	// Lost means that it is down, or slower than the node's other rails.
	Lost bool
}

// Rails lists the compute ports under a /sys/class/infiniband in PCI order, and counts those that are missing.
// ignored holds the words of SEATRIAL_IGNORE_PORTS.
func Rails(class string, ignored []string, node Design) (rails []Rail, absent int) {
	var all List
	for _, line := range PortLines(class) {
		all.Add(line)
	}
	for i, p := range all {
		all[i].ignored = slices.Contains(ignored, p.device) || slices.Contains(ignored, p.String())
		if target, err := os.Readlink(filepath.Join(class, p.device, "device")); err == nil {
			all[i].address = filepath.Base(target)
		}
	}
	cabled, _ := all.cabled()
	set := node.railsOf(cabled)
	for _, p := range slices.Concat(set.healthy, set.lost) {
		rails = append(rails, Rail{
			ID: p.String(), Device: p.device, Port: p.number, Address: p.address, Place: cmp.Or(p.parent, p.address),
			Adapter: p.kind.adapter, Ethernet: p.kind.layer != infiniBand, State: p.state, Gbps: p.gbps, Lost: slices.Contains(set.lost, p),
		})
	}
	slices.SortStableFunc(rails, func(a, b Rail) int { return cmp.Or(cmp.Compare(a.Place, b.Place), a.Port-b.Port) })
	return rails, set.absent
}
