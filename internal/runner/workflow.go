package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	workflowAPI = "argoproj.io/v1alpha1"
	// labelWorkflow is on every pod that Argo makes for a run.
	labelWorkflow = "workflows.argoproj.io/workflow"
	labelOnExit   = "workflows.argoproj.io/on-exit"
	// annotationNodeID on a pod is the name of its WorkflowTaskResult.
	annotationNodeID = "workflows.argoproj.io/node-id"
)

// workflow is the little that the runner reads of its Workflow. Argo's own types would
// double the binary that every workload pod copies.
type workflow struct {
	deleted  bool
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec   workflowSpec `json:"spec"`
	Status struct {
		StartedAt  time.Time    `json:"startedAt"`
		StoredSpec workflowSpec `json:"storedWorkflowTemplateSpec"`
		// Nodes is empty once Argo has compressed or offloaded it.
		Nodes map[string]workflowNode `json:"nodes"`
	} `json:"status"`
}

// workflowNode is a circle in Argo's graph.
type workflowNode struct {
	Type     string   `json:"type"`
	Template string   `json:"templateName"`
	Boundary string   `json:"boundaryID"`
	Phase    string   `json:"phase"`
	Message  string   `json:"message"`
	Children []string `json:"children"`
	Inputs   struct {
		Parameters []struct{ Name, Value string } `json:"parameters"`
	} `json:"inputs"`
}

func isRed(phase string) bool { return phase == "Failed" || phase == "Error" }

type workflowSpec struct {
	Entrypoint string `json:"entrypoint"`
	Shutdown   string `json:"shutdown"`
	Deadline   int64  `json:"activeDeadlineSeconds"`
	retrying
	TemplateDefaults retrying `json:"templateDefaults"`
}

type retrying struct {
	RetryStrategy *struct{} `json:"retryStrategy"`
}

// errRetriesEverything refuses a run in which Argo would rerun a whole DAG, whose checks would take that for a Retry by hand.
var errRetriesEverything = errors.New("this Workflow has a retryStrategy for all its templates, which would give a failed node a second chance; " +
	"take it out of the controller's workflowDefaults, or out of the Workflow")

func (w *workflow) retriesEverything() bool {
	own, stored := w.Spec, w.Status.StoredSpec
	return cmp.Or(own.RetryStrategy, own.TemplateDefaults.RetryStrategy, stored.RetryStrategy, stored.TemplateDefaults.RetryStrategy) != nil
}

var errEntrypoint = errors.New("leave Entrypoint at " + plan.MainEntrypoint)

// wrongEntrypoint refuses one of the templates that Argo's form offers, and that cannot run alone.
func (w *workflow) wrongEntrypoint() error {
	entrypoint := w.Status.StoredSpec.Entrypoint
	if entrypoint == "" || entrypoint == plan.MainEntrypoint || entrypoint == plan.TeardownEntrypoint {
		return nil
	}
	if check, isCheck := strings.CutPrefix(entrypoint, plan.RoleCheck.Template("")); isCheck {
		return fmt.Errorf("to run one check, put %[1]s in the field checks (-p checks=%[1]s), and %w", check, errEntrypoint)
	}
	if strings.HasPrefix(entrypoint, plan.RoleTeardown.Template("")) {
		return fmt.Errorf("%s cannot run alone; to tear down, pick %s, and otherwise %w", entrypoint, plan.TeardownEntrypoint, errEntrypoint)
	}
	return fmt.Errorf("%s is a part of a run, and cannot run alone; %w, and narrow the run with the fields checks, nodes and racks", entrypoint, errEntrypoint)
}

var workflows = kube.Workflows

func (r *runner) workflow(ctx context.Context) (*workflow, error) {
	body, err := kube.Call(ctx, func(ctx context.Context) ([]byte, error) {
		object, err := r.home.Dynamic.Resource(workflows).Namespace(r.home.Namespace).Get(ctx, r.run.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return object.MarshalJSON()
	})
	read := &workflow{deleted: apierrors.IsNotFound(err)}
	if err == nil {
		err = json.Unmarshal(body, read)
	}
	if err != nil && !read.deleted {
		return nil, fmt.Errorf("reading the Workflow: %w", err)
	}
	return read, nil
}

// interruption says what is cutting the workflow short, or nothing.
func (w *workflow) interruption() cause.List {
	deadline := plan.Seconds(cmp.Or(w.Spec.Deadline, w.Status.StoredSpec.Deadline))
	switch {
	case w.deleted:
		return cause.List{cause.New(cause.Stopped, "the Workflow was deleted")}
	case w.Spec.Shutdown == "Terminate":
		return cause.List{cause.New(cause.Stopped, "the workflow was terminated")}
	case w.Spec.Shutdown != "" && w.Metadata.Annotations[w.stopReasonKey()] != "":
		return cause.List{cause.New(cause.PodNotStarted, "%s", w.Metadata.Annotations[w.stopReasonKey()])}
	case w.Spec.Shutdown != "":
		return cause.List{cause.New(cause.Stopped, "the workflow was stopped")}
	case deadline > 0 && time.Since(w.Status.StartedAt) >= deadline.Duration()-time.Second:
		return cause.List{cause.New(cause.OutOfTime, "the workflow deadline of %s ran out", deadline)}
	}
	return nil
}

// stopReasonKey is the annotation in which the warden says why it stopped the workflow.
// Retry and Resubmit keep annotations, and change the start.
func (w *workflow) stopReasonKey() string {
	return fmt.Sprint("seatrial.dev/stopped-", w.Status.StartedAt.Unix())
}

// stopWorkflow is `argo stop` with a reason. It leaves alone a workflow that is ending already.
func (r *runner) stopWorkflow(ctx context.Context, why string) error {
	workflow, err := r.workflow(ctx)
	if err != nil || workflow.deleted || workflow.Spec.Shutdown != "" {
		return err
	}
	r.say("stopping the run: %s", why)
	reason, _ := json.Marshal(map[string]string{workflow.stopReasonKey(): why}) // strings always encode
	return r.patch(ctx, workflows, r.run.Name, types.MergePatchType, fmt.Sprintf(`{"metadata": {"annotations": %s}, "spec": {"shutdown": "Stop"}}`, reason))
}

// forgoOutputs says for a lost pod's executor that nothing more will come. Argo waits up to ten minutes for that.
func (r *runner) forgoOutputs(ctx context.Context, nodeID string) error {
	const complete = `{"metadata": {"labels": {"workflows.argoproj.io/report-outputs-completed": "true"}}}`
	// A pod that never started has none.
	return utilerrors.FilterOut(r.patch(ctx, workflows.GroupVersion().WithResource("workflowtaskresults"), nodeID, types.MergePatchType, complete), apierrors.IsNotFound)
}

func (r *runner) patch(ctx context.Context, resource schema.GroupVersionResource, name string, kind types.PatchType, patch string) error {
	return kube.Do(ctx, func(ctx context.Context) error {
		_, err := r.home.Dynamic.Resource(resource).Namespace(r.home.Namespace).Patch(ctx, name, kind, []byte(patch), metav1.PatchOptions{})
		return err
	})
}

// memoized reports whether Argo skipped steps because another run had passed them.
func (w *workflow) memoized() bool {
	for _, node := range w.Status.Nodes {
		if node.Phase == "Skipped" && strings.HasPrefix(node.Message, "original pod") {
			return true
		}
	}
	return false
}
