package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Argo's labels on a Workflow.
const (
	labelInstance = "workflows.argoproj.io/controller-instanceid"
	labelTemplate = "workflows.argoproj.io/workflow-template"
	labelSchedule = "workflows.argoproj.io/cron-workflow"
)

// Parameters reads the values of -p. It refuses the names that Argo would take and ignore.
func Parameters(template *wfv1.WorkflowTemplate, assignments []string) (map[string]string, error) {
	var known []string
	for _, parameter := range template.Spec.Arguments.Parameters {
		known = append(known, parameter.Name)
	}
	values := map[string]string{}
	for _, assignment := range assignments {
		name, value, assigns := strings.Cut(assignment, "=")
		switch _, repeated := values[name]; {
		case !assigns:
			return nil, fmt.Errorf("-p takes NAME=VALUE, as in nodes=tray-07, not %.60q", assignment)
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("-p: %s", yamltree.Unknown("parameter", name, known))
		case repeated:
			return nil, fmt.Errorf("-p %s is given twice; give it once, with commas between its names", name)
		}
		values[name] = value
	}
	return values, nil
}

// Submit starts a run of an installed template.
func Submit(ctx context.Context, cluster *kube.Cluster, template *wfv1.WorkflowTemplate, values map[string]string) (metav1.Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workflowOf(template, values))
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	workflow, tries := &unstructured.Unstructured{Object: fields}, 0
	workflows := cluster.Dynamic.Resource(kube.Workflows).Namespace(cluster.Namespace)
	created, err := kube.Call(ctx, func(ctx context.Context) (*unstructured.Unstructured, error) {
		created, err := workflows.Create(ctx, workflow, metav1.CreateOptions{})
		if tries++; tries > 1 && apierrors.IsAlreadyExists(err) {
			return workflows.Get(ctx, workflow.GetName(), metav1.GetOptions{})
		}
		return created, err
	})
	if err != nil {
		return nil, fmt.Errorf("submitting the Workflow %s: %w", workflow.GetName(), err)
	}
	return created, nil
}

// workflowOf chooses the name itself, so that a request whose answer is lost cannot start two runs. Resubmit needs generateName.
func workflowOf(template *wfv1.WorkflowTemplate, values map[string]string) *wfv1.Workflow {
	prefix := template.Name + "-"
	workflow := &wfv1.Workflow{
		TypeMeta:   metav1.TypeMeta{APIVersion: template.APIVersion, Kind: "Workflow"},
		ObjectMeta: metav1.ObjectMeta{Name: prefix + rand.String(5), GenerateName: prefix, Labels: map[string]string{labelTemplate: template.Name}},
		Spec:       wfv1.WorkflowSpec{WorkflowTemplateRef: &wfv1.WorkflowTemplateRef{Name: template.Name}},
	}
	if id := template.Labels[labelInstance]; id != "" {
		workflow.Labels[labelInstance] = id
	}
	for _, parameter := range template.Spec.Arguments.Parameters {
		if value, given := values[parameter.Name]; given {
			workflow.Spec.Arguments.Parameters = append(workflow.Spec.Arguments.Parameters, wfv1.Parameter{Name: parameter.Name, Value: wfv1.AnyStringPtr(value)})
		}
	}
	return workflow
}

// Withdraw deletes a Workflow, unless it has changed since it was read.
func Withdraw(ctx context.Context, cluster *kube.Cluster, workflow metav1.Object) error {
	only := &metav1.Preconditions{UID: new(workflow.GetUID()), ResourceVersion: new(workflow.GetResourceVersion())}
	return kube.Delete(ctx, func(ctx context.Context) error {
		return cluster.Dynamic.Resource(kube.Workflows).Namespace(cluster.Namespace).Delete(ctx, workflow.GetName(),
			metav1.DeleteOptions{Preconditions: only, PropagationPolicy: new(metav1.DeletePropagationBackground)})
	})
}

// InstanceOf names the controller that a Workflow is meant for. It is empty for the default one.
func InstanceOf(workflow metav1.Object) string { return workflow.GetLabels()[labelInstance] }
