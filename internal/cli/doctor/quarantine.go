package doctor

import (
	"context"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/text"
)

// servesDevices matches the names of the DaemonSets without which a node offers no GPU, NIC or rack label.
var servesDevices = regexp.MustCompile(`nvidia|gpu-feature-discovery|device-plugin|kubelet-plugin|rdma|mofed|sriov|node-feature-discovery`)

// quarantine finds the DaemonSets whose pods would not come back to a quarantined node, which could then never pass its retest.
func (p *Patient) quarantine(ctx context.Context) []Diagnosis {
	const subject = "quarantine"
	if p.Recipe == nil || !p.Recipe.Outline.Results.Quarantine || p.Recipe.Outline.Target.KubeconfigSecret != "" {
		return nil
	}
	taint := &corev1.Taint{Key: fleet.QuarantineTaint, Value: p.Cluster.Namespace, Effect: corev1.TaintEffectNoSchedule}
	var repelled []string
	err := kube.Each(ctx, metav1.ListOptions{}, 200, p.Cluster.AppsV1().DaemonSets(metav1.NamespaceAll).List, func(set *appsv1.DaemonSet) error {
		tolerates := slices.ContainsFunc(set.Spec.Template.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(taint) })
		if servesDevices.MatchString(set.Name) && !tolerates {
			repelled = append(repelled, set.Namespace+"/"+set.Name)
		}
		return nil
	})
	switch {
	case err != nil:
		return []Diagnosis{unknown(subject, err)}
	case repelled != nil:
		return []Diagnosis{warning(subject, "a pod of "+text.Some(repelled, 6)+" that is deleted would not return to a quarantined node",
			"add {key: "+fleet.QuarantineTaint+", operator: Exists} to their tolerations; the GPU Operator's chart takes it in daemonsets.tolerations")}
	}
	return []Diagnosis{ok(subject, "no DaemonSet of a GPU or NIC is kept off a quarantined node")}
}
