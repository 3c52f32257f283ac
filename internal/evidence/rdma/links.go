package rdma

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Link is a port that stands for a cable.
type Link struct {
	// Address is that of the physical PCI function.
	Device, Address string
	// Spare means that it is down and is no rail.
	Spare bool
}

// Links lists the cables under a /sys/class/infiniband, less the devices and ports that are to be ignored.
func Links(class string, ignored []string) (links []Link) {
	ports := Ports{Findings: new(evidence.Findings)}
	for _, line := range PortLines(class) {
		ports.Read(line)
	}
	for i, p := range ports.all {
		ports.all[i].ignored = slices.Contains(ignored, p.device) || slices.Contains(ignored, p.String())
	}
	ports.Judge(true, Design{GPUs: TrayGPUs})
	cabled, _ := ports.all.cabled()
	// The inventory names the ports that it misses, unless there are several on Ethernet.
	lost := Design{GPUs: TrayGPUs}.railsOf(cabled).lost
	missed := func(p port) bool {
		return slices.Contains(lost, p) || slices.ContainsFunc(ports.Causes, func(c cause.Cause) bool { return c.Part == p.part() || c.Code == cause.NoActivePort })
	}
	for _, p := range cabled.where(func(p port) bool { return !p.ignored }) {
		function, _ := os.Readlink(filepath.Join(class, p.device, "device"))
		if function == "" {
			continue // a software device has no cable of its own
		}
		links = append(links, Link{Device: p.device, Address: cmp.Or(p.parent, filepath.Base(function)), Spare: !p.active() && !missed(p)})
	}
	return links
}
