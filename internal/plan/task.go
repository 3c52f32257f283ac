package plan

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Role says which step of the workflow a runner pod is. It is the runner's one argument.
type Role string

// The roles of a runner pod.
const (
	RoleStart    Role = "start" // only in a workflow where something precedes discovery
	RoleSetup    Role = "setup"
	RoleDiscover Role = "discover"
	RoleCheck    Role = "check"
	RoleCapture  Role = "capture"
	RoleTeardown Role = "teardown"
	RoleVerdict  Role = "verdict"
	RoleWarden   Role = "warden" // no step, but a Job beside them
)

// Template is what Argo calls a step. The prefix keeps it from starting with a digit or being one of the frame's names.
func (r Role) Template(step string) string { return string(r) + "-" + step }

// Templates is Template for several steps.
func (r Role) Templates(steps []string) []string {
	var names []string
	for _, step := range steps {
		names = append(names, r.Template(step))
	}
	return names
}

// InExitHandler reports whether a role runs after the main DAG, where Argo retries nothing.
func (r Role) InExitHandler() bool { return r == RoleCapture || r == RoleTeardown || r == RoleVerdict }

// Deadline is the activeDeadlineSeconds of a pod in this role.
func (r Role) Deadline(clock Clock) Seconds {
	if r.InExitHandler() {
		return clock.DeadlineWithRetries()
	}
	return clock.Deadline()
}

// Task is what a generated template hands one runner pod in EnvTask.
type Task struct {
	Version int `json:"version"`
	// Outline is set for start, discover, capture and verdict.
	Outline *Outline `json:"outline,omitempty"`
	// Step is set for setup, check and teardown.
	Step *Step `json:"step,omitempty"`
	// Agent is set for all but the warden.
	Agent *AgentImage `json:"agent,omitempty"`
	// Deadline is the pod's activeDeadlineSeconds. The runner reports Margin before it.
	Deadline Seconds `json:"deadline"`
	Margin   Seconds `json:"margin"`
}

// StepTask is what the runner pod of a setup step, check or teardown step is handed.
func (p Plan) StepTask(role Role, step Step) Task {
	return Task{Version: Version, Step: &step, Agent: new(p.Agent()), Deadline: role.Deadline(step.Clock), Margin: step.Clock.Headroom.Margin}
}

// FrameTask is what the runner pod of start, discover, capture or verdict is handed.
func (p Plan) FrameTask(role Role) Task {
	clock := p.Frame.Opening
	if role.InExitHandler() {
		clock = p.Frame.Closing
	}
	// Only the first step stores the outline, and a Workflow has little room.
	if role.InExitHandler() || role == RoleDiscover && p.Stages().Start {
		p = p.WithoutRigor()
	}
	return Task{Version: Version, Outline: &p.Outline, Agent: new(p.Agent()), Deadline: role.Deadline(clock), Margin: clock.Headroom.Margin}
}

// AgentImage is the runner's own image, from which a workload pod copies the binary, and what else the runner's settings give each pod.
type AgentImage struct {
	Image       string            `json:"image"`
	PullSecrets []string          `json:"pullSecrets,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// User is 0 for DefaultUser.
	User int64 `json:"user,omitempty"`
}

// MaxTaskBytes keeps a task under Linux's 128 KiB limit for one variable, with room for Argo to quote it again.
const MaxTaskBytes = 96 << 10

// The environment of a runner pod.
const (
	EnvTask        = "SEATRIAL_TASK"         // Literal(Task)
	EnvNamespace   = "SEATRIAL_NAMESPACE"    // {{workflow.namespace}}
	EnvWorkflow    = "SEATRIAL_WORKFLOW"     // {{workflow.name}}
	EnvWorkflowUID = "SEATRIAL_WORKFLOW_UID" // {{workflow.uid}}
	EnvPod         = "SEATRIAL_POD"          // the pod's own name, from the downward API
	EnvNode        = "SEATRIAL_OWN_NODE"     // the warden's node, likewise

	EnvRetry      = "SEATRIAL_RETRY"       // setup and check: {{retries}}
	EnvLane       = "SEATRIAL_LANE"        // node and rack checks: an item of discovery's output
	EnvRackStatus = "SEATRIAL_RACK_STATUS" // fleet checks: the phase of the rack task, if there is one

	// Start and discover get the run's parameters; teardown and verdict get EnvKeepEnvironment.
	EnvChecks          = "SEATRIAL_CHECKS"
	EnvNodes           = "SEATRIAL_NODES"
	EnvRacks           = "SEATRIAL_RACKS"
	EnvIncludeCordoned = "SEATRIAL_INCLUDE_CORDONED"
	EnvKeepEnvironment = "SEATRIAL_KEEP_ENVIRONMENT"

	// Capture and verdict get {{workflow.status}}. Verdict also gets the phases of capture and of
	// each teardown step, the latter in order and separated by spaces.
	EnvWorkflowStatus = "SEATRIAL_WORKFLOW_STATUS"
	EnvCaptureStatus  = "SEATRIAL_CAPTURE_STATUS"
	EnvTeardownStatus = "SEATRIAL_TEARDOWN_STATUS"

	EnvTeardownOnly = "SEATRIAL_TEARDOWN_ONLY" // "true" for the start of TeardownEntrypoint
)

// Paths in a runner pod.
const (
	RunnerBinary = "/seatrial-runner"
	// OutputDir is an emptyDir in every runner pod.
	OutputDir = "/seatrial/out"
	// LanesFile is discovery's output parameter: a JSON array of lane names, never empty.
	LanesFile = OutputDir + "/lanes.json"
	// OutcomeFile is the output parameter of a check or a verdict step that exits 0: an Outcome.
	OutcomeFile = OutputDir + "/outcome"
	// BadTraysFile is an output parameter of the verdict step, however it exits: a count.
	BadTraysFile = OutputDir + "/bad-trays"
	// SummaryFile is another: the start of the report, as text.
	SummaryFile = OutputDir + "/summary"
	// ArtifactDir is uploaded when Results.Artifacts is set, and ReportFile once more by itself.
	ArtifactDir = OutputDir + "/artifacts"
	ReportFile  = ArtifactDir + "/report.html"
	// KubeconfigDir is where Target.KubeconfigSecret is mounted, as an optional volume.
	KubeconfigDir = "/seatrial/kubeconfig"
	// WebhookDir is where Results.WebhookSecret is mounted, as an optional volume.
	WebhookDir = "/seatrial/webhook"
)

// Exit codes of a runner pod. Any other, such as a panic's 2 or a kill's 137, is retried like ExitError.
const (
	ExitPassed = 0
	ExitFailed = 1 // retried only if Step.RetryFailed
	ExitError  = 3 // could not test; retried
	ExitFinal  = 4 // not green, and another attempt would change nothing
)

// Outcome tells Prometheus what a step that exits 0 has proven.
type Outcome string

// The outcomes of a check, and then of a run.
const (
	OutcomePassed       Outcome = "passed"
	OutcomeSkipped      Outcome = "skipped"
	OutcomeLeftOut      Outcome = "left-out"
	OutcomePartial      Outcome = "partial"
	OutcomeTeardownOnly Outcome = "teardown-only"
)

// What the template and the runner agree on about Argo's pages.
const (
	// MainEntrypoint is the template that makes a whole run.
	MainEntrypoint = "main"
	// RackTemplate is the DAG of one lane, whose name it takes as LaneInput.
	RackTemplate = "rack"
	LaneInput    = "lane"
	// DescriptionAnnotation is shown under a run's name. It is NoVerdictYet until the verdict step writes the outcome.
	DescriptionAnnotation = "workflows.argoproj.io/description"
	NoVerdictYet          = "no verdict yet"
)

// Labels on everything that a run creates.
const (
	LabelRecipe = "seatrial.dev/recipe"
	LabelRun    = "seatrial.dev/run"
	LabelRunUID = "seatrial.dev/run-uid"
)

// ReservedName prefixes the volumes, containers and claims that the runner adds to a workload pod,
// and AgentDir is where it mounts them. A recipe may use neither.
const (
	ReservedName = "seatrial-"
	AgentDir     = "/.seatrial"
)

// TeardownEntrypoint is the template that does nothing before the exit handler tears down,
// for `argo submit --entrypoint`.
const TeardownEntrypoint = "teardown-only"

// Literal writes a value as indented JSON that passes unchanged through Argo, which
// evaluates {{…}} with no escape, and through the kubelet, which expands $(VAR) and $$.
// Those characters can only occur inside JSON strings, where an escape stands for them.
func Literal[T any](value T) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("encoding %T: %w", value, err)
	}
	return strings.NewReplacer("{{", `\u007b\u007b`, "}}", `\u007d\u007d`, "$", `\u0024`).Replace(encoded.String()), nil
}
