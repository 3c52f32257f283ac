package fleet

import (
	"hash/maphash"
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// imageSeed hashes the names of images, which would otherwise be most of a large fleet's memory.
var imageSeed = maphash.MakeSeed()

func imagesOf(node *corev1.Node) (hashes []uint64) {
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			hashes = append(hashes, maphash.String(imageSeed, name))
		}
	}
	return hashes
}

// LacksImage reports whether the node lists images, and not this one. A kubelet lists only its 50 largest, and a little late.
func (n *Node) LacksImage(image string) bool {
	names := []string{image}
	if full, err := reference.ParseDockerRef(image); err == nil {
		names = append(names, full.String(), reference.FamiliarString(full))
	}
	return len(n.images) > 0 && !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(n.images, maphash.String(imageSeed, name)) })
}
