package rdmabw

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// In an NVL72 tray a NIC and its GPU share no PCIe bridge. These give the GPU for each of the NICs' PCI domains, both in PCI order.
// The sources are Azure's azurehpc-health-checks, and NVIDIA's guide to GPUDirect RDMA on Grace Blackwell with ConnectX-8.
var (
	trayDomains = []string{"0000", "0002", "0010", "0012"}
	straight    = []int{0, 1, 2, 3}
	crossed     = []int{1, 0, 3, 2}
	// crossedTrays always have ConnectX-8, wired for Data Direct.
	crossedTrays = []string{"gb300"}
	// dataDirectAdapters are the hca_type of ConnectX-8, and of a virtual function, which does not tell its adapter.
	dataDirectAdapters = []string{"MT4131", "MT4126"}
)

// The starts of a modalias: Data Direct's own PCI function, and any device of NVIDIA's.
const (
	dataDirectFunction = "pci:v000015B3d00002100"
	nvidiaDevice       = "pci:v000010DE"
	displayClass       = "bc03"
)

// path is how a NIC reaches GPU memory.
type path struct {
	gpu        string
	dataDirect bool
}

// pci is the root of a sysfs.
type pci string

func (p pci) folder(address string) string {
	return filepath.Join(string(p), "bus/pci/devices", address)
}

// pair gives each rail its GPU.
func (p pci) pair(model gpus.Model, held []string, rails []rdma.Rail) ([]path, error) {
	functions, inNode := p.inventory()
	if model.RackFabric {
		inNode = rdma.TrayGPUs
	}
	// Through a distant GPU, a sound NIC would look slow.
	if len(held) < inNode {
		return nil, fmt.Errorf("the pod holds %d of the node's %d GPUs, and each NIC needs its own; raise gpusPerNode", len(held), inNode)
	}
	paths, served := make([]path, len(rails)), map[string]int{}
	for i, rail := range rails {
		isCrossed := slices.Contains(crossedTrays, model.Type)
		path := path{dataDirect: slices.Contains(dataDirectAdapters, rail.Adapter) && (isCrossed || functions != nil)}
		card := p.cardOf(rail.Place)
		twin := slices.IndexFunc(functions, func(f string) bool { return card != "" && p.cardOf(f) == card })
		switch {
		case twin >= 0:
			path.gpu, path.dataDirect = p.nearest(functions[twin], held, served), true
		case model.RackFabric:
			domain, _, _ := strings.Cut(rail.Place, ":")
			position := slices.Index(trayDomains, domain)
			if !inTrayDomains(rails) { // a virtual machine has renumbered them
				position = i * rdma.TrayGPUs / len(rails)
			}
			if path.gpu = held[straight[position]]; isCrossed || path.dataDirect {
				path.gpu = held[crossed[position]]
			}
		default:
			path.gpu = p.nearest(rail.Place, held, served)
		}
		paths[i] = path
		served[path.gpu]++
	}
	return paths, nil
}

func inTrayDomains(rails []rdma.Rail) bool {
	domains := map[string]bool{}
	for _, rail := range rails {
		domain, _, _ := strings.Cut(rail.Place, ":")
		if domains[domain] = true; !slices.Contains(trayDomains, domain) {
			return false
		}
	}
	return len(domains) > 1 || len(rails) <= 2
}

// inventory finds Data Direct's functions, and counts the GPUs.
func (p pci) inventory() (functions []string, gpus int) {
	devices, _ := os.ReadDir(p.folder(""))
	for _, device := range devices {
		switch alias := read(p.folder(device.Name()), "modalias"); {
		case strings.HasPrefix(alias, dataDirectFunction):
			functions = append(functions, device.Name())
		case strings.HasPrefix(alias, nvidiaDevice) && strings.Contains(alias, displayClass):
			gpus++
		}
	}
	return functions, gpus
}

// cardOf is the keyword V3 of a function's vital product data, which all functions of one card share. Only root can read it.
func (p pci) cardOf(address string) string {
	const nameTag, readOnlyTag = 0x82, 0x90
	data, _ := os.ReadFile(filepath.Join(p.folder(address), "vpd"))
	if len(data) < 3 || data[0] != nameTag {
		return ""
	}
	data = data[min(3+int(data[1])+int(data[2])<<8, len(data)):]
	if len(data) < 3 || data[0] != readOnlyTag {
		return ""
	}
	for data = data[3:]; len(data) >= 3 && len(data) >= 3+int(data[2]); data = data[3+int(data[2]):] {
		if bytes.HasPrefix(data, []byte("V3")) {
			return string(data[3 : 3+int(data[2])])
		}
	}
	return ""
}

// nearest prefers the GPU under the most bridges in common, then one on the same socket, then the one with the fewest NICs.
func (p pci) nearest(address string, held []string, served map[string]int) string {
	ancestors := func(address string) []string {
		resolved, _ := filepath.EvalSymlinks(p.folder(address)) // with no topology, all are as near
		return strings.Split(resolved, "/")
	}
	own, socket := ancestors(address), read(p.folder(address), "numa_node")
	distance := func(gpu string) []int {
		other, shared, remote := ancestors(gpu), 0, 0
		for shared < min(len(own), len(other)) && own[shared] == other[shared] {
			shared++
		}
		if read(p.folder(gpu), "numa_node") != socket {
			remote = 1
		}
		return []int{-shared, remote, served[gpu]}
	}
	return slices.MinFunc(held, func(a, b string) int { return slices.Compare(distance(a), distance(b)) })
}
