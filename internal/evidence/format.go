// Package evidence is what the output of a GPU test tool shows, and the means to collect it.
// Each tool's format has a folder below this one, and package formats lists them.
//
// A parser reads a live stream in bounded memory and fails closed: its
// Evidence has Causes unless the log proves a pass.
package evidence

import (
	"slices"
	"strings"
)

// Bytes is the unit of a size, which a report scales.
const Bytes = "B"

// Metric is a number that a format yields.
type Metric struct {
	Name        string
	Description string
	// Label is what a report calls it, and Unit follows its value there.
	Label, Unit string
	// Speed means that a broken rule on it is too-slow, and that any rule on it replaces the line rate's floor.
	Speed bool
	// Compared marks a speed by which like-sized gangs are compared. More must be better.
	Compared bool
	// Scatter is the share by which healthy peers may differ, where that is above the usual tolerance.
	Scatter float64
}

// Format describes what a parser yields. The zero Format stands for no parser.
type Format struct {
	Name    string
	Metrics []Metric
	// Open means that any metric name may appear.
	Open bool
	// OfOneNode means that the tool sees only the node it runs on, so one pod cannot speak for a gang.
	OfOneNode bool
	// SpeedSuffix ends the names that are speeds in an Open format.
	SpeedSuffix string
	// Scripts print what the parser reads. A catalog entry names one as ${key}.
	Scripts map[string]string
	// Settings are the keys of a recipe that need this parser, and Facts what its sameInRack can name.
	Settings, Facts []string
	// IsInventory means that the tool lists a node's GPUs and ports, so it is told the GPU type and whether to expect RDMA.
	IsInventory bool
	// IgnoresNICs means that a nicResource in a recipe's defaults is not meant for the tool.
	IgnoresNICs bool
	// MeasuresHost means that unpacking an image on the node would lower its figures.
	MeasuresHost bool
	// Scratch is a folder that the tool writes to, so a volume that is mounted there must be a disk's file system.
	Scratch string
	// Routes is set if the log shows which way traffic between GPUs went. It takes the command's environment.
	Routes func(env map[string]string) Routes
	// Driver is a command of the agent's binary that runs the tool on every NIC, between pairs of nodes.
	// It judges speed and finds the culprits itself.
	Driver string
	// DriverFloors gives, by a flag of the Driver, the metric whose floor that flag sets.
	DriverFloors map[string]string
	// New starts a parser.
	New func(Want) Parser
	// Cite marks the lines that the causes rest on, if the log is of this format.
	Cite func(*Quotation)
}

// Drives reports whether a check's command is the format's Driver.
func (f Format) Drives(command []string) bool {
	return f.Driver != "" && len(command) > 1 && command[1] == f.Driver
}

// OwnLimits writes as rules the floors that a command gives the Driver.
func (f Format) OwnLimits(command []string) (rules []string) {
	for i := 1; i < len(command) && f.Drives(command); i++ {
		if metric := f.DriverFloors[command[i-1]]; metric != "" {
			rules = append(rules, metric+" >= "+command[i])
		}
	}
	return rules
}

// Routes is where a tool sends its traffic.
type Routes struct {
	// NVLinkBetweenNodes means that it uses a rack's NVLink fabric if there is one.
	NVLinkBetweenNodes bool
	// OnlyNICs means that even the GPUs of one node talk through the NICs.
	OnlyNICs bool
	LineRate LineRate
}

// Compared lists the speeds by which like-sized gangs are compared.
func (f Format) Compared() (names []string) {
	for _, metric := range f.Metrics {
		if metric.Compared {
			names = append(names, metric.Name)
		}
	}
	return names
}

// MeasuresSpeed reports whether a rule on a metric judges speed.
func (f Format) MeasuresSpeed(name string) bool {
	return f.SpeedSuffix != "" && strings.HasSuffix(name, f.SpeedSuffix) ||
		slices.ContainsFunc(f.Metrics, func(m Metric) bool { return m.Name == name && m.Speed })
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
	// HigherIsBetter holds the metrics that the check declares under compare, so that the worst of their parts can be told.
	HigherIsBetter map[string]bool `json:"higherIsBetter,omitempty"`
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

// OpenEnded is implemented by a Parser whose log has no closing line, so that only a missing newline shows a cut.
type OpenEnded interface {
	// Unended says, before Finish, that the last line had no newline.
	Unended()
}

// Stepper is implemented by a Parser whose tool reports progress, so that a caller can detect a stall.
type Stepper interface {
	// Steps counts the progress lines that reached a new iteration. It may be called while
	// another goroutine feeds the parser. It stays 0 in a pod that prints no progress.
	Steps() int
}

// LineRate says whose ports a collective's speed is held to. The zero value holds it to none.
type LineRate string

// The line rates.
const (
	// OfNode applies if NVLink gathers a node's traffic, so that one ring can fill every rail.
	OfNode LineRate = "node"
	// OfGPU applies if each GPU sends through its own rail alone.
	OfGPU LineRate = "gpu"
)
