package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// NetworksAnnotation lists a pod's secondary networks for Multus.
const NetworksAnnotation = "k8s.v1.cni.cncf.io/networks"

// MNNVLEnv is the variable that a recipe's mnnvl sets.
const MNNVLEnv = "NCCL_MNNVL_ENABLE"

// AttachesNetworks reports whether the pod gets interfaces beside its default one, from Multus or from GKE.
func (w *Workload) AttachesNetworks() bool {
	return len(w.NICNetworks) > 0 || w.Annotations[NetworksAnnotation] != "" || w.Annotations["networking.gke.io/interfaces"] != ""
}

// network is an item of the annotation's JSON form, as far as it names a NetworkAttachmentDefinition.
type network struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

func networkOf(text string) network {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "@")
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return network{name, namespace}
	}
	return network{Name: text}
}

// WithNetworks returns annotations that attach the networks, which share so many NICs between them.
// What the annotation lists already comes first, in the form that it has, and is not attached again.
func WithNetworks(annotations map[string]string, networks []string, nics int) map[string]string {
	if len(networks) == 0 {
		return annotations
	}
	own := strings.TrimSpace(annotations[NetworksAnnotation])
	var attached []network
	isJSON := strings.HasPrefix(own, "[") && json.Unmarshal([]byte(own), &attached) == nil
	var items []string
	switch {
	case len(attached) > 0:
		items = []string{own[1 : len(own)-1]}
	case !isJSON && own != "":
		items = []string{own}
		for text := range strings.SplitSeq(own, ",") {
			attached = append(attached, networkOf(text))
		}
	}
	for _, item := range networks {
		if slices.Contains(attached, networkOf(item)) {
			continue
		}
		if isJSON {
			encoded, _ := json.Marshal(networkOf(item)) // plain data
			item = string(encoded)
		}
		items = append(items, slices.Repeat([]string{item}, max(1, share(nics, len(networks))))...)
	}
	value := strings.Join(items, ",")
	if isJSON {
		value = "[" + value + "]"
	}
	return labels.Merge(annotations, labels.Set{NetworksAnnotation: value})
}

// share divides NICs among rails, rounding up, so that no rail goes without.
func share(nics, rails int) int { return (nics + rails - 1) / rails }
