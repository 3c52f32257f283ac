// Package recipe defines the recipe format and reads it strictly.
//
// A field's comment is its description in the schema and in docs/reference/recipes.md, which `make docs` writes.
// It is Markdown, and may end with "Required." or "Default: VALUE.", where a literal in backticks is tested against the compiler.
package recipe

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// What marks a document as a recipe.
const (
	APIVersion = "seatrial.dev/v1"
	Kind       = "Recipe"
)

// Recipe is one document as the user wrote it.
type Recipe struct {
	// Always `seatrial.dev/v1`. Required.
	APIVersion string `json:"apiVersion"`
	// Always `Recipe`. Required.
	Kind string `json:"kind"`
	// The metadata of the generated WorkflowTemplate. Required.
	Metadata Metadata `json:"metadata"`
	// What to test, and where. Required.
	Spec Spec `json:"spec"`
}

// Metadata becomes that of the WorkflowTemplate.
type Metadata struct {
	// The WorkflowTemplate's name, under which results are stored. Required.
	Name string `json:"name"`
	// The WorkflowTemplate's namespace.
	Namespace string `json:"namespace"`
	// The WorkflowTemplate's labels.
	Labels map[string]string `json:"labels"`
	// The WorkflowTemplate's annotations.
	Annotations map[string]string `json:"annotations"`
}

// Spec is the body of a recipe. Settings stay trees until their layers have been merged.
type Spec struct {
	// Where the cluster runs. It chooses the [built-in settings](platforms.md). Default: [detected](platforms.md#detection), or `onprem`.
	Platform Platform `json:"platform"`
	// The type of GPU. It chooses built-in settings too. Checks that hold GPUs need it. Default: detected.
	GPU *yamltree.Node `json:"gpu"`
	// The [network between nodes](platforms.md#fabrics), where a platform has several. Default: the platform's usual one.
	Fabric Fabric `json:"fabric"`
	// The image of the runner pods. Default: `seatrial-runner`, with this release as its tag.
	RunnerImage string `json:"runnerImage"`
	// Moves every image to a [mirror](../guides/air-gap.md).
	ImageRegistry string `json:"imageRegistry"`
	// The recipe's [own catalog entries](catalog-format.md#entries).
	Catalog []*yamltree.Node `json:"catalog"` // each a library.Entry
	// The recipe's [own fragments](catalog-format.md#fragments).
	Fragments []*yamltree.Node `json:"fragments"` // each a library.Fragment
	// Which nodes a run must test. Default: every GPU node.
	Target Target `json:"target"`
	// Settings of the pods that Argo itself starts.
	Runner Runner `json:"runner"`
	// The settings of [Argo's controller](clusters.md#argos-settings) that the template must match.
	Argo Argo `json:"argo"`
	// What is kept of a run, and who is told.
	Results Results `json:"results"`
	// How speeds are compared between peers and between runs.
	Outliers Outliers `json:"outliers"`
	// Adds a [CronWorkflow](../guides/run-nightly.md#the-schedule).
	Schedule *Schedule `json:"schedule"`
	// Fail a run in which something passed only on a retry. Default: `false`.
	FailOnFlaky bool `json:"failOnFlaky"`
	// Refuse the recipe if a run could [take longer](time-limits.md) than this.
	MaxDuration Duration `json:"maxDuration"`
	// Settings for every check, but not for setup and teardown.
	Defaults *yamltree.Node `json:"defaults"` // a Defaults
	// [Steps](#setup-and-teardown) that run before the checks.
	Setup []*yamltree.Node `json:"setup"` // each a Step
	// The [checks](#checks), at least one. Required.
	Checks []*yamltree.Node `json:"checks"` // each a Check
	// [Steps](#setup-and-teardown) that run in the exit handler.
	Teardown []*yamltree.Node `json:"teardown"` // each a Step
}

// Target says which nodes a run must test.
type Target struct {
	// The labels of the nodes to test.
	NodeSelector map[string]string `json:"nodeSelector"`
	// The names of the nodes to test.
	Nodes []string `json:"nodes"`
	// How many nodes there must be.
	ExpectNodes *int `json:"expectNodes"`
	// The share of the targeted nodes that must be tested. Default: `100%`.
	MinCoverage Percent `json:"minCoverage"`
	// The node label that holds a rack's everyday name.
	RackLabel string `json:"rackLabel"`
	// Leave out nodes on which a pod holds GPUs. Default: `false`.
	IdleOnly bool `json:"idleOnly"`
	// Test cordoned nodes too. Default: `false`.
	IncludeCordoned bool `json:"includeCordoned"`
	// How many idle nodes of the same rack to borrow, so that a [repaired tray's](../guides/repair-a-tray.md#retest) links are tested too.
	Partners *int `json:"partners"`
	// Turn the run red once a node has gone untested for longer than this.
	TestedWithin Duration `json:"testedWithin"`
	// A Secret with the kubeconfig of [another cluster to test](runs.md#setup-and-teardown), under the key `kubeconfig`, `value` or `config`. It cannot use an `exec` plugin.
	KubeconfigSecret string `json:"kubeconfigSecret"`
	// Narrows the nodes as a label selector does, with `In`, `NotIn`, `Exists` and `DoesNotExist`.
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions"`
	// Narrows the nodes to those with every listed `key`, and its `value` and `effect` if given. It tolerates nothing.
	Taints []plan.Taint `json:"taints"`
}

// Runner places the pods that Argo itself starts.
type Runner struct {
	// The node labels that runner pods require. The first step and the exit handler only prefer them, so that a report is always written.
	NodeSelector map[string]string `json:"nodeSelector"`
	// Tolerations for every pod that holds no GPU, added to the platform's.
	Tolerations []corev1.Toleration `json:"tolerations"`
	// The runner pods' priority class.
	PriorityClassName string `json:"priorityClassName"`
	// The image pull Secrets for every pod of a run, not only the runners.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
	// The runner pods' ServiceAccount, which the chart creates. Default: `seatrial`.
	ServiceAccountName string `json:"serviceAccountName"`
	// [Labels](clusters.md#required-labels) for every pod and Job of a run, not only the runners.
	Labels map[string]string `json:"labels"`
	// Annotations for every pod of a run.
	Annotations map[string]string `json:"annotations"`
	// Requests and limits for [each container](clusters.md#resourcequota-and-limitrange) of a runner pod, Argo's own included.
	Resources Resources `json:"resources"`
	// The UID of Seatrial's own pods. Default: `65532`.
	RunAsUser *int `json:"runAsUser"`
}

// Argo repeats settings of Argo's controller.
type Argo struct {
	// The controller's `instanceID`, if it has one.
	InstanceID string `json:"instanceID"`
	// Whether the controller has `initlessPod` enabled. Default: `false`.
	InitlessPods bool `json:"initlessPods"`
}

// Results says what is kept of a run.
type Results struct {
	// How many runs' results are stored. Default: `30`.
	KeepRuns *int `json:"keepRuns"`
	// Also upload full logs. Needs an artifact repository in Argo. Default: `false`.
	Artifacts bool `json:"artifacts"`
	// A Secret with the URL to [post the summary](../guides/run-nightly.md#chat-and-webhooks) to.
	WebhookSecret string `json:"webhookSecret"`
	// [Label nodes](reports.md#node-labels) with their verdict. Default: `false`.
	LabelNodes bool `json:"labelNodes"`
	// [Taint a faulty node](../guides/quarantine.md) as soon as it is found. Default: `false`.
	Quarantine bool `json:"quarantine"`
	// The share of the fleet at which [quarantine stops](../guides/quarantine.md#the-limit). Default: `10%`.
	QuarantineLimit Percent `json:"quarantineLimit"`
}

// Outliers says how much worse than its peers or its baseline a node or rack may be.
type Outliers struct {
	// How much slower than its peers or its [baseline](reports.md#outliers) a node or rack may be. Default: `5%`.
	Tolerance Percent `json:"tolerance"`
	// `true` fails an outlier at the tolerance, and `false` only warns. Default: it fails past twice the tolerance.
	Fail *bool `json:"fail"`
	// The recipe whose pinned run is the baseline. Default: this recipe.
	Baseline string `json:"baseline"`
}

// Schedule asks for a CronWorkflow.
type Schedule struct {
	// When runs start, as in `0 2 * * *`. Required.
	Cron string `json:"cron"`
	// The zone of `cron` and `finishBy`. Default: `UTC`.
	Timezone string `json:"timezone"`
	// The time of day by which checks that hold GPUs are ended, as in `06:00`.
	FinishBy string `json:"finishBy"`
}

// Read decodes one document, as far as it can be understood. It returns nil if the document is no recipe at all.
func Read(document *yamltree.Node, messages *yamltree.Messages) *Recipe {
	if !isRecipe(document, messages) {
		return nil
	}
	// Nearly every path would start with "spec.", which tells the reader nothing.
	document.Walk(func(n *yamltree.Node) { n.Path = strings.TrimPrefix(n.Path, "spec.") })
	document.SetLayer(yamltree.Layer{Name: "recipe"})
	document.Get("spec", "defaults").SetLayer(yamltree.Layer{Name: "recipe defaults"})

	read := &Recipe{}
	yamltree.Decode(document, read, messages)
	return read
}

func isRecipe(document *yamltree.Node, messages *yamltree.Messages) bool {
	kind, version := document.Get("kind"), document.Get("apiVersion")
	switch {
	case kind == nil || version == nil:
		messages.Errorf(document, "not a recipe: it must start with `apiVersion: %s` and `kind: %s`", APIVersion, Kind)
	case kind.Text != Kind:
		messages.Errorf(kind, "expected %s, found %.60q", Kind, kind.Text)
	case version.Text != APIVersion:
		messages.Errorf(version, "this release reads %s, not %.60q", APIVersion, version.Text)
	default:
		return true
	}
	return false
}
