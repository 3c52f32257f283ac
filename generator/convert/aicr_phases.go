package convert

import (
	"slices"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// entry is a check of AICR's catalog.
type entry struct {
	name    string
	timeout plan.Seconds
	// convert makes a check of ours, or with validator one that AICR's own image runs.
	convert func(*resolved, listing)
}

const minute plan.Seconds = 60

// aicrCatalog is in AICR's order, but that the checks of the API come first, since the others wait for them.
var aicrCatalog = map[string][]entry{
	"deployment": {
		{"operator-health", 2 * minute, (*resolved).operatorHealth},
		{"expected-resources", 8 * minute, (*resolved).expectedResources},
		{"gpu-operator-version", 2 * minute, (*resolved).operatorVersion},
		{"secondary-network-attachment", 105, (*resolved).validator},
		{"check-nvidia-smi", 10 * minute, (*resolved).nvidiaSMI},
		{"gke-gpu-nic-networks", 2 * minute, (*resolved).validator},
		{"gke-gpu-nic-topology", 2 * minute, (*resolved).validator},
	},
	"conformance": {
		{"dra-support", 5 * minute, (*resolved).validator},
		{"gang-scheduling", 10 * minute, (*resolved).validator},
		{"accelerator-metrics", 5 * minute, (*resolved).validator},
		{"ai-service-metrics", 10 * minute, (*resolved).validator},
		{"inference-gateway", 15 * minute, (*resolved).validator},
		{"pod-autoscaling", 15 * minute, (*resolved).validator},
		{"cluster-autoscaling", 10 * minute, (*resolved).validator},
		{"robust-controller", 8 * minute, (*resolved).validator},
		{"secure-accelerator-access", 10 * minute, (*resolved).validator},
		{"driver-runtime-management", 10 * minute, (*resolved).validator},
		{"slinky-slurm-health", 8 * minute, (*resolved).validator},
		{"slinky-slurm-imex-channel", 5 * minute, (*resolved).validator},
		{"slinky-slurm-gpu-access", 5 * minute, (*resolved).validator},
		{"workload-sandboxing", 10 * minute, (*resolved).validator},
		{"gpu-operator-health", 2 * minute, (*resolved).validator},
		{"platform-health", 5 * minute, (*resolved).validator},
		{"dynamo-snapshot-restore", 35 * minute, (*resolved).validator},
	},
	"performance": {
		{"nccl-all-reduce-bw", 30 * minute, (*resolved).allReduce},
		{"inference-perf", 65 * minute, (*resolved).validator},
		{"nccl-all-reduce-bw-net", 30 * minute, (*resolved).allReduce},
		{"nccl-all-reduce-bw-nvls", 30 * minute, (*resolved).allReduce},
		{"nccl-cre-all-reduce-bw", 50 * minute, (*resolved).allReduce},
		{"nccl-cre-all-reduce-bw-net", 50 * minute, (*resolved).allReduce},
		{"cre-training-goodput", 50 * minute, (*resolved).goodput},
	},
}

// aicrParameters are written as constraints, but only choose how a benchmark runs.
var aicrParameters = []string{
	"nccl-benchmark-profile", "nccl-benchmark-runtime-ref", "nccl-benchmark-runtime",
	"inference-model", "inference-concurrency-per-gpu", "inference-routing-mode", "inference-model-cache-storage-class",
}

// phase converts a phase's checks in the order of AICR's catalog, as AICR runs them.
func (r *resolved) phase(name string, p phase) {
	listed := r.listed(name, p)
	for _, entry := range aicrCatalog[name] {
		if at := listed[entry.name]; at != nil {
			entry.convert(r, listing{at: at, entry: entry, phaseName: name, phase: p})
		}
	}
	for _, constraint := range p.Constraints {
		switch {
		case r.used[constraint]:
		case slices.Contains(aicrParameters, textOf(constraint.Get("name"))):
			r.messages.Noticef(constraint, "%s is a parameter of AICR's own benchmark and no threshold, so it is left out; the checks here take their settings from the platform and the GPU", textOf(constraint.Get("name")))
		case name == "performance" && !r.SkipUnknown:
			r.messages.Errorf(constraint, "no listed check reads the constraint %.60q, so a run could be green without meeting it; list its check, correct its name, or pass --skip-unknown", textOf(constraint.Get("name")))
		default:
			r.messages.Noticef(constraint, "no check of this phase reads the constraint %.60q, so it is left out", textOf(constraint.Get("name")))
		}
	}
	r.note(p.Timeout, "this is left out: each check has its own timeout, and the run's is computed from those")
	r.note(given(p.NodeSelection), "every GPU node is tested; to narrow that, set spec.target in the converted recipe")
	r.note(p.Infrastructure, "nothing is installed, so this is not used")
}

// listed finds where a phase names each of its checks.
func (r *resolved) listed(name string, p phase) map[string]*yamltree.Node {
	var known []string
	for _, entry := range aicrCatalog[name] {
		known = append(known, entry.name)
	}
	listed := map[string]*yamltree.Node{}
	for _, at := range p.Checks {
		switch check := read[string](r.converter, at); {
		case listed[check] != nil:
			r.messages.Errorf(at, "%.60q is listed twice", check)
		case !slices.Contains(known, check):
			r.unknown(at, name+" check", check, known)
		default:
			listed[check] = at
		}
	}
	return listed
}

// listing is a check as a phase names it.
type listing struct {
	entry
	at        *yamltree.Node
	phaseName string
	phase     phase
}

// constraint takes one of the phase's constraints. It returns nil if there is none of that name.
func (r *resolved) constraint(l listing, name string) (found *yamltree.Node) {
	for _, constraint := range l.phase.Constraints {
		if textOf(constraint.Get("name")) != name {
			continue
		}
		if found != nil {
			r.messages.Errorf(constraint, "%s is already constrained on line %d; keep one", name, found.Line)
		}
		read[struct {
			param.Constraint
			Unit string `json:"unit"`
		}](r.converter, constraint)
		found, r.used[constraint] = constraint, true
	}
	return found
}
