package doctor

import (
	"context"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
)

// artifactRepository looks where Argo does: in the run's namespace, then in the controller's configuration.
func (p *Patient) artifactRepository(ctx context.Context, controllers []controller) []Diagnosis {
	const subject = "artifact repository"
	if p.Recipe == nil || !p.Recipe.Outline.Results.Artifacts {
		return nil
	}
	const remedy = "create the ConfigMap artifact-repositories with a default key in the run's namespace, or set results.artifacts to false"
	own, err := p.configMap(ctx, p.Cluster.Namespace, "artifact-repositories")
	if err != nil {
		return []Diagnosis{unknown(subject, err)}
	}
	if own != nil {
		if key := own.Annotations["workflows.argoproj.io/default-artifact-repository"]; own.Data[key] != "" {
			return []Diagnosis{ok(subject, key+" is configured in the ConfigMap artifact-repositories")}
		}
	}
	if len(controllers) == 0 {
		return []Diagnosis{{subject, Unknown, "the namespace configures none, and the controller's configuration was not found", remedy}}
	}
	for _, c := range controllers {
		config, err := p.configMap(ctx, c.namespace, c.flag("--configmap", "workflow-controller-configmap"))
		if err != nil {
			return []Diagnosis{unknown(subject, err)}
		}
		if config != nil && configuresRepository(config.Data) {
			return []Diagnosis{ok(subject, "one is configured in "+c.namespace+"/"+config.Name)}
		}
	}
	return []Diagnosis{gap(subject, "the recipe sets results.artifacts, and none is configured", remedy)}
}

func configuresRepository(data map[string]string) bool {
	repository, err := setting[wfv1.ArtifactRepository](data, "artifactRepository")
	return err == nil && repository.Get() != nil
}
