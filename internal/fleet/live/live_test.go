package live

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
)

func TestHoldsGPUs(t *testing.T) {
	for name, holds := range map[corev1.ResourceName]bool{fleet.GPUResource: true, "deviceclass.resource.kubernetes.io/gpu.nvidia.com": true, "rdma/ib": false} {
		limits := corev1.ResourceList{name: resource.MustParse("1")}
		require.Equal(t, holds, holdsGPUs(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: limits}}}}}), name)
	}
	require.False(t, holdsGPUs(&corev1.Pod{}))
	claiming := &corev1.Pod{Spec: corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{{}}}}
	require.True(t, holdsGPUs(claiming))
	claiming.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	require.False(t, holdsGPUs(claiming))
}
