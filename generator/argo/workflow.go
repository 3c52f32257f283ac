// Package argo turns a plan into a WorkflowTemplate, using only fields that Argo 3.6, 3.7 and 4.x share.
// It is not a stable API.
package argo

import (
	"fmt"
	"math"
	"slices"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// These templates run no pod. Those of the frame are named by their role, and those of steps by Role.Template.
const (
	racksTemplate = "racks"
	exitTemplate  = "finish"
)

const (
	titleAnnotation = "workflows.argoproj.io/title"
	instanceLabel   = "workflows.argoproj.io/controller-instanceid"
)

// Manifest returns the YAML of a plan, and the name of its file.
func Manifest(p plan.Plan) (name string, data []byte, err error) {
	template := WorkflowTemplate(p)
	data, err = YAML(template)
	if err == nil && p.Schedule != nil {
		var cron []byte
		cron, err = YAML(cronWorkflow(template, p.Schedule))
		data = slices.Concat(data, []byte("---\n"), cron)
	}
	return template.Name + ".yaml", data, err
}

// builder collects the templates of one workflow.
type builder struct {
	plan.Plan
	stages plan.Stages
	pods   []wfv1.Template
}

// WorkflowTemplate builds the workflow of a plan.
func WorkflowTemplate(p plan.Plan) *wfv1.WorkflowTemplate {
	b := &builder{Plan: p, stages: p.Stages()}
	templates := append(b.mainTemplates(), b.exitHandler())
	if len(b.Teardown) > 0 {
		b.addTeardownEntrypoint()
	}

	spec := wfv1.WorkflowSpec{
		Entrypoint:            plan.MainEntrypoint,
		OnExit:                exitTemplate,
		ActiveDeadlineSeconds: new(int64(b.Deadline)),
		Arguments:             wfv1.Arguments{Parameters: b.runParameters()},
		WorkflowMetadata:      &wfv1.WorkflowMetadata{Labels: b.labels(), Annotations: map[string]string{plan.DescriptionAnnotation: plan.NoVerdictYet}},
		Templates:             append(templates, b.pods...),
	}
	b.configurePods(&spec)
	overruleDefaults(&spec)

	metadata := metav1.ObjectMeta{
		Name:        b.Metadata.Name,
		Namespace:   b.Metadata.Namespace,
		Labels:      labels.Merge(b.labels(), b.Metadata.Labels),
		Annotations: labels.Merge(labels.Set{titleAnnotation: b.Metadata.Name, plan.DescriptionAnnotation: b.description()}, b.Metadata.Annotations),
	}
	if id := b.Argo.InstanceID; id != "" {
		metadata.Labels[instanceLabel] = id
	}
	return &wfv1.WorkflowTemplate{
		TypeMeta:   metav1.TypeMeta{APIVersion: wfv1.SchemeGroupVersion.String(), Kind: "WorkflowTemplate"},
		ObjectMeta: metadata,
		Spec:       spec,
	}
}

// overruleDefaults sets what a controller's workflowDefaults would fill in otherwise. An empty value would not beat theirs.
func overruleDefaults(spec *wfv1.WorkflowSpec) {
	// The deadline counts on all racks running at once.
	spec.Parallelism = new(int64(math.MaxInt32))
	// This selects no pod. The verdict's log is the report, and capture reads the logs of dead runners.
	spec.PodGC = &wfv1.PodGC{LabelSelector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: plan.LabelRecipe, Operator: metav1.LabelSelectorOpDoesNotExist}},
	}}
}

func (b *builder) labels() map[string]string {
	return map[string]string{plan.LabelRecipe: b.Metadata.Name}
}

// description is made of validated names only, since Argo reads {{…}} anywhere in a spec.
func (b *builder) description() string {
	hardware := b.Outline.Hardware
	subject := "the cluster"
	if hardware.GPU != "" {
		subject = strings.ToUpper(hardware.GPU) + " nodes"
	}
	return fmt.Sprintf("Tests %s (%s) with %s. The log of the verdict step is the report.", subject, hardware.Platform, text.Some(plan.Names(b.Checks), 6))
}
