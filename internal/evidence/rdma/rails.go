// Package rdma tells a node's rails from its other ports, for the inventory and for NCCL's line rate.
package rdma

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/platforms/gpus"
)

const (
	portPrefix = "SEATRIAL_PORT "
	infiniBand = "InfiniBand"
	// efa is the link_layer of AWS's adapters, whose number does not follow that of the GPUs.
	efa = "Unknown"
	// maxPorts bounds memory. A tray whose adapters are in switchdev mode shows about 300.
	maxPorts = 640
	// TrayGPUs is how many GPUs an NVL72 tray has, and the fewest for which a node has a set of rails.
	TrayGPUs = 4
)

// portLine matches a port's name, then its link_layer, state and rate as sysfs gives them.
var portLine = regexp.MustCompile(`^(\S{1,64})/(\d{1,4}) \| (\w{1,16}) \| \d+: (\w{1,16}) \|(?: ([\d.]+) Gb/sec)?`)

// blueFields are the hca_type of NVIDIA's DPUs, which serve the front end wherever other adapters serve the GPUs.
var blueFields = []string{"MT41686", "MT41692"}

// port is one port under /sys/class/infiniband.
type port struct {
	device string
	number int
	kind   portKind
	state  string
	gbps   float64
	// address is the PCI function's, and parent that of a virtual function's physical one.
	address, parent  string
	virtual, ignored bool
}

// portKind is what the rails of a node have in common.
type portKind struct{ layer, adapter string }

func (p port) active() bool { return p.state == "ACTIVE" }

// readPort reads what follows portPrefix.
func readPort(text string) (port, bool) {
	var p port
	if m := portLine.FindStringSubmatch(text); m != nil {
		p = port{device: m[1], number: evidence.Integer(m[2]), kind: portKind{layer: m[3]}, state: m[4]}
		p.gbps, _ = evidence.Measurement(m[5])
	}
	for word := range strings.FieldsSeq(text[strings.LastIndex(text, "|")+1:]) {
		switch key, value, _ := strings.Cut(evidence.Clip(word, 40), "="); key {
		case "adapter":
			p.kind.adapter = value
		case "address":
			p.address = value
		case "physfn":
			p.virtual, p.parent = true, value
		case "ignored":
			p.ignored = true
		}
	}
	return p, p.device != "" && (p.gbps > 0 || !p.active())
}

// List is the ports of one node.
type List []port

func (l List) where(test func(port) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(p port) bool { return !test(p) })
}

func (l List) gbps() (sum float64) {
	for _, p := range l {
		sum += p.gbps
	}
	return sum
}

// IsPlane reports whether the ports of a device are further views of another device's InfiniBand link.
func IsPlane(device, layer string, ports int) bool {
	return layer == infiniBand && (ports > 2 || strings.HasPrefix(device, "smi"))
}

// IsRepresentor reports whether a port that is no plane stands for a virtual function, as all but the first do in switchdev mode.
func IsRepresentor(number, ports int) bool { return ports > 2 && number > 1 }

// cabled keeps the ports that stand for a cable each. The planes are further views of InfiniBand links among them.
func (l List) cabled() (cabled, planes List) {
	count := map[string]int{}
	var fastest float64
	for _, p := range l {
		count[p.device]++
		if p.active() && !p.virtual {
			fastest = max(fastest, p.gbps)
		}
	}
	// Virtual functions stand in for physical ones that the pod cannot see, one for each.
	useVirtual := slices.ContainsFunc(l, func(p port) bool { return p.virtual && p.active() && p.gbps > fastest })
	for _, p := range l {
		sibling := slices.IndexFunc(cabled, func(other port) bool { return p.parent != "" && other.parent == p.parent })
		switch {
		case IsPlane(p.device, p.kind.layer, count[p.device]):
			planes = append(planes, p)
		case IsRepresentor(p.number, count[p.device]):
		case p.virtual && !useVirtual:
		case sibling < 0:
			cabled = append(cabled, p)
		case p.active():
			cabled[sibling] = p
		}
	}
	return cabled, planes
}

// rails picks the compute ports: the active ones of one kind and rate that together carry the most.
// Names cannot tell them, since every site has its own.
func (l List) rails() (rails List) {
	active := l.where(func(p port) bool { return p.active() && !p.ignored })
	for _, p := range active {
		alike := active.where(func(other port) bool { return other.kind == p.kind && other.gbps == p.gbps })
		if alike.gbps() > rails.gbps() || alike.gbps() == rails.gbps() && (p.kind.layer == infiniBand || p.gbps > rails[0].gbps) {
			rails = alike
		}
	}
	return rails
}

// Design is what is known of a node's rails before its ports are read.
type Design struct {
	Model gpus.Model
	// GPUs is the size of a set of rails, and Requested how many rails the pod asked for by name.
	GPUs, Requested int
}

// railSet is a node's rails, and what they lack.
type railSet struct {
	// compute leaves out the front end's BlueFields.
	compute, healthy List
	// lost are rails that are down or slow, and absent counts those that have no port at all.
	lost   List
	absent int
}

// railsOf counts, because a dead or slow rail looks just like a spare port or the front end's:
// such ports are rails if a set is incomplete without them.
func (d Design) railsOf(cabled List) railSet {
	set := railSet{compute: cabled.where(func(p port) bool { return !slices.Contains(blueFields, p.kind.adapter) })}
	if len(set.compute) < d.GPUs && !d.Model.RackFabric {
		set.compute = cabled // the rails may be BlueFields too
	}
	set.healthy = set.compute.rails()
	up := len(set.healthy)
	whole := up > 0 && up%d.GPUs == 0
	ofRails := func(p port) bool { return up > 0 && p.kind == set.healthy[0].kind }
	counted := up + len(set.compute.where(func(p port) bool { return p.ignored && ofRails(p) }))
	oneShort := counted%d.GPUs == d.GPUs-1
	completes := func(ports List) bool { return (counted+len(ports))/d.GPUs > counted/d.GPUs }

	others := set.compute.where(func(p port) bool { return !p.ignored && !slices.Contains(set.healthy, p) })
	down := others.where(func(p port) bool {
		if p.active() || whole && (p.virtual || !ofRails(p)) { // idle virtual functions, and spares
			return false
		}
		return ofRails(p) || !p.virtual && set.compute.count(p.kind) >= d.GPUs
	})
	odd := others.where(func(p port) bool { return p.active() && ofRails(p) })
	switch {
	case completes(down), set.healthy.OnEFA() && len(down) > 0:
		set.lost = down
	// Only a tray is known to have no set of storage ports like its rails, and PCIe cards often share a few adapters.
	case whole && (!d.Model.RackFabric || set.healthy[0].kind.adapter == "" || !completes(odd)), d.IsCard() && !oneShort:
	case completes(slices.Concat(down, odd)):
		// Slow rails may outweigh the sound ones.
		all := slices.Concat(set.healthy, down, odd)
		fastest := slices.MaxFunc(slices.Concat(set.healthy, odd), func(a, b port) int { return cmp.Compare(a.gbps, b.gbps) }).gbps
		sound := func(p port) bool { return p.active() && p.gbps == fastest }
		set.healthy, set.lost = all.where(sound), all.where(func(p port) bool { return !sound(p) })
	}
	if len(set.lost) > 0 {
		return set
	}
	expected := d.Requested
	// A pod that has virtual functions may see only its own.
	if d.Model.RackFabric && !set.healthy.OnEFA() && (up == 0 || !set.healthy[0].virtual) {
		expected = max(expected, TrayGPUs)
	}
	if oneShort {
		expected = max(expected, counted+1)
	}
	set.absent = max(expected-counted, 0)
	return set
}

// OnEFA reports whether a port is an Elastic Fabric Adapter's.
func (l List) OnEFA() bool {
	return slices.ContainsFunc(l, func(p port) bool { return p.kind.layer == efa })
}

// IsCard reports whether the GPUs are PCIe cards.
func (d Design) IsCard() bool { return d.Model.Type != "" && (d.Model.NVLinks == 0 || d.Model.Bridged) }

func (l List) count(kind portKind) int {
	return len(l.where(func(p port) bool { return p.kind == kind }))
}

// PortLines describes the ports under a /sys/class/infiniband as the inventory's script does, with no need of a shell.
func PortLines(class string) []string {
	read := func(path ...string) string {
		text, _ := os.ReadFile(filepath.Join(path...)) // the parser finds what is missing
		return strings.TrimSpace(string(text))
	}
	ports, _ := filepath.Glob(filepath.Join(class, "*/ports/*"))
	var lines []string
	for _, port := range ports {
		device := filepath.Dir(filepath.Dir(port))
		line := fmt.Sprintf("%s%s/%s | %s | %s | %s | adapter=%s", portPrefix, filepath.Base(device), filepath.Base(port),
			read(port, "link_layer"), read(port, "state"), read(port, "rate"), read(device, "hca_type"))
		if parent, err := os.Readlink(filepath.Join(device, "device/physfn")); err == nil {
			line += " physfn=" + filepath.Base(parent)
		}
		lines = append(lines, line)
	}
	return lines
}

// Add reports whether text is a port's line, and keeps the port if it is readable.
func (l *List) Add(text string) bool {
	rest, isPort := strings.CutPrefix(text, portPrefix)
	if isPort && len(*l) < maxPorts {
		if p, ok := readPort(rest); ok {
			*l = append(*l, p)
		}
	}
	return isPort
}

// Has reports whether a device has a port.
func (l List) Has(device string) bool {
	return slices.ContainsFunc(l, func(p port) bool { return p.device == device })
}

// Usable gives the number and the rate of the rails that a program should fill. It opened the devices, if any are given.
func (l List) Usable(node Design, devices map[string]bool) (count int, gbps float64) {
	opened := func(p port) bool { return len(devices) == 0 || devices[p.device] }
	cabled, _ := l.cabled()
	set := node.railsOf(cabled)
	// Rails that are lost count as sound, or the floor would sink with the damage.
	rails, count := set.healthy, len(set.healthy)+len(set.lost)+set.absent
	if used := rails.where(opened); len(used) == 0 || len(used) < len(rails) {
		if rails = used; len(used) == 0 {
			cabled, _ = l.where(opened).cabled()
			rails = cabled.rails()
		}
		count = max(len(rails), set.absent)
	}
	if len(rails) == 0 {
		return 0, 0
	}
	return count, rails[0].gbps
}
