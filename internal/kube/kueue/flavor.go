package kueue

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/kube"
)

// Flavor is a kind of node. Kueue makes its labels the node selector of the Jobs that it admits to it.
type Flavor struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeLabels map[string]string `json:"nodeLabels"`
	} `json:"spec"`
}

// Flavors lists those of the cluster.
func Flavors(ctx context.Context, cluster *kube.Cluster) ([]Flavor, error) {
	return list[Flavor](ctx, cluster, ResourceFlavors, "", "")
}

// Selects reports whether a node with these labels is of the flavor.
func (f Flavor) Selects(node labels.Set) bool {
	return labels.SelectorFromValidatedSet(f.Spec.NodeLabels).Matches(node)
}

// Steering is node affinity that holds on each of some nodes, and keeps Kueue from the flavors that none of them has.
// Kueue ignores affinity to a node's name, and would take the first flavor that has quota.
func Steering(flavors []Flavor, nodes []labels.Set) (requirements []corev1.NodeSelectorRequirement) {
	keys := sets.New[string]()
	for _, flavor := range flavors {
		keys = keys.Union(sets.KeySet(flavor.Spec.NodeLabels))
	}
	for _, key := range sets.List(keys) {
		values := sets.New[string]()
		for _, node := range nodes {
			if node.Has(key) {
				values.Insert(node[key])
			}
		}
		switch {
		case len(values) == 0:
			requirements = append(requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpDoesNotExist})
		case !slices.ContainsFunc(nodes, func(node labels.Set) bool { return !node.Has(key) }):
			requirements = append(requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: sets.List(values)})
		}
	}
	return requirements
}
