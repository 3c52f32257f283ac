package plan

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// DefaultUser is the user of the runner's image.
const DefaultUser int64 = 65532

// Argo is what a template must know of the controller that runs it.
type Argo struct {
	InstanceID   string
	InitlessPods bool
}

// A mesh's sidecar keeps a pod from ending, and stands between the ranks. An autoscaler would evict a runner for looking idle.
var (
	optOutLabels      = labels.Set{"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"}
	optOutAnnotations = labels.Set{
		"linkerd.io/inject": "disabled", "karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	}
)

// Agent is what every pod of a run takes from the runner's settings.
func (p Plan) Agent() AgentImage {
	agent := AgentImage{Image: p.RunnerImage, Labels: p.Runner.Labels, Annotations: p.Runner.Annotations}
	if p.Runner.User != DefaultUser {
		agent.User = p.Runner.User
	}
	for _, secret := range p.Runner.ImagePullSecrets {
		agent.PullSecrets = append(agent.PullSecrets, secret.Name)
	}
	return agent
}

// PodMetadata is that of any pod of a run. The pod's own keys win over the recipe's, and those over the built-in ones.
func (a AgentImage) PodMetadata(ownLabels, ownAnnotations map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Labels:      labels.Merge(labels.Merge(optOutLabels, a.Labels), ownLabels),
		Annotations: labels.Merge(labels.Merge(optOutAnnotations, a.Annotations), ownAnnotations),
	}
}

// ResourcesOf gives those of one container of a runner pod. It has every request and limit, since a quota may demand them.
// A built-in value yields to the recipe's.
func (r Runner) ResourcesOf(role Role) corev1.ResourceRequirements {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("512Mi")}
	if role == RoleVerdict {
		limits[corev1.ResourceMemory] = resource.MustParse("2Gi") // it compares every part of the fleet, which takes 500Mi at 10,000 nodes
	}
	maps.Copy(requests, r.Resources.Requests)
	maps.Copy(limits, r.Resources.Limits)
	for name, limit := range limits {
		if request := requests[name]; request.Cmp(limit) <= 0 {
			continue
		}
		if _, chosen := r.Resources.Limits[name]; chosen {
			requests[name] = limit
		} else {
			limits[name] = requests[name]
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}
