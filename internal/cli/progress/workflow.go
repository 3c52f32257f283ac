package progress

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// Workflow is Argo's object, with the orders of its steps. Its nodes are empty if Argo has moved them to its database.
type Workflow struct {
	wfv1.Workflow
	// pods holds the runner pods' templates by name.
	pods  map[string]podTemplate
	bytes int
}

type podTemplate struct {
	role    plan.Role
	image   string
	literal string
	task    plan.Task
}

// name is the recipe's name for the step, or else its role.
func (p podTemplate) name() string {
	if p.task.Step != nil {
		return p.task.Step.Name
	}
	return string(p.role)
}

// ReadWorkflow decodes a Workflow's JSON.
func ReadWorkflow(data []byte) (*Workflow, error) {
	w := &Workflow{bytes: len(data)}
	if err := json.Unmarshal(data, &w.Workflow); err != nil {
		return nil, fmt.Errorf("reading the Workflow: %w", err)
	}
	w.pods = podsOf(w.spec())
	// Nodes that cannot be unpacked cost only the reasons for waiting, as offloaded ones do.
	if packed, err := base64.StdEncoding.DecodeString(w.Status.CompressedNodes); err == nil {
		if nodes, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
			_ = json.NewDecoder(nodes).Decode(&w.Status.Nodes)
		}
	}
	return w, nil
}

func (w *Workflow) spec() *wfv1.WorkflowSpec { return cmp.Or(w.Status.StoredWorkflowSpec, &w.Spec) }

// podsOf knows a runner by its orders, whatever its template is called.
func podsOf(spec *wfv1.WorkflowSpec) map[string]podTemplate {
	pods := map[string]podTemplate{}
	for _, template := range spec.Templates {
		if template.Container == nil || len(template.Container.Args) == 0 {
			continue
		}
		for _, variable := range template.Container.Env {
			pod := podTemplate{role: plan.Role(template.Container.Args[0]), image: template.Container.Image, literal: variable.Value}
			if variable.Name == plan.EnvTask && json.Unmarshal([]byte(pod.literal), &pod.task) == nil {
				pods[template.Name] = pod
			}
		}
	}
	return pods
}

// runs reports whether the Workflow has the steps of a template.
func (w *Workflow) runs(template *wfv1.WorkflowTemplate) bool {
	return maps.EqualFunc(w.pods, podsOf(&template.Spec), func(a, b podTemplate) bool { return a.literal == b.literal })
}

// clocks holds those of the recipe's steps by name.
func (w *Workflow) clocks() map[string]plan.Clock {
	clocks := map[string]plan.Clock{}
	for _, pod := range w.pods {
		if step := pod.task.Step; step != nil {
			clocks[step.Name] = step.Clock
		}
	}
	return clocks
}

// podNodes lists the nodes that are pods, oldest first.
func (w *Workflow) podNodes() []wfv1.NodeStatus {
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(w.Status.Nodes)), func(node wfv1.NodeStatus) bool { return node.Type != wfv1.NodeTypePod })
	slices.SortFunc(nodes, func(a, b wfv1.NodeStatus) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt.Time), cmp.Compare(a.ID, b.ID))
	})
	return nodes
}

// reasonOf is the kubelet's or the scheduler's one word, with which Argo begins the message of a pod that is Pending.
func reasonOf(node wfv1.NodeStatus) string {
	if reason, _, _ := strings.Cut(node.Message, ": "); !strings.Contains(reason, " ") {
		return reason
	}
	return ""
}

var (
	startingReasons = []string{"PodInitializing", "ContainerCreating"}
	unpulledReasons = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
)

// waits says, once for each step, why its pods have not started. A wait for a rack's turn is no news.
func (w *Workflow) waits() []Note {
	var notes []Note
	if w.Status.Phase == wfv1.WorkflowPending && w.Status.Message != "" {
		notes = append(notes, Note{Key: "queued", Text: "Argo holds the run back: " + w.Status.Message})
	}
	for _, node := range w.podNodes() {
		step := w.pods[node.TemplateName].name()
		held := node.Phase == wfv1.NodePending && node.Message != "" && node.SynchronizationStatus == nil && !slices.Contains(startingReasons, reasonOf(node))
		if topic := "wait " + step; held && !slices.ContainsFunc(notes, func(note Note) bool { return note.Topic == topic }) {
			notes = append(notes, Note{Topic: topic, Key: reasonOf(node), Text: fmt.Sprintf("the step %s waits for its pod: %s", step, node.Message)})
		}
	}
	return notes
}

// unpulled reports that the run's only pod so far cannot get the runner image.
func (w *Workflow) unpulled() (image, why string) {
	nodes := w.podNodes()
	if len(nodes) != 1 || nodes[0].Phase != wfv1.NodePending || !slices.Contains(unpulledReasons, reasonOf(nodes[0])) {
		return "", ""
	}
	return w.pods[nodes[0].TemplateName].image, nodes[0].Message
}

// Account is Argo's own word on how the Workflow ended, for when no report says.
func (w *Workflow) Account() string {
	account := "Argo ended it as " + string(w.Status.Phase)
	if w.Status.Message != "" {
		account += ": " + w.Status.Message
	}
	if w.Spec.Shutdown.Enabled() {
		account += " (after " + string(w.Spec.Shutdown) + ")"
	}
	for _, node := range slices.Backward(w.podNodes()) {
		if node.FailedOrError() && node.Message != "" {
			return text.Line(fmt.Sprintf("%s; the step %s: %s", account, w.pods[node.TemplateName].name(), node.Message), 2*longestNote)
		}
	}
	return text.Line(account, 2*longestNote)
}
