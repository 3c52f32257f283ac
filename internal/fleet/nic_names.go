package fleet

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/text"
)

// nicName matches the shared device plugin's prefix, and under the SR-IOV plugin's usual prefixes, a name that tells of RDMA.
var nicName = regexp.MustCompile(`^rdma/|^(nvidia\.com|mellanox\.com|openshift\.io|intel\.com)/` +
	`(?i:.*(rdma|roce|rail|infiniband|mlnx|mlx|hostdev)|res_?en[ops]|(res|sriov|.*[_.-])?ib([ops]?\d|[_.-]|nic|$))`)

// IsNIC reports whether a resource has one of the names that RDMA device plugins use.
func IsNIC(name corev1.ResourceName) bool { return nicName.MatchString(string(name)) }

// RDMAResources lists those that the nodes offer. It ignores a name that no node has any of, as a removed device plugin leaves behind.
func RDMAResources(nodes []*Node) []corev1.ResourceName {
	return slices.DeleteFunc(advertisedNICs(nodes), func(name corev1.ResourceName) bool { return !offered(nodes, name) })
}

func advertisedNICs(nodes []*Node) []corev1.ResourceName {
	names := sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		for name := range node.Allocatable {
			names.Insert(name)
		}
	}
	return slices.DeleteFunc(sets.List(names), func(name corev1.ResourceName) bool { return !IsNIC(name) })
}

// offered reports whether any of the nodes has some of any of the resources.
func offered(nodes []*Node, names ...corev1.ResourceName) bool {
	return slices.ContainsFunc(nodes, func(n *Node) bool { return n.offersAny(names) })
}

func (n *Node) offersAny(names []corev1.ResourceName) bool {
	return slices.ContainsFunc(names, func(name corev1.ResourceName) bool { return n.Count(name) > 0 })
}

// serial is what tells one rail's name from the next: a number, a PCI path as in ibP2p3s0, or a last letter.
var serial = regexp.MustCompile(`(?i)(p\d+)+|\d+|[_-][a-p]$`)

// nicFamilies groups the nodes' NIC resources whose names differ only in their serial.
func nicFamilies(nodes []*Node) [][]corev1.ResourceName {
	stem := func(name corev1.ResourceName) string { return serial.ReplaceAllString(string(name), "#") }
	byStem := func(a, b corev1.ResourceName) int { return strings.Compare(stem(a), stem(b)) }
	names := slices.SortedStableFunc(slices.Values(advertisedNICs(nodes)), byStem)
	var families [][]corev1.ResourceName
	for _, family := range text.Stretches(names, func(a, b corev1.ResourceName) bool { return byStem(a, b) == 0 }) {
		if !areRails(family) {
			family = slices.DeleteFunc(family, func(name corev1.ResourceName) bool { return !offered(nodes, name) })
		}
		if offered(nodes, family...) {
			families = append(families, family)
		}
	}
	return families
}

// ComputeNICs names the one resource, or the full set of rails, that carries the GPUs' traffic. It names none if that is in doubt.
func ComputeNICs(nodes []*Node, perNode int) []corev1.ResourceName {
	families := likeliest(nicFamilies(nodes), nodes, perNode)
	if len(families) != 1 {
		return nil
	}
	if names := families[0]; len(names)%4 == 0 || len(names) == 1 && !calledRails(names) {
		return names
	}
	return nil
}

// areRails wants more than like names, which rdma/cx7 and rdma/cx8 have too. Rails come in fours, as GPUs do.
func areRails(family []corev1.ResourceName) bool {
	return len(family)%4 == 0 || calledRails(family)
}

func calledRails(family []corev1.ResourceName) bool {
	return strings.Contains(strings.ToLower(string(family[0])), "rail")
}

func listed(names []corev1.ResourceName) string { return strings.Join(text.Strings(names...), ", ") }
