package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Noun is "tray" for a run whose nodes told their slots, and otherwise "node".
func (r *Report) Noun() string {
	if slices.ContainsFunc(r.Nodes, func(n verdict.Node) bool { return n.Tray.Slot != "" }) {
		return "tray"
	}
	return "node"
}

func (r *Report) node(name string) (verdict.Node, bool) {
	if at := slices.IndexFunc(r.Nodes, func(n verdict.Node) bool { return n.Name == name }); at >= 0 {
		return r.Nodes[at], true
	}
	return verdict.Node{}, false
}

// labelled joins the values that are known, each after its label. The arguments alternate.
func labelled(pairs ...string) string {
	var known []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			known = append(known, pair[0]+pair[1])
		}
	}
	return oneLine(strings.Join(known, ", "))
}

// place has the rack's serial too, since one NVLink domain may fill two cabinets.
func place(node verdict.Node) string {
	return labelled("rack ", node.Rack, "slot ", node.Tray.Slot, "rack serial ", node.Tray.RackSerial)
}

func (r *Report) rackSerials(rack string) string {
	serials := sets.New[string]()
	for _, node := range r.Nodes {
		if rack != "" && node.Rack == rack {
			serials.Insert(node.Tray.RackSerial)
		}
	}
	return labelled("rack serial ", text.Some(sets.List(serials.Delete("")), 4))
}

// located completes the parts that a tool knew only by UUID or PCI address. An address says nothing after a swap.
func (r *Report) located(node verdict.Node, causes cause.List) cause.List {
	causes = slices.Clone(causes)
	for i, c := range causes {
		if c.Part.UUID != "" || (c.Part.Serial == "" && r.Changed[node.Name] == nil) {
			causes[i].Part = node.Tray.Locate(c.Part)
		}
	}
	return causes
}

func partsOf(causes cause.List) []string {
	var names []string
	for _, c := range causes {
		names = append(names, partName(c.Part))
	}
	return text.Distinct(names)
}

var kindNames = map[cause.PartKind]string{cause.GPU: "GPU", cause.NVLink: "GPU", cause.NIC: "NIC"}

// partName is the part as a technician finds it, as in "GPU 2 (module 4, serial 1650012), NVLink 11".
// It is empty for a part of which only the kind is known.
func partName(p cause.Part) string {
	id, link := p.ID, p.Link()
	if link != "" {
		id = strings.TrimSuffix(strings.TrimSuffix(id, link), "/")
	}
	marks := labelled("module ", p.Module, "serial ", p.Serial)
	if p.Module == "" {
		// Two GPUs may share a serial.
		marks = labelled("serial ", p.Serial, "", p.UUID, "PCI ", p.Address)
	}
	name := strings.TrimSpace(cmp.Or(kindNames[p.Kind], string(p.Kind)) + " " + id)
	switch {
	case marks != "":
		name += " (" + marks + ")"
	case id == "":
		name = ""
	}
	return labelled("", name, "NVLink ", link)
}

// TrayLines lists a tray's place and parts.
func TrayLines(tray witness.Tray) []string {
	lines := present(labelled("rack serial ", tray.RackSerial, "slot ", tray.Slot, "tray index ", tray.Index, "driver ", tray.Driver))
	for _, gpu := range tray.GPUs {
		lifetime := fmt.Sprintf("%d uncorrected and %d corrected ECC errors, %d remapped rows", gpu.Lifetime.UncorrectedECC, gpu.Lifetime.CorrectedECC, gpu.Lifetime.RemappedRows)
		if gpu.Lifetime == (witness.Lifetime{}) {
			lifetime = "no errors recorded"
		}
		lines = append(lines, fmt.Sprintf("GPU %d: %s; lifetime: %s", gpu.Index,
			labelled("", gpu.Name, "module ", gpu.Module, "serial ", gpu.Serial, "", gpu.UUID, "PCI ", gpu.Address, "VBIOS ", gpu.VBIOS), lifetime))
	}
	for _, nic := range tray.NICs {
		lines = append(lines, "NIC "+oneLine(nic.Name)+": "+labelled("", nic.Model, "PCI ", nic.Address, "firmware ", nic.Firmware, "GUID ", nic.GUID))
	}
	return lines
}
