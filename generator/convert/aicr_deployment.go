package convert

import (
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const (
	operatorVersion = "Deployment.gpu-operator.version"
	driverVersion   = "Deployment.gpu-driver.version"
)

func (r *resolved) operatorHealth(l listing) {
	metadata := mapping(l.at, "namespace", "gpu-operator").With("labels", mapping(l.at, "app", "gpu-operator"))
	running := mapping(l.at, "kind", "Pod").With("metadata", metadata).With("status", mapping(l.at, "phase", "Running"))
	r.gate(check{
		At: l.at, Name: l.name, Use: "expected-resources", With: with{Asserts: []*yamltree.Node{running}},
		Settings: Settings{Timeout: plain(l.at, l.timeout.String())},
	})
}

func (r *resolved) expectedResources(l listing) {
	out := check{At: l.at, Use: "expected-resources"}
	for _, component := range r.Components {
		if isDisabled(component) {
			continue
		}
		namespace := given(component.Get("namespace"))
		if namespace != nil && !slices.ContainsFunc(out.With.Namespaces, namespace.Equal) {
			out.With.Namespaces = append(out.With.Namespaces, namespace)
		}
		for _, resource := range read[[]*yamltree.Node](r.converter, component.Get("expectedResources")) {
			if resource != nil && resource.Kind == yamltree.Map && given(resource.Get("namespace")) == nil && namespace != nil {
				resource = resource.With("namespace", namespace)
			}
			if kind := textOf(resource.Get("kind")); kind == "ConfigMap" || kind == "Secret" {
				r.messages.Noticef(resource, "the chart's probe account cannot read a %s; give expected-resources a serviceAccountName that can", kind)
			}
			out.With.Resources = append(out.With.Resources, resource)
		}
		if asserts := given(component.Get("healthCheckAsserts")); asserts != nil {
			out.With.Asserts = append(out.With.Asserts, asserts)
			r.messages.Noticef(l.at, "an assert on a kind that the chart's probe account cannot read is an error until probe.extraRules grants it")
		}
	}
	r.messages.Noticef(l.at, "a workload with 0 of 0 pods is not healthy here, as it is to AICR")
	r.gate(out)
	if !r.isEarly() {
		r.gpuReadiness(l)
	}
}

// gpuReadiness is the part of AICR's later expected-resources that waits for the GPU stack to be steady.
func (r *resolved) gpuReadiness(l listing) {
	var probes []string
	if r.enabled("nvidia-dra-driver-gpu") {
		probes = append(probes, param.ProbeDRA)
	}
	if r.enabled("nodewright-customizations", "skyhook-customizations") {
		probes = append(probes, param.ProbeTuning)
	}
	if r.enabled("network-operator") {
		probes = append(probes, param.ProbeRDMA)
	}
	if len(probes) > 0 {
		r.gate(check{At: l.at, Use: "gpu-readiness", With: with{Probes: probes}})
	}
}

func (r *resolved) operatorVersion(l listing) {
	constraint := r.constraint(l, operatorVersion)
	if constraint == nil {
		r.messages.Noticef(l.at, "without the constraint %s this has nothing to compare, so it is left out", operatorVersion)
		return
	}
	r.gate(check{At: l.at, Name: l.name, Use: "constraints", With: with{Constraints: []*yamltree.Node{r.versionConstraint(constraint)}}})
}

var exactDriver = regexp.MustCompile(`^(?:==?\s*)?v?(\d+\.\d+\.\d+)$`)

func (r *resolved) nvidiaSMI(l listing) {
	out := check{At: l.at, Name: l.name, Use: "gpu-inventory", Settings: Settings{Tolerations: tolerateAll(l.at)}}
	r.messages.Noticef(l.at, "this becomes gpu-inventory, which takes all of a node's GPUs and also fails on faults of memory, NVLink and ports")
	constraint := r.constraint(l, driverVersion)
	switch exact := exactDriver.FindStringSubmatch(textOf(constraint.Get("value"))); {
	case constraint == nil:
		r.follow(out)
	case exact != nil:
		out.With.DriverVersion = text(constraint.At("value"), exact[1])
		r.follow(out)
	default:
		r.messages.Noticef(constraint, "gpu-inventory takes only an exact driver version, so AICR's own check runs as well")
		out.Name = "" // AICR's own check takes it
		r.follow(out)
		r.validator(l)
	}
}
