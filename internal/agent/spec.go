// Package agent runs inside a workload pod, as its first process. It waits for the gang, starts the
// command, enforces the budget, parses the output at its source and leaves a Result for the runner.
package agent

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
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
)

// Lines of the agent's own in a pod's log.
const (
	MarkerPrefix  = "[seatrial] "
	MarkerTimeout = MarkerPrefix + "the budget ran out"
	MarkerEnd     = MarkerPrefix + "ended: "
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

	Parser string        `json:"parser,omitempty"`
	Want   evidence.Want `json:"want,omitzero"`
	Stall  plan.Stall    `json:"stall,omitzero"`
	// MaskPaths are mounts of Secrets, whose content must not be printed.
	MaskPaths []string `json:"maskPaths,omitempty"`
	// ReportBytes is this container's part of the kubelet's room for termination messages.
	ReportBytes int `json:"reportBytes"`
}

// Cause is why a pod's work ended badly.
type Cause string

// The causes. The first two are evidence of a fault; the others mean that nothing was proven.
const (
	Crashed   Cause = "crashed"
	TimedOut  Cause = "timed out"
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

// Result is an agent's last word. It travels in the container's termination message, so a verdict
// depends neither on log rotation nor on a log stream that broke.
type Result struct {
	// Own is this pod's fault. First is the first that the gang heard of, which the others may only follow from.
	// Both are nil after a clean run.
	Own   *Fault `json:"own,omitempty"`
	First *Fault `json:"first,omitempty"`
	// Evidence is nil without a parser, and on a pod that only served MPI ranks.
	Evidence *evidence.Evidence `json:"evidence,omitempty"`
	LastLine string             `json:"lastLine,omitempty"`
	// Skipped is why the command says that it does not apply here. Only a contract lets it.
	Skipped string `json:"skipped,omitempty"`
	// Lines is how many lines the agent wrote, by which the runner knows what it missed.
	Lines int64 `json:"lines"`
}

const resultPrefix = "seatrial-report-1:"

// summary is the result for people.
func (r *Result) summary() string {
	switch {
	case r.Own != nil:
		return r.Own.Detail
	case r.First != nil:
		return "stopped because of " + r.First.Node + ": " + r.First.Detail
	case r.Skipped != "":
		return "skipped: " + r.Skipped
	}
	return "exit code 0"
}

// Encode fits the result into limit bytes. Evidence that cannot fit becomes a reason not to judge.
func (r Result) Encode(limit int) string {
	message := r.pack()
	if len(message) > limit && r.Evidence != nil {
		lean := *r.Evidence
		lean.Curve, lean.Notes, r.Evidence = nil, nil, &lean
		message = r.pack()
	}
	if len(message) > limit {
		tooLarge := cause.New(cause.EvidenceTooLarge, "the evidence takes %d bytes and a termination message holds %d", len(message), limit)
		r.Evidence = &evidence.Evidence{Seen: true, Causes: cause.List{tooLarge}}
		message = r.pack()
	}
	return message
}

func (r Result) pack() string {
	var packed bytes.Buffer
	deflater, _ := flate.NewWriter(&packed, flate.BestCompression) // the level is valid
	if err := json.NewEncoder(deflater).Encode(r); err != nil {
		return "the agent could not encode its report: " + err.Error()
	}
	_ = deflater.Close() // a bytes.Buffer cannot fail
	return text.Line(r.summary(), 120) + "\n" + resultPrefix + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeResult returns nil unless the message holds a whole result.
func DecodeResult(message string) *Result {
	_, encoded, found := strings.Cut(message, "\n"+resultPrefix)
	result := &Result{}
	if !found || json.NewDecoder(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))).Decode(result) != nil {
		return nil
	}
	return result
}
