// Package launch does what `kubectl apply --server-side` and `argo submit --from` do with a generated template.
package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

var (
	templates     = wfv1.SchemeGroupVersion.WithResource("workflowtemplates")
	cronWorkflows = wfv1.SchemeGroupVersion.WithResource("cronworkflows")
)

const (
	// fieldManager is kubectl's own, so that its next apply of an edited recipe meets no conflict.
	fieldManager = "kubectl"
	// cacheLag lets a new template reach the cache from which Argo's controller reads it.
	cacheLag = time.Second
)

// Change is what Apply did, in kubectl's words.
type Change string

// The outcomes of Apply.
const (
	Created    Change = "created"
	Configured Change = "configured"
	Unchanged  Change = "unchanged"
)

// Apply installs a template. It never changes one that another tool manages or that a schedule runs.
func Apply(ctx context.Context, cluster *kube.Cluster, template *wfv1.WorkflowTemplate) (Change, error) {
	wanted, err := manifestOf(template)
	if err != nil {
		return "", err
	}
	installed, err := find(ctx, cluster, templates, template.Name)
	if err != nil {
		return "", err
	}
	change := Created
	if installed != nil {
		runsAlike := equality.Semantic.DeepEqual(installed.Object["spec"], wanted.Object["spec"]) &&
			installed.GetLabels()[labelInstance] == template.Labels[labelInstance]
		if runsAlike && includes(installed.GetLabels(), template.Labels) && includes(installed.GetAnnotations(), template.Annotations) {
			return Unchanged, nil
		}
		switch objection, err := objectionTo(ctx, cluster, installed); {
		case err != nil:
			return "", err
		case objection != "" && runsAlike:
			return Unchanged, nil
		case objection != "":
			return "", fmt.Errorf("the WorkflowTemplate %s/%s differs from this recipe, and %s; or give the recipe another metadata.name",
				cluster.Namespace, template.Name, objection)
		}
		change = Configured
	}
	err = kube.Do(ctx, func(ctx context.Context) error {
		_, err := cluster.Dynamic.Resource(templates).Namespace(cluster.Namespace).Apply(ctx, template.Name, wanted, metav1.ApplyOptions{FieldManager: fieldManager})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("applying the WorkflowTemplate: %w", err)
	}
	kube.Pause(ctx, cacheLag)
	return change, nil
}

// manifestOf goes through the YAML that `generate` prints, so that both ways install the same object.
func manifestOf(template *wfv1.WorkflowTemplate) (*unstructured.Unstructured, error) {
	data, err := argo.YAML(template)
	if err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{}
	return manifest, manifest.UnmarshalJSON(data)
}

// find returns nil for an object that does not exist.
func find(ctx context.Context, cluster *kube.Cluster, resource schema.GroupVersionResource, name string) (*unstructured.Unstructured, error) {
	object, err := kube.Call(ctx, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return cluster.Dynamic.Resource(resource).Namespace(cluster.Namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

func includes(all, some labels.Set) bool { return labels.Equals(all, labels.Merge(all, some)) }

// objectionTo says why an installed template must stay as it is, and what to do instead. It is empty if nothing speaks against a change.
func objectionTo(ctx context.Context, cluster *kube.Cluster, installed *unstructured.Unstructured) (string, error) {
	if installed.GetLabels()[plan.LabelRecipe] == "" {
		return "Seatrial did not generate it; delete it", nil
	}
	for _, entry := range installed.GetManagedFields() {
		if entry.Manager != fieldManager && ownsSpec(entry) {
			return fmt.Sprintf("%q manages it; update it that way first", entry.Manager), nil
		}
	}
	schedule, err := scheduleOf(ctx, cluster, installed.GetName())
	if schedule == "" {
		return "", err
	}
	return "the CronWorkflow " + schedule + " runs it; to change the scheduled runs too, first pipe `seatrial generate` to `kubectl apply --server-side -f -`", nil
}

// scheduleOf names a CronWorkflow that runs a template. One that the user wrote may have any name.
func scheduleOf(ctx context.Context, cluster *kube.Cluster, template string) (name string, _ error) {
	pages := cluster.Dynamic.Resource(cronWorkflows).Namespace(cluster.Namespace).List
	err := kube.Each(ctx, metav1.ListOptions{}, 100, pages, func(schedule *unstructured.Unstructured) error {
		if runs, _, _ := unstructured.NestedString(schedule.Object, "spec", "workflowSpec", "workflowTemplateRef", "name"); runs == template {
			name = schedule.GetName()
		}
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return "", fmt.Errorf("listing cronworkflows: %w", err)
	}
	return name, nil
}

func ownsSpec(entry metav1.ManagedFieldsEntry) bool {
	var fields map[string]json.RawMessage
	return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.Raw, &fields) == nil && fields["f:spec"] != nil
}
