// Package plan holds the typed value that `generate`, `plan` and the runner share:
// a recipe with every layer merged, every default filled in and every clock computed.
package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Version marks the parts of a plan that a generated template hands to the runner.
// A runner refuses any other version, so a template and an image that disagree fail closed.
const Version = 1

// Plan is a resolved recipe: all that its workflow is built from. The runner gets parts of it, as Tasks.
type Plan struct {
	Metadata metav1.ObjectMeta // of the WorkflowTemplate
	Outline  Outline
	Setup    []Step
	Checks   []Step // in running order: a check follows those it needs
	Teardown []Step
	Frame    Frame
	// Deadline is the workflow's: the longest path through its steps, without the exit handler.
	Deadline    Seconds
	Schedule    *Schedule // nil without one
	Runner      Runner
	RunnerImage string
	Argo        Argo
}

// Steps lists setup, checks and teardown together.
func (p Plan) Steps() []Step { return slices.Concat(p.Setup, p.Checks, p.Teardown) }

// Names lists the names of some steps.
func Names(steps []Step) []string {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return names
}

// Schedule is when a CronWorkflow starts the recipe.
type Schedule struct {
	Cron, Timezone string
	// StartWithin is how late a run may still start, after an outage or behind the run before it.
	StartWithin Seconds
	// NextEndsWithin is the longest time from the end of one run to the end of the next.
	NextEndsWithin Seconds
}

// Runner holds the settings of runner pods, with the fragments' tolerations and the default account.
type Runner struct {
	NodeSelector       map[string]string
	Tolerations        []corev1.Toleration
	PriorityClassName  string
	ImagePullSecrets   []corev1.LocalObjectReference
	ServiceAccountName string
	// Labels and Annotations reach every pod of a run.
	Labels, Annotations map[string]string
	// Resources holds only what the recipe wrote.
	Resources corev1.ResourceRequirements
	User      int64
}

// Outline is what the steps that frame a run (start, discover, capture, verdict) know of the plan.
// It is stored with the run's results.
type Outline struct {
	Recipe   string    `json:"recipe"`
	Hardware Hardware  `json:"hardware"`
	Target   Target    `json:"target"`
	Setup    []string  `json:"setup,omitempty"`
	Checks   []Summary `json:"checks"`
	Teardown []string  `json:"teardown,omitempty"`
	// Pulls lets a check fetch the images of those after it.
	Pulls []Pull `json:"pulls,omitempty"`
	// MaxLanes bounds the parallel branches of the workflow; past it a branch drives several racks.
	MaxLanes    int       `json:"maxLanes"`
	FailOnFlaky bool      `json:"failOnFlaky,omitempty"`
	Results     Results   `json:"results"`
	Outliers    Outliers  `json:"outliers,omitzero"`
	FinishBy    TimeOfDay `json:"finishBy,omitzero"`
	Scheduled   bool      `json:"scheduled,omitempty"`
	// InstanceID goes into the commands that a report advises.
	InstanceID string `json:"instanceID,omitempty"`
}

// Check finds a check by name.
func (o Outline) Check(name string) (Summary, bool) {
	for _, check := range o.Checks {
		if check.Name == name {
			return check, true
		}
	}
	return Summary{}, false
}

// GPUsPerNode is the most of the device plugin's GPUs that a check asks of a node.
func (o Outline) GPUsPerNode() int {
	most := 0
	for _, check := range o.Checks {
		most = max(most, check.PluginGPUs())
	}
	return most
}

// LoadsGPUs reports whether a run can prove a tray.
func (o Outline) LoadsGPUs() bool {
	return slices.ContainsFunc(o.Checks, func(check Summary) bool { return check.Rigor.LoadsGPUs })
}

// Steps counts the setup, check and teardown tasks of a run with so many lanes.
func (o Outline) Steps(lanes int) int {
	steps := len(o.Setup) + len(o.Teardown)
	for _, check := range o.Checks {
		if check.Scope.InRack() {
			steps += lanes
		} else {
			steps++
		}
	}
	return steps
}

// Hardware is what the fragments were chosen for.
type Hardware struct {
	Platform string `json:"platform"`
	GPU      string `json:"gpu,omitempty"`
	// A fact that the user set stands; any other must still hold when a run starts.
	PlatformIsSet bool `json:"platformIsSet,omitempty"`
	GPUIsSet      bool `json:"gpuIsSet,omitempty"`
}

// Target says which nodes a run must test.
type Target struct {
	NodeSelector    map[string]string `json:"nodeSelector,omitempty"`
	Nodes           []string          `json:"nodes,omitempty"`
	ExpectNodes     int               `json:"expectNodes,omitempty"`
	MinCoverage     float64           `json:"minCoverage"` // percent, above 0 and at most 100
	RackLabel       string            `json:"rackLabel,omitempty"`
	IdleOnly        bool              `json:"idleOnly,omitempty"`
	IncludeCordoned bool              `json:"includeCordoned,omitempty"`
	// Partners is how many idle rack-mates to borrow in each rack of the nodes that a run names.
	Partners int `json:"partners,omitempty"`
	// TestedWithin fails a run once a targeted node has gone untested for longer.
	TestedWithin Seconds `json:"testedWithin,omitempty"`
	// KubeconfigSecret, when set, is mounted at KubeconfigDir and names the cluster under test.
	KubeconfigSecret string `json:"kubeconfigSecret,omitempty"`
	// MatchExpressions and Taints only narrow what the rest selects.
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
	Taints           []Taint                           `json:"taints,omitempty"`
}

// KubeconfigKeys are where Target.KubeconfigSecret may hold its file: the usual name, Cluster API's and vcluster's.
var KubeconfigKeys = []string{"kubeconfig", "value", "config"}

// Taint selects the nodes that have one like it. An empty value or effect stands for any.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect,omitempty"`
}

// MindsOccupants reports whether the run must know which nodes are busy.
func (t Target) MindsOccupants() bool { return t.IdleOnly || t.Partners > 0 }

// Results says what is kept of a run.
type Results struct {
	KeepRuns  int  `json:"keepRuns"`
	Artifacts bool `json:"artifacts,omitempty"`
	// WebhookSecret, when set, is mounted at WebhookDir in the verdict pod. Its key "url" says where to post the summary.
	WebhookSecret string `json:"webhookSecret,omitempty"`
	LabelNodes    bool   `json:"labelNodes,omitempty"`
	Quarantine    bool   `json:"quarantine,omitempty"`
	// QuarantineLimit is in percent of the fleet; 0 stands for the default.
	QuarantineLimit float64 `json:"quarantineLimit,omitempty"`
}

// QuarantinePercent is the share of the fleet at which quarantine stops.
func (r Results) QuarantinePercent() float64 { return cmp.Or(r.QuarantineLimit, 10) }

// Outliers says how much worse than its peers, or than its own past, a node or rack may be.
type Outliers struct {
	Tolerance float64 `json:"tolerance,omitempty"` // percent; 0 stands for the default
	// Fail fails an outlier at the tolerance, and OnlyWarn never. With neither, it fails past twice the tolerance.
	Fail     bool `json:"fail,omitempty"`
	OnlyWarn bool `json:"onlyWarn,omitempty"`
	// Baseline names the recipe whose pinned run is the baseline, if not this one.
	Baseline string `json:"baseline,omitempty"`
}

// Share is the tolerance as a fraction.
func (o Outliers) Share() float64 { return cmp.Or(o.Tolerance, 5) / 100 }

// FailingShare is the shortfall, as a fraction, past which an outlier fails. It is 0 if none does.
func (o Outliers) FailingShare() float64 {
	switch {
	case o.Fail:
		return o.Share()
	case o.OnlyWarn:
		return 0
	}
	return 2 * o.Share()
}

// Scope says how a check is spread over nodes.
type Scope string

// The scopes of a check.
const (
	ScopeOnce  Scope = "once"
	ScopeNode  Scope = "node"
	ScopeRack  Scope = "rack"
	ScopeFleet Scope = "fleet"
)

// InRack reports whether checks of this scope run in the rack branches of the workflow.
func (s Scope) InRack() bool { return s == ScopeNode || s == ScopeRack }

// Summary is the part of a step that other steps need to know. Setup and teardown steps have scope once.
type Summary struct {
	Name  string   `json:"name"`
	Scope Scope    `json:"scope"`
	Needs []string `json:"needs,omitempty"`
	// Skip is the reason why the check does not apply here; empty if it does.
	Skip        string `json:"skip,omitempty"`
	GPUsPerNode int    `json:"gpusPerNode,omitempty"`
	// GPUsByClaim says that a DRA claim supplies the GPUs, so that nodes advertise none.
	GPUsByClaim bool `json:"gpusByClaim,omitempty"`
	// NodesPerJob cuts a gang into chunks; 0 leaves it whole.
	NodesPerJob int `json:"nodesPerJob,omitempty"`
	// MinNodes is the smallest gang worth running.
	MinNodes int `json:"minNodes,omitempty"`
	// DetectNIC leaves the choice of a NIC resource to discovery; nil when there is nothing to choose.
	DetectNIC *NICWish `json:"detectNIC,omitempty"`
	// NamedNIC is what the settings request by name, which discovery holds against the nodes.
	NamedNIC *NICWish `json:"namedNIC,omitempty"`
	// MaxConcurrent is how many gangs may run at once; 0 for all.
	MaxConcurrent int `json:"maxConcurrent,omitempty"`
	// Compare holds the metrics that the recipe or the catalog entry has declared to be compared, beside the parser's speeds.
	Compare map[string]Better `json:"compare,omitempty"`
	// OwnMetrics says that the command names its metrics, so that a name means nothing by itself.
	OwnMetrics bool `json:"ownMetrics,omitempty"`
	// Exclusive marks a once check that starts GPU pods of its own, anywhere.
	// It takes its turn among the fleet checks, and holds every rack's Lease.
	Exclusive bool `json:"exclusive,omitempty"`
	// Rigor is set only in an Outline, and only for a check of nodes.
	Rigor Rigor `json:"rigor,omitzero"`
}

// Better says which way a metric improves.
type Better string

// The directions.
const (
	Higher Better = "higher"
	Lower  Better = "lower"
)

// Worse returns the worse of two values.
func (b Better) Worse(x, y float64) float64 {
	if b == Lower {
		return max(x, y)
	}
	return min(x, y)
}

// Limit is the worst value that lies within a share of a reference.
func (b Better) Limit(reference, share float64) float64 {
	if (b == Lower) != (reference < 0) {
		return reference * (1 + share)
	}
	return reference * (1 - share)
}

// Lags reports whether a value is worse than a reference by more than a share of it.
func (b Better) Lags(value, reference, share float64) bool {
	limit := b.Limit(reference, share)
	return b.Worse(value, limit) != limit
}

// PluginGPUs is how many GPUs the step asks of each node's device plugin.
func (s Summary) PluginGPUs() int {
	if s.Skip != "" || s.GPUsByClaim {
		return 0
	}
	return s.GPUsPerNode
}

// NICWish is the NICs that a check wants on each node.
type NICWish struct {
	// Resources has one name, or one for each rail. It is empty if they have yet to be found.
	Resources []corev1.ResourceName `json:"resources,omitempty"`
	PerNode   int                   `json:"perNode"`
	// CountIsSet says that PerNode is not a default, so discovery may not lower it.
	CountIsSet bool `json:"countIsSet,omitempty"`
}

// Each is how many to request of each of so many resources. A default is a guess at the number of rails, so it gives each rail one.
func (w NICWish) Each(resources int) int {
	if resources > 1 && !w.CountIsSet {
		return min(1, w.PerNode)
	}
	return share(w.PerNode, resources)
}
