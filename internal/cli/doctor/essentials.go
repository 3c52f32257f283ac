package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Lacks finds in a few calls the gaps for which no run could start. What it cannot look at, it takes to be there.
func (p *Patient) Lacks(ctx context.Context) []Diagnosis {
	_, err := p.metadata(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "", p.Cluster.Namespace)
	namespace := existence("namespace", p.Cluster.Namespace, "choose another with -n, or install the chart, which creates it; "+p.helmCommand(), err)
	diagnoses := []Diagnosis{p.argoAPI(ctx), namespace}
	if namespace.State != Gap {
		diagnoses = append(diagnoses, p.account(ctx))
	}
	return gapsIn(diagnoses)
}

// ControllerGaps finds why no controller has taken a run up.
func (p *Patient) ControllerGaps(ctx context.Context) []Diagnosis {
	controllers, err := p.controllers(ctx)
	return gapsIn(append(p.argoSettings(ctx, controllers), argoController(controllers, err)))
}

func gapsIn(diagnoses []Diagnosis) []Diagnosis {
	return slices.DeleteFunc(diagnoses, func(d Diagnosis) bool { return d.State != Gap })
}
