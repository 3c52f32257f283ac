package kueue

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
)

// LocalQueue is what a Job names.
type LocalQueue struct {
	Spec struct {
		ClusterQueue string `json:"clusterQueue"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// Inactive says why the queue admits nothing, if Kueue has found that it does not.
func (q LocalQueue) Inactive() (why string, inactive bool) {
	if active := meta.FindStatusCondition(q.Status.Conditions, "Active"); active != nil && active.Status == metav1.ConditionFalse {
		return active.Message, true
	}
	return "", false
}

// ClusterQueue holds the quota.
type ClusterQueue struct {
	Spec struct {
		// NamespaceSelector admits no namespace if it is nil.
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		ResourceGroups    []ResourceGroup       `json:"resourceGroups"`
	} `json:"spec"`
}

// ResourceGroup is some resources, all of which a Job gets from one of the flavors.
type ResourceGroup struct {
	CoveredResources []corev1.ResourceName `json:"coveredResources"`
	Flavors          []struct {
		Name string `json:"name"`
	} `json:"flavors"`
}

// GetLocalQueue reads one of the cluster's namespace.
func GetLocalQueue(ctx context.Context, cluster *kube.Cluster, name string) (LocalQueue, error) {
	return get[LocalQueue](ctx, cluster, LocalQueues, cluster.Namespace, name)
}

// GetClusterQueue reads one by name.
func GetClusterQueue(ctx context.Context, cluster *kube.Cluster, name string) (ClusterQueue, error) {
	return get[ClusterQueue](ctx, cluster, ClusterQueues, "", name)
}
