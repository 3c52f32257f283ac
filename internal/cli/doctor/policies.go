package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/text"
)

// policies looks at what a cluster may hold against the pods of a run, beside the admission of its steps.
func (p *Patient) policies(ctx context.Context) []Diagnosis {
	return slices.Concat([]Diagnosis{p.kubernetes(ctx)}, p.runnerPod(ctx), p.quotas(ctx), p.networkPolicies(ctx), p.openShift(ctx))
}

func (p *Patient) kubernetes(ctx context.Context) Diagnosis {
	const subject = "Kubernetes"
	release, tooOld, err := p.Cluster.Version(ctx)
	switch {
	case err != nil:
		return unknown(subject, err)
	case tooOld:
		return gap(subject, "the cluster runs "+release, "upgrade it to "+kube.Oldest+" or later")
	}
	return ok(subject, "the cluster runs "+release)
}

// runnerPod matters most of all: a run whose own pods are refused cannot even report that.
func (p *Patient) runnerPod(ctx context.Context) []Diagnosis {
	const subject = "runner pods"
	if p.Recipe == nil {
		return nil
	}
	_, refusal, err := workload.DryRun(ctx, p.Cluster, argo.RunnerPod(p.Recipe.Plan))
	switch {
	case err != nil:
		return []Diagnosis{unknown(subject, err)}
	case refusal.Words == "":
		return []Diagnosis{ok(subject, "this namespace admits them")}
	}
	return []Diagnosis{refused(subject, "", refusal, "runner.resources", "give the recipe the runner.labels, runner.annotations or runner.runAsUser that the policy wants")}
}

// refused words a refusal. resources names the setting that sizes the pod.
func refused(subject, who string, refusal workload.Refusal, resources, otherwise string) Diagnosis {
	detail := who + text.Line(refusal.Words, 400)
	switch {
	case refusal.ForNow:
		return warning(subject, detail, "raise the quota, unless a run is using it now")
	case refusal.Size:
		return gap(subject, detail, "set "+resources+" to what the namespace allows, or change its LimitRange or ResourceQuota")
	}
	return gap(subject, detail, otherwise)
}

// targeted is empty if the nodes are in another cluster.
func (p *Patient) targeted() []*fleet.Node {
	if p.Recipe == nil || p.Recipe.Outline.Target.KubeconfigSecret != "" {
		return nil
	}
	return fleet.Targeted(p.Nodes, p.Recipe.Outline.Target)
}

// quotas finds those that admit one pod, but not one on every node.
func (p *Patient) quotas(ctx context.Context) []Diagnosis {
	const subject = "ResourceQuota"
	nodes := len(p.targeted())
	if nodes == 0 {
		return nil
	}
	var diagnoses []Diagnosis
	err := kube.Each(ctx, metav1.ListOptions{}, 100, p.Cluster.CoreV1().ResourceQuotas(p.Cluster.Namespace).List, func(quota *corev1.ResourceQuota) error {
		needs := map[corev1.ResourceName]float64{}
		for _, step := range p.steps() {
			if !step.Scope.InRack() || step.MaxConcurrent > 0 || !workload.Counts(quota, &step) {
				continue
			}
			resources := step.Workload.Resources
			for prefix, list := range map[corev1.ResourceName]corev1.ResourceList{"": resources.Requests, "requests.": resources.Requests, "limits.": resources.Limits} {
				for name, quantity := range list {
					needs[prefix+name] = max(needs[prefix+name], float64(nodes)*quantity.AsApproximateFloat64())
				}
			}
			needs[corev1.ResourcePods], needs["count/jobs.batch"] = float64(nodes+2), float64(nodes+1) // at least a runner and the warden besides
		}
		var short []string
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			if hard := quota.Spec.Hard[name]; hard.AsApproximateFloat64() < needs[name] {
				short = append(short, fmt.Sprintf("%s=%s", name, &hard))
			}
		}
		if short != nil {
			diagnoses = append(diagnoses, warning(subject,
				fmt.Sprintf("%s (%s) is too small for a check on %s at once, so racks may wait out their startupTimeout", quota.Name, strings.Join(short, ", "), text.Count(nodes, "node")),
				"raise it, or set maxConcurrent under defaults"))
		}
		return nil
	})
	if err != nil {
		return []Diagnosis{unknown(subject, err)}
	}
	return diagnoses
}

// chartNetworkPolicy is made with the chart's value networkPolicy.enabled.
const chartNetworkPolicy = "seatrial"

// networkPolicies does not work out what a site's own policies allow.
func (p *Patient) networkPolicies(ctx context.Context) []Diagnosis {
	const subject = "NetworkPolicy"
	var isolating []string
	var hasCharts, allowsSome bool
	err := kube.Each(ctx, metav1.ListOptions{}, 100, p.Cluster.NetworkingV1().NetworkPolicies(p.Cluster.Namespace).List, func(policy *networkingv1.NetworkPolicy) error {
		if selector := policy.Spec.PodSelector; len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			isolating = append(isolating, policy.Name)
		}
		hasCharts = hasCharts || policy.Name == chartNetworkPolicy
		allowsSome = allowsSome || len(policy.Spec.Ingress)+len(policy.Spec.Egress) > 0
		return nil
	})
	remedy := p.helmCommand() + " --set networkPolicy.enabled=true"
	switch {
	case err != nil:
		return []Diagnosis{unknown(subject, err)}
	case isolating == nil:
		return nil
	case hasCharts:
		return []Diagnosis{ok(subject, "the chart's policy lets a run through "+text.Some(isolating, 3))}
	case allowsSome:
		return []Diagnosis{warning(subject, text.Some(isolating, 3)+" isolates every pod; a run needs DNS, the API server, and every port among a gang's pods", remedy)}
	}
	return []Diagnosis{gap(subject, text.Some(isolating, 3)+" isolates every pod, and no policy allows anything", remedy)}
}

// openShift asks what the pods' own accounts may use, since in a dry run the caller's constraints count too.
// A site may have constraints of its own that do as well, so a lack is only a warning.
func (p *Patient) openShift(ctx context.Context) []Diagnosis {
	const subject, group, resource = "OpenShift", "security.openshift.io", "securitycontextconstraints"
	if served, err := p.serves(ctx, group+"/v1", resource); err != nil {
		return []Diagnosis{unknown(subject, err)}
	} else if !served {
		return nil
	}
	needs := map[string]string{p.accountName(): "nonroot-v2"}
	for _, step := range p.steps() {
		if security := step.Workload.SecurityContext; step.Workload.HostNetwork || security != nil && security.Capabilities != nil && len(security.Capabilities.Add) > 0 {
			needs[cmp.Or(step.Workload.ServiceAccountName, "default")] = "privileged"
		}
	}
	var diagnoses []Diagnosis
	for _, account := range slices.Sorted(maps.Keys(needs)) {
		constraint := needs[account]
		switch allowed, err := p.accountMay(ctx, account, right{group: group, resource: resource}, "use", constraint); {
		case err != nil:
			diagnoses = append(diagnoses, unknown(subject, err))
		case allowed:
			diagnoses = append(diagnoses, ok(subject, account+" may use the SCC "+constraint))
		default:
			diagnoses = append(diagnoses, warning(subject, account+" may not use the SCC "+constraint+", so its pods are refused unless another SCC admits them",
				"oc adm policy add-scc-to-user "+constraint+" -z "+account+" -n "+p.Cluster.Namespace))
		}
	}
	return diagnoses
}
