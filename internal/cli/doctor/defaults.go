package doctor

import (
	"context"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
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

func retriesByDefault(data map[string]string) bool {
	defaults, err := setting[wfv1.Workflow](data, "workflowDefaults")
	spec := defaults.Spec
	return err == nil && (spec.RetryStrategy != nil || (spec.TemplateDefaults != nil && spec.TemplateDefaults.RetryStrategy != nil))
}
