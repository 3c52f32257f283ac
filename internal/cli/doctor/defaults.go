package doctor

import (
	"context"
	"errors"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"sigs.k8s.io/yaml"
)

// workflowDefaults looks for a retryStrategy that Argo would give to every template, under which a run refuses to start.
func (p *Patient) workflowDefaults(ctx context.Context, controllers []controller) []Diagnosis {
	const subject = "Argo's workflowDefaults"
	var diagnoses []Diagnosis
	for _, c := range controllers {
		config, err := p.configMap(ctx, c.namespace, c.flag("--configmap", "workflow-controller-configmap"))
		switch {
		case err != nil:
			diagnoses = append(diagnoses, unknown(subject, err))
		case config != nil && retriesByDefault(config.Data):
			diagnoses = append(diagnoses, gap(subject, c.namespace+"/"+config.Name+" sets a retryStrategy, which would give a failed node a second chance, so every run refuses to start",
				"move it from workflowDefaults to the workflows that want it"))
		default:
			diagnoses = append(diagnoses, ok(subject, "those of "+c.namespace+"/"+c.name+" set no retryStrategy"))
		}
	}
	return diagnoses
}

// retriesByDefault reads both forms of the controller's configuration: a key each, or all under "config".
func retriesByDefault(data map[string]string) bool {
	var config struct {
		WorkflowDefaults wfv1.Workflow `json:"workflowDefaults"`
	}
	err := errors.Join(yaml.Unmarshal([]byte(data["config"]), &config), yaml.Unmarshal([]byte(data["workflowDefaults"]), &config.WorkflowDefaults))
	spec := config.WorkflowDefaults.Spec
	return err == nil && (spec.RetryStrategy != nil || (spec.TemplateDefaults != nil && spec.TemplateDefaults.RetryStrategy != nil))
}
