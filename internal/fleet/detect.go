package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// OnPrem is the platform of a node that shows no other.
const OnPrem = "onprem"

func platformOf(providerID string, labels map[string]string) string {
	_, together := labels["node-role.together.ai/worker"]
	_, forgeSite := labels["nke.nvidia.com/site-name"]
	scheme, _, _ := strings.Cut(providerID, "://")
	switch {
	case scheme == "aws", scheme == "azure", scheme == "oci", scheme == "nscale":
		return scheme
	case scheme == "gce":
		return "gcp"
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

// gpuOf gives the zero Model if no label tells, and only a Type for a GPU that is not built in.
func gpuOf(labels map[string]string) gpus.Model {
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

// Detected is what most of the targeted nodes are.
type Detected struct {
	Platform string `json:"platform"`
	GPU      string `json:"gpu,omitempty"`
	Metal3   bool   `json:"metal3,omitempty"`
}

// Detect takes the majority. Nodes that do not name their GPU have no vote on it.
func Detect(nodes []*Node) Detected {
	return Detected{
		Platform: cmp.Or(majority(nodes, func(n *Node) string { return n.Platform }), OnPrem),
		GPU:      majority(nodes, func(n *Node) string { return n.GPU }),
		Metal3:   slices.ContainsFunc(nodes, func(n *Node) bool { return n.Metal3 }),
	}
}

// majority settles a tie by alphabet, so that the order of the nodes never matters.
func majority(nodes []*Node, vote func(*Node) string) string {
	votes := map[string]int{}
	for _, node := range nodes {
		votes[vote(node)]++
	}
	delete(votes, "")
	winner := ""
	for _, choice := range slices.Sorted(maps.Keys(votes)) {
		if votes[choice] > votes[winner] {
			winner = choice
		}
	}
	return winner
}

// stillHolds compares the facts that the user did not set with the fleet as it is now.
func stillHolds(planned plan.Hardware, found Detected) error {
	const remedy = "generate it again, or set spec.%s to make that choice stand"
	if !planned.PlatformIsSet && planned.Platform != found.Platform {
		return fmt.Errorf("the fleet no longer matches the template: its platform is %s, not %s; "+remedy, found.Platform, planned.Platform, "platform")
	}
	if !planned.GPUIsSet && planned.GPU != "" && planned.GPU != found.GPU {
		now := "no node names its GPU"
		if found.GPU != "" {
			now = "most GPUs are " + found.GPU
		}
		return fmt.Errorf("the fleet no longer matches the template: %s, where it was made for %s; "+remedy, now, planned.GPU, "gpu")
	}
	return nil
}
