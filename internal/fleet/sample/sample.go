// Package sample builds imaginary fleets, for trying `plan` without a cluster and for measuring it.
package sample

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"crypto/sha256"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const (
	// RackLabel holds the everyday name of a tray's rack.
	RackLabel    = "example.com/rack"
	traysPerRack = 18
	productLabel = "nvidia.com/gpu.product"
)

var fleets = map[string]func() []*corev1.Node{
	"nvl72-1rack":    func() []*corev1.Node { return repeat(traysPerRack, Tray) },
	"nvl72-8racks":   func() []*corev1.Node { return repeat(8*traysPerRack, Tray) },
	"nvl72-degraded": degraded,
	"nvl72-10000":    func() []*corev1.Node { return repeat(10_000, Tray) },
	"hgx-b200": func() []*corev1.Node {
		return repeat(32, func(i int) *corev1.Node {
			node := gpuNode(fmt.Sprintf("hgx%02d", i+1), "NVIDIA-B200", "8")
			node.Status.Allocatable["nvidia.com/mlnxnics"] = resource.MustParse("8")
			return node
		})
	},
	"aws-h100": func() []*corev1.Node {
		return repeat(16, func(i int) *corev1.Node {
			node := gpuNode(fmt.Sprintf("ip-10-0-0-%d.ec2.internal", i+10), "", "8")
			node.Labels = map[string]string{corev1.LabelInstanceTypeStable: "p5.48xlarge"}
			node.Spec = corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///us-east-1a/i-%017x", i)}
			node.Status.Allocatable["vpc.amazonaws.com/efa"] = resource.MustParse("32")
			return node
		})
	},
}

// Names lists the fleets.
func Names() []string { return slices.Sorted(maps.Keys(fleets)) }

// Fleet returns the nodes of a fleet, with one that has no GPU for the runner.
func Fleet(name string) ([]fleet.Node, error) {
	build, known := fleets[name]
	if !known {
		return nil, errors.New(yamltree.Unknown("sample", name, Names()))
	}
	var nodes []fleet.Node
	for _, node := range append(build(), plainNode("head")) {
		nodes = append(nodes, fleet.NodeOf(node))
	}
	return nodes, nil
}

func repeat(count int, build func(int) *corev1.Node) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = build(i)
	}
	return nodes
}

func plainNode(name string) *corev1.Node {
	node := &corev1.Node{Status: corev1.NodeStatus{
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("144"), corev1.ResourceMemory: resource.MustParse("1600Gi")},
	}}
	node.APIVersion, node.Kind, node.Name, node.Labels = "v1", "Node", name, map[string]string{corev1.LabelHostname: name}
	return node
}

func gpuNode(name, product, gpus string) *corev1.Node {
	node := plainNode(name)
	node.Labels["nvidia.com/gpu.present"], node.Labels[productLabel] = "true", product
	node.Status.Allocatable[fleet.GPUResource] = resource.MustParse(gpus)
	node.Spec.Taints = []corev1.Taint{{Key: string(fleet.GPUResource), Value: "present", Effect: corev1.TaintEffectNoSchedule}}
	return node
}

// Tray is a GB300 tray with a shared RDMA device. Eighteen in a row make a rack.
func Tray(i int) *corev1.Node {
	rack := fmt.Sprintf("r%03d", i/traysPerRack+1)
	node := gpuNode(fmt.Sprintf("%s-tray%02d", rack, i%traysPerRack+1), "NVIDIA-GB300", "4")
	node.Labels[corev1.LabelArchStable], node.Labels[RackLabel], node.Labels[fleet.CliqueLabel] = "arm64", rack, UUID(rack)+".32766"
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.LabelArchStable, Value: "arm64", Effect: corev1.TaintEffectNoSchedule})
	node.Status.Allocatable["rdma/ib"] = resource.MustParse("1")
	return node
}

// degraded is three racks with one of each fault that `plan` can see.
func degraded() []*corev1.Node {
	trays := repeat(3*traysPerRack, Tray)
	trays[1].Spec.Unschedulable = true
	trays[2].Status.Conditions[0].Status = corev1.ConditionUnknown
	trays[3].Status.Allocatable[fleet.GPUResource] = resource.MustParse("3")
	trays[4].Labels[productLabel] = "NVIDIA-GB200"
	delete(trays[5].Labels, fleet.CliqueLabel)
	trays[20].Status.Allocatable["rdma/ib"] = resource.MustParse("0")
	trays[21].Spec.Taints = append(trays[21].Spec.Taints, corev1.Taint{Key: "example.com/repair", Effect: corev1.TaintEffectNoSchedule})
	trays[22].Labels[fleet.CliqueLabel] = trays[40].Labels[fleet.CliqueLabel]
	return trays[:len(trays)-1]
}

// UUID compresses as badly as a random one, and is the same every time.
func UUID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
