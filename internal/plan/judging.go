package plan

import (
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
	// The floor holds for gangs of MinNodes to MaxNodes that lie within one rack.
	MinNodes int    `json:"minNodes"`
	MaxNodes int    `json:"maxNodes"`
	Source   string `json:"source"`
}

// Rule writes the floor as an expectation.
func (f Floor) Rule() string { return fmt.Sprintf("%s >= %g", f.Metric, f.AtLeast) }

// Span is how far a gang reaches.
type Span struct{ Nodes, Racks int }

// FloorsFor returns the floors that a gang is comparable with.
func (d Demands) FloorsFor(span Span) []Floor {
	return slices.DeleteFunc(slices.Clone(d.Floors), func(f Floor) bool {
		return span.Racks > 1 || span.Nodes < f.MinNodes || span.Nodes > f.MaxNodes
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
