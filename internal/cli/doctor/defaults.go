package doctor

import (
	"cmp"
	"context"
	"fmt"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const subjectDefaults = "Argo's workflowDefaults"

// argoSettings holds the configuration of the controllers that would run the recipe against it.
func (p *Patient) argoSettings(ctx context.Context, controllers []controller) []Diagnosis {
	var diagnoses []Diagnosis
	var stranger Diagnosis
	for _, c := range controllers {
		name := c.flag("--configmap", "workflow-controller-configmap")
		config, err := p.configMap(ctx, c.namespace, name)
		if err != nil {
			diagnoses = append(diagnoses, unknown(subjectDefaults, err))
			continue
		}
		var data map[string]string
		if config != nil {
			data = config.Data
		}
		// The controller does not start on a setting that it cannot read, which is a diagnosis of its own.
		id, _ := setting[string](data, "instanceID")
		if p.Recipe != nil && id != p.Recipe.Argo.InstanceID {
			stranger = gap("Argo's instanceID",
				fmt.Sprintf("%s/%s runs only workflows of the instance %q, and the recipe's is %q", c.namespace, c.name, id, p.Recipe.Argo.InstanceID),
				fmt.Sprintf("set argo.instanceID to %q in the recipe, and give the same to `argo submit --instanceid`", id))
			continue
		}
		where := c.namespace + "/" + name
		diagnoses = append(append(diagnoses, p.workflowDefaults(ctx, where, data)), p.podLayout(where, data)...)
	}
	if diagnoses == nil && stranger.State == Gap {
		return []Diagnosis{stranger}
	}
	return diagnoses
}

// workflowDefaults looks for the few that a template cannot overrule.
func (p *Patient) workflowDefaults(ctx context.Context, where string, data map[string]string) Diagnosis {
	const move = "move it from workflowDefaults to the workflows that want it"
	defaults, _ := setting[wfv1.Workflow](data, "workflowDefaults")
	spec, template := defaults.Spec, cmp.Or(defaults.Spec.TemplateDefaults, &wfv1.Template{})
	if spec.RetryStrategy != nil || template.RetryStrategy != nil {
		return gap(subjectDefaults, where+" sets a retryStrategy, which would give a failed node a second chance, so every run refuses to start", move)
	}
	if account := cmp.Or(template.Executor, spec.Executor, &wfv1.ExecutorConfig{}).ServiceAccountName; account != "" {
		switch _, err := p.metadata(ctx, serviceAccounts, p.Cluster.Namespace, account); {
		case apierrors.IsNotFound(err):
			return gap(subjectDefaults, where+" gives Argo's executor the ServiceAccount "+account+", which "+p.Cluster.Namespace+" lacks, so no step can start",
				"create it with its token Secret and its role, as in the other namespaces that run workflows")
		case err != nil:
			return unknown(subjectDefaults, err)
		}
	}
	switch {
	case template.Timeout != "":
		return warning(subjectDefaults, where+" sets templateDefaults.timeout, which ends every step after "+template.Timeout+", its wait for the rack included", move)
	case template.Parallelism != nil:
		return warning(subjectDefaults, where+" sets templateDefaults.parallelism, so racks take turns and a large fleet may run out of time", move)
	}
	return ok(subjectDefaults, "those of "+where+" hinder no run")
}

// podLayout matters because a template names Argo's containers, and one that the pod lacks makes it invalid.
func (p *Patient) podLayout(where string, data map[string]string) []Diagnosis {
	initless, _ := setting[struct {
		Enabled bool `json:"enabled"`
	}](data, "initlessPod")
	if p.Recipe == nil || initless.Enabled == p.Recipe.Argo.InitlessPods {
		return nil
	}
	return []Diagnosis{gap("Argo's pods",
		fmt.Sprintf("initlessPod.enabled is %t in %s, and the recipe says otherwise, so no step can start", initless.Enabled, where),
		fmt.Sprintf("set argo.initlessPods to %t in the recipe", initless.Enabled))}
}
