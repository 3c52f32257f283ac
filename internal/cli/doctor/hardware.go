package doctor

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/gpus"
)

const (
	subjectGPUs   = "GPUs"
	subjectDomain = "ComputeDomain"
)

func (p *Patient) hardware(ctx context.Context) []Diagnosis {
	if p.Recipe == nil {
		return p.anyHardware(ctx)
	}
	target := p.Recipe.Outline.Target
	if target.KubeconfigSecret != "" {
		return []Diagnosis{{subjectGPUs, Unknown, "the recipe tests the cluster that the Secret " + target.KubeconfigSecret + " names", "run `seatrial doctor` against that cluster"}}
	}
	var diagnoses []Diagnosis
	classes := sets.New[string]()
	perNode, domain := 0, false
	for _, step := range p.steps() {
		if !step.GPUsByClaim {
			perNode = max(perNode, step.GPUsPerNode)
		}
		domain = domain || step.Workload.ComputeDomain != nil
		for _, claim := range step.Workload.Claims {
			classes.Insert(claim.DeviceClass)
		}
	}
	if perNode > 0 {
		diagnoses = append(diagnoses, p.gpus(target, perNode))
	}
	for _, class := range sets.List(classes) {
		diagnoses = append(diagnoses, p.deviceClass(ctx, class))
	}
	if domain {
		diagnoses = append(diagnoses, p.computeDomain(ctx))
	}
	return diagnoses
}

// anyHardware lets the nodes say whether a ComputeDomain is needed.
func (p *Patient) anyHardware(ctx context.Context) []Diagnosis {
	diagnoses := []Diagnosis{p.gpus(plan.Target{}, 1)}
	gpu := fleet.Detect(fleet.Targeted(p.Nodes, plan.Target{})).GPU
	if model, _ := gpus.OfType(gpu); gpu != "" && !model.RackFabric {
		return diagnoses
	}
	domain := p.computeDomain(ctx)
	if gpu == "" && domain.State == Gap {
		domain.State, domain.Detail = Unknown, domain.Detail+", which matters if the GPUs are "+gpus.Named(func(m gpus.Model) bool { return m.RackFabric })
	}
	return append(diagnoses, domain)
}

func (p *Patient) gpus(target plan.Target, perNode int) Diagnosis {
	if p.NodesErr != nil {
		return unknown(subjectGPUs, p.NodesErr)
	}
	const install = "install NVIDIA's GPU Operator or device plugin, or see why its pods on those nodes fail"
	targeted := fleet.Targeted(p.Nodes, target)
	switch shortfall := fleet.Shortfall(targeted, fleet.GPUResource, perNode, 5); {
	case len(targeted) == 0 && len(target.Nodes)+len(target.NodeSelector) > 0:
		return gap(subjectGPUs, "the target matches no node", "check spec.target against `kubectl get nodes --show-labels`")
	case len(targeted) == 0:
		return gap(subjectGPUs, "no node shows a GPU", "add GPU nodes, and install NVIDIA's GPU Operator or device plugin")
	case shortfall != "":
		return gap(subjectGPUs, shortfall, install)
	}
	return ok(subjectGPUs, fmt.Sprintf("%s (%s) with %s", text.Count(len(targeted), "node"), cmp.Or(fleet.Detect(targeted).GPU, "type unlabelled"), fleet.GPUResource))
}

func (p *Patient) computeDomain(ctx context.Context) Diagnosis {
	served, err := p.serves(ctx, "resource.nvidia.com/v1beta1", "computedomains")
	switch {
	case err != nil:
		return unknown(subjectDomain, err)
	case !served:
		return gap(subjectDomain, "the cluster has no computedomains.resource.nvidia.com", "install NVIDIA's DRA driver for GPUs, or set computeDomain and mnnvl to false")
	}
	return ok(subjectDomain, "resource.nvidia.com/v1beta1 is served")
}

func (p *Patient) deviceClass(ctx context.Context, class string) Diagnosis {
	const remedy = "install its DRA driver on Kubernetes 1.34 or later, or change gpuClass or nicClass"
	_, err := p.metadata(ctx, deviceClasses, "", class)
	return existence("device class", class, remedy, err)
}
