// Package detect tells a node's platform and GPU from its labels and provider ID. It is not a stable API.
package detect

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/platforms/gpus"
)

// OnPrem is the platform of a node that shows no other.
const OnPrem = "onprem"

// Platform names the cloud of a node.
func Platform(providerID string, labels map[string]string) string {
	_, together := labels["node-role.together.ai/worker"]
	_, forgeSite := labels["nke.nvidia.com/site-name"]
	scheme, _, _ := strings.Cut(providerID, "://")
	switch {
	case scheme == "aws", scheme == "azure", scheme == "oci", scheme == "nscale":
		return scheme
	case scheme == "gce":
		return "gcp"
	case scheme == "linode":
		return "akamai"
	case strings.HasPrefix(providerID, "ocid1."):
		return "oci"
	case scheme == "kubevirt" && together:
		return "togetherai"
	case providerID == "" && (forgeSite || strings.Contains(labels[corev1.LabelHostname], "forge")):
		return "forge"
	}
	return OnPrem
}

// productLabels name the GPU, most trusted first: GPU Feature Discovery's, then GKE's, EKS Auto Mode's and Karpenter's.
var productLabels = []string{
	"nvidia.com/gpu.product",
	"cloud.google.com/gke-accelerator",
	"eks.amazonaws.com/instance-gpu-name",
	"karpenter.k8s.aws/instance-gpu-name",
}

// GPULabels lists the labels that GPU reads, most trusted first.
func GPULabels() []string { return append(slices.Clone(productLabels), corev1.LabelInstanceTypeStable) }

// GPU gives the zero Model if no label tells, and only a Type for a GPU that is not built in.
func GPU(labels map[string]string) gpus.Model {
	generic := false
	for _, label := range productLabels {
		product := labels[label]
		if gpus.IsGeneric(product) {
			generic = true
		} else if model, known := gpus.OfProduct(product); known {
			return model
		} else if product != "" {
			return gpus.Model{Type: unknownType(product)}
		}
	}
	model, known := gpus.OfInstance(labels[corev1.LabelInstanceTypeStable])
	if !known && generic {
		model, _ = gpus.OfUnnamed(labels)
	}
	return model
}

// unknownType turns NVIDIA-A10G or nvidia-tesla-t4 into a10g or t4: the name up to its first number, less the brand.
func unknownType(product string) string {
	words := slices.DeleteFunc(gpus.Words(product), func(word string) bool { return slices.Contains([]string{"nvidia", "tesla", "hgx"}, word) })
	if i := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") }); i >= 0 {
		words = words[:i+1]
	}
	return strings.Join(words, "")
}
