// Package fleet works out what hardware a list of nodes is, which of them a run must test, and in which racks they stand.
// `generate`, `plan` and the runner's discovery all use it, so they cannot disagree.
package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/detect"
)

// GPUResource is what NVIDIA's device plugin advertises.
const GPUResource corev1.ResourceName = "nvidia.com/gpu"

// CliqueLabel names a node's NVLink domain.
const CliqueLabel = "nvidia.com/gpu.clique"

// Node is the little that Seatrial needs of a Node object.
type Node struct {
	Identity
	Platform    string
	Metal3      bool
	GPU         string // empty if no label tells
	Card        string // the form of a GPU that is a PCIe card, and also comes as SXM
	Ready       bool
	NotReadyFor time.Duration // when it was read
	Cordoned    bool
	Occupant    string // a pod that holds its GPUs, once MarkBusy has looked
	Faulty      bool   // its record has an open fault, once discovery has looked
	OSImage     string
	Kernel      string
	Labels      map[string]string
	Taints      []corev1.Taint
	Allocatable corev1.ResourceList
	images      []uint64
}

// Identity tells a tray from the one that replaced it under the same name.
type Identity struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
	// Machine is the firmware's UUID, which changes with the tray even if the Node object is reused.
	Machine string `json:"machine,omitempty"`
}

// NodeOf reads a Node object.
func NodeOf(node *corev1.Node) Node {
	gpu := detect.GPU(node.Labels)
	read := Node{
		Identity:    Identity{Name: node.Name, UID: string(node.UID), Machine: node.Status.NodeInfo.SystemUUID},
		Platform:    detect.Platform(node.Spec.ProviderID, node.Labels),
		Metal3:      strings.HasPrefix(node.Spec.ProviderID, "metal3://"),
		GPU:         gpu.Type,
		Cordoned:    node.Spec.Unschedulable,
		OSImage:     node.Status.NodeInfo.OSImage,
		Kernel:      node.Status.NodeInfo.KernelVersion,
		Labels:      node.Labels,
		Taints:      node.Spec.Taints,
		Allocatable: node.Status.Allocatable,
		images:      imagesOf(node),
	}
	if gpu.Bridged {
		read.Card = gpu.Form
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			read.Ready = condition.Status == corev1.ConditionTrue
			if since := condition.LastTransitionTime; !read.Ready && !since.IsZero() {
				read.NotReadyFor = time.Since(since.Time)
			}
		}
	}
	return read
}

// Count is how many units of a resource the node offers.
func (n *Node) Count(resource corev1.ResourceName) int {
	quantity := n.Allocatable[resource]
	return int(quantity.Value())
}

// Advertises reports whether a device plugin has registered the resource, even if the node now offers none of it.
func (n *Node) Advertises(resource corev1.ResourceName) bool {
	_, found := n.Allocatable[resource]
	return found
}

// hasGPUs takes any sign of a GPU, so that a tray whose driver or device plugin is down is still targeted.
func (n *Node) hasGPUs() bool {
	return n.Advertises(GPUResource) || n.GPU != "" || n.Labels["nvidia.com/gpu.present"] == "true" || n.Labels[CliqueLabel] != ""
}

// ByName indexes nodes.
func ByName(nodes []Node) map[string]*Node {
	index := make(map[string]*Node, len(nodes))
	for i := range nodes {
		index[nodes[i].Name] = &nodes[i]
	}
	return index
}

func nameSet(nodes []*Node) sets.Set[string] {
	names := make(sets.Set[string], len(nodes))
	for _, node := range nodes {
		names.Insert(node.Name)
	}
	return names
}

// Shortfall names the nodes that offer fewer units of a resource than wanted, or is empty if none does.
// Those with the fewest come first, since it names at most so many.
func Shortfall(nodes []*Node, resource corev1.ResourceName, wanted, most int) string {
	short := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.Count(resource) >= wanted })
	if len(short) == 0 {
		return ""
	}
	slices.SortStableFunc(short, func(a, b *Node) int { return a.Count(resource) - b.Count(resource) })
	var names []string
	for _, node := range short {
		names = append(names, fmt.Sprintf("%s (%d)", node.Name, node.Count(resource)))
	}
	return fmt.Sprintf("%s is below %d on %s", resource, wanted, text.Some(names, most))
}
