// Package fullsize makes Nodes as large as real ones, for measurements.
package fullsize

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet/sample"
)

// Tray is sample.Tray with the bulk of a real Node, which comes to about 10 KB of compact JSON.
func Tray(i int) *corev1.Node {
	node := sample.Tray(i)
	since := metav1.NewTime(time.Date(2026, time.March, 1, 0, 0, i, 0, time.UTC))
	node.UID, node.CreationTimestamp = types.UID(sample.UUID(node.Name)), since
	for n := range 60 {
		node.Labels[fmt.Sprintf("feature.node.kubernetes.io/cpu-cpuid.FLAG%d", n)] = "true"
	}
	node.Annotations = map[string]string{}
	for n := range 10 {
		node.Annotations[fmt.Sprintf("example.com/inventory-%d", n)] = sample.UUID(fmt.Sprint(node.Name, n))
	}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionFalse, LastHeartbeatTime: since, LastTransitionTime: since,
			Reason: "KubeletHasNo" + string(kind), Message: "the kubelet reports no " + string(kind),
		})
	}
	for n := range 24 {
		image := fmt.Sprintf("registry.example.com/platform/component-%d", n)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image))), image + ":v1.2.3"}, SizeBytes: int64(n+1) << 26,
		})
	}
	node.Status.Capacity = node.Status.Allocatable
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		SystemUUID: sample.UUID("system " + node.Name), BootID: sample.UUID("boot " + node.Name), Architecture: "arm64", OperatingSystem: "linux",
	}
	return node
}
