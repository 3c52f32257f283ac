package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// size is what the pods of a run take of one resource, in CPUs or bytes.
type size struct {
	// token is requested where nothing is. modest is the limit of what measures nothing, and ample is more than any node has.
	token, modest, ample float64
	// A quota must also hold each runner pod, and beside each check its sidecar and a pod that pulls an image.
	runner, beside float64
}

var sizes = map[corev1.ResourceName]size{
	corev1.ResourceCPU:              {token: 0.01, modest: 1, ample: 1024, runner: 2, beside: 0.7},
	corev1.ResourceMemory:           {token: 64 * mebibyte, modest: gibibyte, ample: 8192 * gibibyte, runner: gibibyte, beside: 512 * mebibyte},
	corev1.ResourceEphemeralStorage: {token: mebibyte, modest: 8 * gibibyte, ample: 65536 * gibibyte},
}

// bound is what a namespace's LimitRanges and ResourceQuotas say of one resource.
type bound struct {
	// limited says that a container with no limit would be given one, or be refused.
	limited bool
	least   resource.Quantity
	// usual and most are for one container, and quota is for the sum of all limits.
	usual, most, quota float64
}

// bounds is empty in a namespace that has neither kind, where pods stay as the recipe has them.
type bounds map[corev1.ResourceName]*bound

func (b bounds) of(name corev1.ResourceName) *bound {
	b[name] = cmp.Or(b[name], &bound{most: math.Inf(1), quota: math.Inf(1)})
	return b[name]
}

// readBounds goes on without the right to read them. A pod is then refused, or its agent finds the limit.
func (a *Attempt) readBounds(ctx context.Context) error {
	a.bounds = bounds{}
	core, namespace := a.Cluster.CoreV1(), a.Cluster.Namespace
	err := cmp.Or(
		kube.Each(ctx, metav1.ListOptions{}, 100, core.LimitRanges(namespace).List, func(limits *corev1.LimitRange) error {
			a.bounds.addLimitRange(limits)
			return nil
		}),
		kube.Each(ctx, metav1.ListOptions{}, 100, core.ResourceQuotas(namespace).List, func(quota *corev1.ResourceQuota) error {
			if Counts(quota, a.Step) {
				a.bounds.addQuota(quota)
			}
			return nil
		}),
	)
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("reading the namespace's LimitRanges and ResourceQuotas: %w", err)
	}
	return nil
}

func (b bounds) addLimitRange(limits *corev1.LimitRange) {
	for _, item := range limits.Spec.Limits {
		for name, size := range sizes {
			if usual, set := item.Default[name]; set {
				b.of(name).limited, b.of(name).usual = true, usual.AsApproximateFloat64()
			}
			if least, set := item.Min[name]; set && least.Cmp(b.of(name).least) > 0 {
				b.of(name).least = least
			}
			if most, set := item.Max[name]; set {
				room := most.AsApproximateFloat64()
				if item.Type == corev1.LimitTypePod {
					room -= size.beside
				}
				b.of(name).limited, b.of(name).most = true, min(b.of(name).most, room)
			}
		}
	}
}

func (b bounds) addQuota(quota *corev1.ResourceQuota) {
	for name := range sizes {
		if hard, set := quota.Spec.Hard["limits."+name]; set {
			b.of(name).limited, b.of(name).quota = true, min(b.of(name).quota, hard.AsApproximateFloat64())
		}
		for _, key := range []corev1.ResourceName{name, "requests." + name} {
			if _, set := quota.Spec.Hard[key]; set {
				b.of(name)
			}
		}
	}
}

// Counts reports whether a quota's scopes take in the pods of a step.
func Counts(quota *corev1.ResourceQuota, step *plan.Step) bool {
	terms := slices.Clone(cmp.Or(quota.Spec.ScopeSelector, &corev1.ScopeSelector{}).MatchExpressions)
	for _, scope := range quota.Spec.Scopes {
		terms = append(terms, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	class := step.Workload.PriorityClassName
	return !slices.ContainsFunc(terms, func(term corev1.ScopedResourceSelectorRequirement) bool {
		if term.ScopeName != corev1.ResourceQuotaScopePriorityClass {
			return term.ScopeName != corev1.ResourceQuotaScopeNotTerminating && term.ScopeName != corev1.ResourceQuotaScopeNotBestEffort
		}
		listed := slices.Contains(term.Values, class)
		return !map[corev1.ScopeSelectorOperator]bool{
			corev1.ScopeSelectorOpIn: listed, corev1.ScopeSelectorOpNotIn: !listed,
			corev1.ScopeSelectorOpExists: class != "", corev1.ScopeSelectorOpDoesNotExist: class == "",
		}[term.Operator]
	})
}

// fit fills in the requests and limits that the namespace would otherwise choose, or refuse the pod for.
// A LimitRange's defaults are meant for small pods, so a check on a node gets all that the namespace allows.
func (g *gang) fit(spec *corev1.PodSpec) {
	for name, bound := range g.bounds {
		size := sizes[name]
		modest := min(max(size.modest, bound.usual), bound.most)
		for i := range spec.InitContainers {
			bound.fit(name, &spec.InitContainers[i].Resources, min(modest, max(g.share(name), size.beside)))
		}
		if g.Step.Scope == plan.ScopeOnce {
			bound.fit(name, &spec.Containers[0].Resources, modest)
		} else {
			bound.fit(name, &spec.Containers[0].Resources, min(size.ample, bound.most, g.share(name)))
		}
	}
}

// share is one node's part of the quota. It ignores what is in use, so that every rack is tested under the same limit.
func (g *gang) share(name corev1.ResourceName) float64 {
	pods, racks := max(1, len(g.RackOf)), sets.New(slices.Collect(maps.Values(g.RackOf))...).Len()
	if g.Step.MaxConcurrent > 0 {
		pods = min(pods, g.Step.MaxConcurrent*g.size())
	}
	// Two more, for the warden and a once check.
	return (g.bounds[name].quota-float64(racks+2)*sizes[name].runner)/float64(pods) - sizes[name].beside
}

func (b *bound) fit(name corev1.ResourceName, resources *corev1.ResourceRequirements, room float64) {
	request, requested := resources.Requests[name]
	limit, limited := resources.Limits[name]
	if limited && !requested {
		return // Kubernetes requests the limit
	}
	if !requested {
		request = quantityOf(name, sizes[name].token)
	}
	if !limited || limit.Cmp(b.least) >= 0 {
		request = larger(request, b.least)
	}
	resources.Requests = with(resources.Requests, name, request)
	if b.limited && !limited {
		resources.Limits = with(resources.Limits, name, larger(quantityOf(name, room), request))
	}
}

// quantityOf rounds down to what reads well.
func quantityOf(name corev1.ResourceName, amount float64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(int64(amount*100)*10, resource.DecimalSI)
	}
	return *resource.NewQuantity(int64(amount/mebibyte)*mebibyte, resource.BinarySI)
}

func larger(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

// with leaves the list as it is, since containers may share one.
func with(list corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) corev1.ResourceList {
	changed := corev1.ResourceList{}
	maps.Copy(changed, list)
	changed[name] = quantity
	return changed
}

// leastCPUs is the CPU limit below which a healthy node could look slow: each rank spins in one thread, and NCCL's proxy in another.
// It is 0 where the recipe has chosen the limit.
func leastCPUs(step *plan.Step) int {
	if _, chosen := step.Workload.Resources.Limits[corev1.ResourceCPU]; chosen || step.Scope == plan.ScopeOnce {
		return 0
	}
	return 2 * max(1, step.GPUsPerNode)
}
