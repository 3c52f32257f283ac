package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// imageIDs holds, by gang and node, what the kubelet resolved the check's image to.
type imageIDs map[string]map[string]string

func (ids imageIDs) note(gang string, pod *corev1.Pod) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == Container && status.ImageID != "" {
			if ids[gang] == nil {
				ids[gang] = map[string]string{}
			}
			ids[gang][pod.Spec.NodeName] = status.ImageID
		}
	}
}

// imagesOf names no node if all of a gang's pods had the same image.
func (w *podWatch) imagesOf(gang string, pods int) (images results.Images) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var nodesOf text.Groups[string]
	for _, node := range slices.Sorted(maps.Keys(w.images[gang])) {
		nodesOf.Add(w.images[gang][node], node)
	}
	for id, nodes := range nodesOf.All() {
		if len(nodes) == pods {
			nodes = nil
		}
		images = append(images, results.Image{ID: id, Nodes: nodes})
	}
	return images
}
