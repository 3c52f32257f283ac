// Package agent runs inside a workload pod, as its first process. It waits for the gang, starts the
// command, enforces the budget, parses the output at its source and leaves a Result for the runner.
package agent

import (
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/plan"
)

// What the runner puts in a workload pod for the agent.
const (
	Binary = plan.AgentDir + "/bin/seatrial-runner"
	// KeyDir holds the gang's certificate and key.
	KeyDir = plan.AgentDir + "/key"
	// Port is where a gang's first pod listens for the others.
	Port = 29400

	EnvSpec  = "SEATRIAL_AGENT"
	EnvNode  = "SEATRIAL_NODE"
	EnvIndex = "JOB_COMPLETION_INDEX"
	// EnvMaskPrefix marks a variable whose value comes from a Secret and must not be printed.
	EnvMaskPrefix = "SEATRIAL_MASK_"
)

// The runner binary's commands inside a workload pod.
const (
	CommandInstall = "install"
	CommandAgent   = "agent"
	CommandRsh     = "rsh"
	CommandRank    = "rank"
	CommandDriver  = perftest.Driver
	// CommandKernelLog runs in a container of its own.
	CommandKernelLog = "kernel-log"
)

// Lines of the agent's own in a pod's log.
const (
	MarkerPrefix  = "[seatrial] "
	MarkerTimeout = MarkerPrefix + "the budget ran out"
	MarkerEnd     = MarkerPrefix + "ended: "
	// MarkerWitness begins a reading or a kernel line, and MarkerRecord the witness's record so far, packed.
	MarkerWitness = MarkerPrefix + "witness: "
	MarkerRecord  = MarkerPrefix + "record: "
)

// untestedPrefix begins a line by which a command that then fails says that this proves nothing about the hardware.
const untestedPrefix = "SEATRIAL_UNTESTED "

// Spec is the agent's orders.
type Spec struct {
	Command      []string            `json:"command"`
	Verify       []string            `json:"verify,omitempty"`
	Launcher     plan.Launcher       `json:"launcher"`
	LauncherPath string              `json:"launcherPath,omitempty"`
	LauncherArgs []string            `json:"launcherArgs,omitempty"`
	SearchPaths  map[string][]string `json:"searchPaths,omitempty"`
	Clock        plan.Clock          `json:"clock"`
	Contract     plan.Contract       `json:"contract,omitempty"`

	// Nodes is the gang in rank order, and Leader the address of its first pod if there are several.
	Nodes       []string `json:"nodes,omitempty"`
	Leader      string   `json:"leader,omitempty"`
	GPUsPerNode int      `json:"gpusPerNode,omitempty"`
	// LeastCPUs is the lowest CPU limit under which the command is run.
	LeastCPUs int `json:"leastCPUs,omitempty"`
	// Racks gives the places in Nodes of each rack's nodes, to a command that pairs them itself.
	Racks map[string][]int `json:"racks,omitempty"`

	Parser  string        `json:"parser,omitempty"`
	Want    evidence.Want `json:"want,omitzero"`
	Stall   plan.Stall    `json:"stall,omitzero"`
	Witness *plan.Witness `json:"witness,omitempty"`
	// MaskPaths are mounts of Secrets, whose content must not be printed.
	MaskPaths []string `json:"maskPaths,omitempty"`
	// ReportBytes is this container's part of the kubelet's room for termination messages.
	ReportBytes int `json:"reportBytes"`
}

// Cause is why a pod's work ended badly.
type Cause string

// The causes. The first three are evidence of a fault; the others mean that nothing was proven.
const (
	Crashed   Cause = "crashed"
	TimedOut  Cause = "timed out"
	Witnessed Cause = "witnessed"
	Unstarted Cause = "unstarted"
	Stopped   Cause = "stopped"
	Lost      Cause = "lost"
)

// TimeoutDetail quotes the clock that fired.
func TimeoutDetail(clock plan.Clock) string {
	return "hung: still running at the end of its timeout of " + clock.Timeout.String()
}

// Fault is something that went wrong on one node.
type Fault struct {
	Cause  Cause  `json:"cause"`
	Node   string `json:"node"`
	Detail string `json:"detail"`
	// ExitCode is set for a command that ended by itself.
	ExitCode int `json:"exitCode,omitempty"`
}
