// Package parse turns the output of GPU test tools into evidence.
//
// A parser reads a live stream in bounded memory and fails closed: its
// Evidence has Causes unless the log proves a pass.
package parse

import (
	"fmt"
	"slices"
	"strings"
)

// Metric is a number that a format yields.
type Metric struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Format describes what a parser yields. The zero Format stands for no parser.
type Format struct {
	Name    string   `json:"name"`
	Metrics []Metric `json:"metrics,omitempty"`
	// Open means that any metric name may appear.
	Open bool `json:"open,omitempty"`
	// OfOneNode means that the tool sees only the node it runs on, so one pod cannot speak for a gang.
	OfOneNode bool `json:"-"`
}

// Want is what the caller knows the run should show. A zero field is not checked.
type Want struct {
	Nodes       int `json:"nodes,omitempty"`
	GPUsPerNode int `json:"gpusPerNode,omitempty"`
	// Command is the tool's argv, which tells the DCGM level and the nvbandwidth tests.
	Command []string `json:"command,omitempty"`
	// RDMA demands that NCCL used an RDMA network, and that an inventory shows an active port.
	RDMA          bool   `json:"rdma,omitempty"`
	DriverVersion string `json:"driverVersion,omitempty"`
	VBIOSVersion  string `json:"vbiosVersion,omitempty"`
	// Rails is how many rails the pod requested, if each has a resource of its own.
	Rails int `json:"rails,omitempty"`
	// GPU is the type that the recipe was compiled for. It stands in for a name that tells nothing.
	GPU string `json:"gpu,omitempty"`
	// ViaHostMemory accepts RDMA traffic without GPUDirect.
	ViaHostMemory bool `json:"viaHostMemory,omitempty"`
	// OneNVLinkDomain demands that no traffic between the nodes took the network.
	OneNVLinkDomain bool `json:"oneNVLinkDomain,omitempty"`
	// LineRate demands a share of what the ports can carry, for traffic that no other floor judges.
	LineRate LineRate `json:"lineRate,omitempty"`
}

// Parser reads one run's output. It is not safe for concurrent use.
type Parser interface {
	// Line takes one line without its ending, and does not keep the slice.
	Line(line []byte)
	// Finish judges the lines so far. Call it once, after the last.
	Finish() Evidence
}

type registration struct {
	format Format
	start  func(Want) Parser
}

var registry = []registration{
	{dcgmFormat, newDCGM},
	{megatronFormat, newMegatron},
	{metricsFormat, newOwnMetrics},
	{ncclFormat, newNCCL},
	{nvbandwidthFormat, newNVBandwidth},
	{smiFormat, newSMI},
	{probeFormat, newProbeItems},
}

// Names lists the parsers in alphabetical order.
func Names() []string {
	names := make([]string, len(registry))
	for i, r := range registry {
		names[i] = r.format.Name
	}
	return names
}

// Describe returns the format of the named parser.
func Describe(name string) (Format, bool) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Format{}, false
	}
	format := registry[i].format
	format.Metrics = slices.Clone(format.Metrics)
	return format, true
}

// New starts the named parser.
func New(name string, want Want) (Parser, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, fmt.Errorf("unknown parser %q; the parsers are %s", name, strings.Join(Names(), ", "))
	}
	return registry[i].start(want), nil
}
