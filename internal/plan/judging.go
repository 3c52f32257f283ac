package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// Demands is what a check must show beyond its parser's own rules and its expectations.
type Demands struct {
	// Floors are the catalog's that fit the check's GPU and settings. Which of them fits a gang is known only in the run.
	Floors []Floor `json:"floors,omitempty"`
	// SpeedIsOpen says that the parser measures speed, and that no expectation judges it.
	SpeedIsOpen bool `json:"speedIsOpen,omitempty"`

	RDMA RDMA `json:"rdma,omitzero"`
	// ViaHostMemory accepts RDMA traffic without GPUDirect.
	ViaHostMemory bool `json:"viaHostMemory,omitempty"`
	// NVLinkInRack demands that traffic between the nodes of a rack stays off the network.
	NVLinkInRack bool `json:"nvlinkInRack,omitempty"`
	// GPU is the type that an inventory is held to if its GPUs' name tells nothing.
	GPU string `json:"gpu,omitempty"`

	DriverVersion string `json:"driverVersion,omitempty"`
	VBIOSVersion  string `json:"vbiosVersion,omitempty"`
	// SameInRack names the facts that must not differ between the nodes of a rack.
	SameInRack []string `json:"sameInRack,omitempty"`

	Stall Stall `json:"stall,omitzero"`
	// TensorParallel must divide a gang's GPUs.
	TensorParallel int `json:"tensorParallel,omitempty"`
}

// Floor is the least that a healthy gang of a certain size reaches.
type Floor struct {
	Metric  string  `json:"metric"`
	AtLeast float64 `json:"atLeast"`
	// The floor holds for gangs of MinNodes to MaxNodes, which is 0 for no limit. Unless AcrossRacks, they must lie within one rack.
	MinNodes    int  `json:"minNodes"`
	MaxNodes    int  `json:"maxNodes"`
	AcrossRacks bool `json:"acrossRacks,omitempty"`
	// Form limits it to GPUs of one form factor.
	Form   string `json:"form,omitempty"`
	Source string `json:"source"`
}

// Rule writes the floor as an expectation.
func (f Floor) Rule() string { return fmt.Sprintf("%s >= %g", f.Metric, f.AtLeast) }

// Gangs words the sizes that the floor holds for.
func (f Floor) Gangs() string {
	size := fmt.Sprintf("%d to %d nodes", f.MinNodes, f.MaxNodes)
	switch f.MaxNodes {
	case 0:
		size = fmt.Sprintf("%d or more nodes", f.MinNodes)
	case 1:
		return "one node"
	case f.MinNodes:
		size = fmt.Sprintf("%d nodes", f.MinNodes)
	}
	if f.AcrossRacks {
		return size
	}
	return size + " of a rack"
}

// SXM is the form that a GPU is taken to have unless its name says otherwise.
const SXM = "sxm"

// FitsForm takes the form of a PCIe card, or nothing for any other GPU.
func (f Floor) FitsForm(card string) bool { return f.Form == "" || f.Form == cmp.Or(card, SXM) }

// Span is how far a gang reaches.
type Span struct {
	Nodes, Racks int
	// Card is the form of the gang's GPUs if any is a PCIe card.
	Card string
}

// FloorsFor returns the floors that a gang is comparable with. A check of scope once counts as one node.
func (d Demands) FloorsFor(span Span) []Floor {
	nodes := max(span.Nodes, 1)
	return slices.DeleteFunc(slices.Clone(d.Floors), func(f Floor) bool {
		return span.Racks > 1 && !f.AcrossRacks || nodes < f.MinNodes || f.MaxNodes > 0 && nodes > f.MaxNodes || !f.FitsForm(span.Card)
	})
}

// Reach says which gangs use the NICs.
type Reach string

// The reaches.
const (
	ReachAlways      Reach = "always"
	ReachAcrossNodes Reach = "across nodes"
	ReachAcrossRacks Reach = "across racks"
)

// RDMA says when falling back to sockets is a fault. The zero value is never.
type RDMA struct {
	Used Reach `json:"used"`
	// IfNICFound leaves it to discovery's search for a NIC resource whether the hardware has RDMA at all.
	IfNICFound bool `json:"ifNICFound,omitempty"`
}

// Expected reports whether a gang must show RDMA.
func (r RDMA) Expected(span Span, nicFound bool) bool {
	used := r.Used == ReachAlways || (r.Used == ReachAcrossNodes && span.Nodes > 1) || (r.Used == ReachAcrossRacks && span.Racks > 1)
	return used && (nicFound || !r.IfNICFound)
}

// Stall ends training that has stopped making steps, long before its budget.
type Stall struct {
	FirstStep Seconds `json:"firstStepTimeout"`
	NextStep  Seconds `json:"stallTimeout"`
}
