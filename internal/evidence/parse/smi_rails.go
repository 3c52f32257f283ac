package parse

import (
	"slices"
	"strings"
)

const (
	portPrefix = "SEATRIAL_PORT "
	infiniBand = "InfiniBand"
	// maxPorts bounds memory. A tray whose adapters are in switchdev mode shows about 300.
	maxPorts = 640
)

// portLine matches a port's name, then its link_layer, state and rate as sysfs gives them.
var portLine = pattern(`^(\S{1,64})/(\d{1,4}) \| (\w{1,16}) \| \d+: (\w{1,16}) \|(?: ([\d.]+) Gb/sec)?`)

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
	if m := portLine().FindStringSubmatch(text); m != nil {
		p = port{device: m[1], number: integer(m[2]), kind: portKind{layer: m[3]}, state: m[4]}
		p.gbps, _ = measurement(m[5])
	}
	for word := range strings.FieldsSeq(text[strings.LastIndex(text, "|")+1:]) {
		switch key, value, _ := strings.Cut(clip(word, 40), "="); key {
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

type portList []port

func (l portList) where(test func(port) bool) portList {
	return slices.DeleteFunc(slices.Clone(l), func(p port) bool { return !test(p) })
}

func (l portList) gbps() (sum float64) {
	for _, p := range l {
		sum += p.gbps
	}
	return sum
}

// cabled keeps the ports that stand for a cable each. The planes are further views of InfiniBand links among them.
func (l portList) cabled() (cabled, planes portList) {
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
		case p.kind.layer == infiniBand && (count[p.device] > 2 || strings.HasPrefix(p.device, "smi")):
			planes = append(planes, p)
		case count[p.device] > 2 && p.number > 1: // in switchdev mode, all but the first represent virtual functions
		case p.virtual && !useVirtual:
		case sibling < 0:
			cabled = append(cabled, p)
		case p.active():
			cabled[sibling] = p
		}
	}
	return cabled, planes
}

// withoutDPUs drops the front end's BlueFields, if there are other ports for every GPU.
func (l portList) withoutDPUs(gpus int) portList {
	others := l.where(func(p port) bool { return !slices.Contains(blueFields, p.kind.adapter) })
	if len(others) < gpus {
		return l
	}
	return others
}

// rails picks the compute ports: the active ones of one kind and rate that together carry the most.
// Names cannot tell them, since every site has its own.
func (l portList) rails() (rails portList) {
	active := l.where(func(p port) bool { return p.active() && !p.ignored })
	for _, p := range active {
		alike := active.where(func(other port) bool { return other.kind == p.kind && other.gbps == p.gbps })
		if alike.gbps() > rails.gbps() || alike.gbps() == rails.gbps() && (p.kind.layer == infiniBand || p.gbps > rails[0].gbps) {
			rails = alike
		}
	}
	return rails
}
