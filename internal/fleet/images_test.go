package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestAnImageIsFoundUnderTheRuntimesName(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	node := NodeOf(&corev1.Node{Status: corev1.NodeStatus{Images: []corev1.ContainerImage{
		{Names: []string{"nvcr.io/nvidia/pytorch" + digest, "nvcr.io/nvidia/pytorch:26.01"}},
		{Names: []string{"docker.io/library/busybox:latest"}},
		{Names: []string{"alpine:3"}},
	}}})
	for image, lacking := range map[string]bool{
		"nvcr.io/nvidia/pytorch:26.01": false, "nvcr.io/nvidia/pytorch:any" + digest: false, "busybox": false, "docker.io/library/alpine:3": false,
		"nvcr.io/nvidia/pytorch:25.08": true, "nvcr.io/nvidia/pytorch": true, "busybox:1": true,
	} {
		assert.Equal(t, lacking, node.LacksImage(image), image)
	}
	assert.False(t, new(Node).LacksImage("busybox"), "a kubelet may be set to list none")
}
