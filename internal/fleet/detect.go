package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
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

// awsFamilies covers stock EKS nodes, whose only hint is the instance type.
var awsFamilies = map[string]string{
	"p4d": "a100", "p4de": "a100", "p5": "h100", "p5e": "h200", "p5en": "h200", "g6e": "l40s",
}

// typeWords are GPUs that Azure, OCI and newer AWS instance types spell out, as in BM.GPU.GB200.4.
var typeWords = []string{"a100", "h100", "h200", "b200", "b300", "gb200", "gb300", "l40s"}

func gpuOf(labels map[string]string) string {
	for _, label := range productLabels {
		if product := labels[label]; product != "" {
			return gpuOfProduct(product)
		}
	}
	parts := lowerWords(labels[corev1.LabelInstanceTypeStable])
	for _, part := range parts {
		if slices.Contains(typeWords, part) {
			return part
		}
	}
	if len(parts) > 0 {
		return awsFamilies[parts[0]]
	}
	return ""
}

// gpuOfProduct turns NVIDIA-H100-80GB-HBM3 or nvidia-tesla-a100 into h100 or a100.
func gpuOfProduct(product string) string {
	parts := slices.DeleteFunc(lowerWords(product), func(part string) bool { return part == "nvidia" || part == "tesla" })
	switch {
	case len(parts) == 0:
		return ""
	case len(parts) >= 3 && parts[0] == "rtx" && parts[1] == "pro":
		return strings.Join(parts[:3], "")
	}
	return parts[0]
}

func lowerWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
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
