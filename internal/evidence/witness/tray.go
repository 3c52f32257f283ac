package witness

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Tray is where a node is and what it is made of. Its JSON is stored. What the node does not tell is empty.
type Tray struct {
	RackSerial string `json:"rackSerial,omitempty"`
	// Slot counts switch trays too, and Index only compute trays. Both are as nvidia-smi prints them.
	Slot   string `json:"slot,omitempty"`
	Index  string `json:"trayIndex,omitempty"`
	Driver string `json:"driverVersion,omitempty"`
	GPUs   []GPU  `json:"gpus,omitempty"`
	NICs   []NIC  `json:"nics,omitempty"`
}

// GPU is known by its UUID, since the two GPUs of a superchip share a serial.
type GPU struct {
	Index   int    `json:"index"`
	Name    string `json:"name,omitempty"`
	UUID    string `json:"uuid,omitempty"`
	Serial  string `json:"serial,omitempty"`
	Address string `json:"address,omitempty"`
	// Module is its position in the tray, which is not its index.
	Module   string   `json:"module,omitempty"`
	VBIOS    string   `json:"vbiosVersion,omitempty"`
	Lifetime Lifetime `json:"lifetime,omitzero"`
}

// Lifetime holds the counts that neither a reset nor a reboot clears.
type Lifetime struct {
	UncorrectedECC int64 `json:"uncorrectedEcc,omitempty"`
	CorrectedECC   int64 `json:"correctedEcc,omitempty"`
	RemappedRows   int64 `json:"remappedRows,omitempty"`
}

// NIC is an RDMA adapter.
type NIC struct {
	Name     string `json:"name"`
	Address  string `json:"address,omitempty"`
	Model    string `json:"model,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	GUID     string `json:"guid,omitempty"`
}

// Part is the GPU as a cause names it.
func (g GPU) Part() cause.Part {
	return cause.Part{Kind: cause.GPU, ID: strconv.Itoa(g.Index), UUID: g.UUID, Serial: g.Serial, Address: g.Address, Module: g.Module}
}

// Part is the adapter as a cause names it.
func (n NIC) Part() cause.Part { return cause.Part{Kind: cause.NIC, ID: n.Name, Address: n.Address} }

// IsZero reports whether nothing is known of the tray.
func (t Tray) IsZero() bool { return t.Equal(Tray{}) }

// Equal reports whether two readings agree in every field.
func (t Tray) Equal(other Tray) bool {
	return t.RackSerial == other.RackSerial && t.Slot == other.Slot && t.Index == other.Index && t.Driver == other.Driver &&
		slices.Equal(t.GPUs, other.GPUs) && slices.Equal(t.NICs, other.NICs)
}

// Updated takes in a later reading, which may have seen less: a pod sees only its own GPUs, and a lost GPU tells nothing.
// A part takes the place of the one at its address.
func (t Tray) Updated(now Tray) Tray {
	return Tray{
		RackSerial: cmp.Or(now.RackSerial, t.RackSerial), Slot: cmp.Or(now.Slot, t.Slot), Index: cmp.Or(now.Index, t.Index), Driver: cmp.Or(now.Driver, t.Driver),
		GPUs: replaced(t.GPUs, now.GPUs, func(g GPU) (string, bool) { return g.Address, g.UUID != "" }),
		NICs: replaced(t.NICs, now.NICs, func(n NIC) (string, bool) { return n.Address + " " + n.Name, true }),
	}
}

func replaced[P any](old, now []P, identify func(P) (place string, known bool)) []P {
	parts := slices.Clone(old)
	for _, part := range now {
		place, known := identify(part)
		switch at := slices.IndexFunc(parts, func(p P) bool { other, _ := identify(p); return other == place }); {
		case at < 0:
			parts = append(parts, part)
		case known:
			parts[at] = part
		}
	}
	return parts
}

// Locate completes a part that a source knew only by its UUID or PCI address.
// An NVLink link's ID becomes its GPU's index and its own number, as in 2/11.
func (t Tray) Locate(part cause.Part) cause.Part {
	for _, gpu := range t.GPUs {
		if (part.UUID == "" || part.UUID != gpu.UUID) && (part.UUID != "" || !SameDevice(part.Address, gpu.Address)) {
			continue
		}
		found := gpu.Part()
		if link := part.Link(); link != "" {
			found.Kind, found.ID = cause.NVLink, found.ID+"/"+link
		}
		return found
	}
	for _, nic := range t.NICs {
		if part.ID == "" && part.Address != "" && part.Address == nic.Address {
			return nic.Part()
		}
	}
	return part
}

// SameDevice compares PCI addresses without their functions. The kernel writes 0008:06:00 where nvidia-smi writes 00000008:06:00.0.
func SameDevice(a, b string) bool {
	device := func(address string) string {
		address, _, _ = strings.Cut(strings.ToLower(address), ".")
		return strings.TrimLeft(address, "0")
	}
	return a != "" && b != "" && device(a) == device(b)
}
