package plan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// AwayFromGPUs prefers nodes that are not under test, for pods that hold no GPU.
func AwayFromGPUs() *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 50,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "nvidia.com/gpu.present", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"true"}},
				{Key: "nvidia.com/gpu.product", Operator: corev1.NodeSelectorOpDoesNotExist},
				{Key: "nvidia.com/gpu.clique", Operator: corev1.NodeSelectorOpDoesNotExist},
			}},
		}},
	}}
}

// Preferring gives a copy of an affinity, which may be nil, a node selector as a wish.
func Preferring(affinity *corev1.Affinity, selector map[string]string) *corev1.Affinity {
	affinity = cmp.Or(affinity.DeepCopy(), &corev1.Affinity{})
	if len(selector) == 0 {
		return affinity
	}
	selected := corev1.PreferredSchedulingTerm{Weight: 100}
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		selected.Preference.MatchExpressions = append(selected.Preference.MatchExpressions,
			corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{selector[key]}})
	}
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	preferred := &affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, selected)
	return affinity
}

// LeavingDeadNodes puts before some tolerations those that evict a pod from a node that has not been Ready for so long.
// Of the tolerations that match a taint, the first counts.
func LeavingDeadNodes(after Seconds, tolerations []corev1.Toleration) []corev1.Toleration {
	var first []corev1.Toleration
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		first = append(first, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(after)),
		})
	}
	return append(first, tolerations...)
}
