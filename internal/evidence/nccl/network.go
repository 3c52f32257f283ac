package nccl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// maxHosts bounds memory, far above any real gang.
const maxHosts = 1 << 12

// ncclNetwork follows which transport NCCL chose, which it logs under NCCL_DEBUG=INFO.
type ncclNetwork struct {
	name string
	// route is the first that took the network.
	route string
	// Each host decides these for itself, and one rank that fell back is enough.
	overTCP, viaHostMemory fallbacks
}

func (n *ncclNetwork) read(text string) {
	if _, name, ok := strings.Cut(text, "INFO Using network "); ok {
		n.name = name
		n.overTCP.add(text, name, isTCP(name))
	} else if _, route, ok := strings.Cut(text, " via NET/"); ok {
		// A route reads NAME/DEVICE, then any of (PROXY RANK), /GDRDMA, (PCI) and /Shared.
		n.name, _, _ = strings.Cut(route, "/")
		n.route = cmp.Or(n.route, route)
		n.overTCP.add(text, n.name, isTCP(n.name))
		n.viaHostMemory.add(text, route, !strings.Contains(route, "/GDRDMA"))
	} else if _, provider, ok := strings.Cut(text, "NET/OFI Selected "); ok {
		// Libfabric keeps its name when it runs over TCP.
		n.overTCP.add(text, provider, isTCP(provider))
	}
}

func isTCP(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "socket") || strings.Contains(name, "tcp")
}

func (n *ncclNetwork) judge(f *evidence.Findings, want evidence.Want) {
	f.Fact("network", n.name)
	if want.OneNVLinkDomain && n.route != "" {
		f.Fail(cause.NVLinkUnused, "NCCL sent traffic inside the rack via NET/%s, so NVLink between the nodes is off", n.route)
	}
	switch {
	case !want.RDMA:
	case n.overTCP.first != "":
		n.overTCP.report(f, cause.New(cause.RDMAUnused, "NCCL used sockets (%s), expected RDMA", n.overTCP.first))
	case n.name == "":
		f.Gap("NCCL never said which network it used, expected RDMA; it says so with NCCL_DEBUG=INFO")
	case n.viaHostMemory.first != "" && !want.ViaHostMemory:
		n.viaHostMemory.report(f, cause.New(cause.GPUDirectUnused, "NCCL did not use GPUDirect: the route via NET/%s lacks GDRDMA", n.viaHostMemory.first))
	}
}

// fallbacks says of each host whether it took the slower way.
type fallbacks struct {
	first string
	hosts map[string]bool
}

func (b *fallbacks) add(line, way string, fellBack bool) {
	if fellBack {
		b.first = cmp.Or(b.first, way)
	}
	if b.hosts == nil {
		b.hosts = map[string]bool{}
	}
	if host := evidence.HostOf(line); host != "" && len(b.hosts) < maxHosts {
		b.hosts[host] = b.hosts[host] || fellBack
	}
}

// report names the hosts only if others did better, since otherwise it is the site's doing.
func (b *fallbacks) report(f *evidence.Findings, c cause.Cause) {
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(b.hosts)), func(host string) bool { return !b.hosts[host] })
	if len(hosts) == 0 || len(hosts) == len(b.hosts) {
		f.Found(c)
		return
	}
	for _, host := range hosts {
		f.Found(cause.New(c.Code, "on %s, %s", host, c.Detail).On(host))
	}
}
