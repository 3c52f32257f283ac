package fleet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/words"
)

// NIC is what detection chose for one check. With no Resource, nothing is requested.
type NIC struct {
	Resource corev1.ResourceName `json:"resource,omitempty"`
	PerNode  int                 `json:"perNode,omitempty"`
	// Notice is set when the user should know how the choice came about.
	Notice string `json:"notice,omitempty"`
}

// Requested reports whether detection found NICs to ask for.
func (n NIC) Requested() bool { return n.Resource != "" }

func (s *Survey) detectNICs(checks []plan.Summary) {
	chosen := map[plan.NICWish]NIC{}
	for _, check := range checks {
		if check.DetectNIC == nil || check.Skip != "" || len(s.usable) == 0 {
			continue
		}
		wish := *check.DetectNIC
		if _, done := chosen[wish]; !done {
			chosen[wish] = chooseNIC(s.usable, wish)
		}
		if s.NICs == nil {
			s.NICs = map[string]NIC{}
		}
		s.NICs[check.Name] = chosen[wish]
	}
}

func chooseNIC(nodes []*Node, wish plan.NICWish) NIC {
	candidates := RDMAResources(nodes)
	var qualified, shortfalls []string
	for _, candidate := range candidates {
		if shortfall := Shortfall(nodes, candidate, wish.PerNode, namesShown); shortfall != "" {
			shortfalls = append(shortfalls, shortfall)
		} else {
			qualified = append(qualified, string(candidate))
		}
	}
	const none = "no NIC is requested: "
	switch {
	case len(qualified) == 1:
		return NIC{Resource: corev1.ResourceName(qualified[0]), PerNode: wish.PerNode}
	case len(qualified) > 1:
		return NIC{Notice: none + strings.Join(qualified, " and ") + " all qualify; set nicResource to one of them"}
	case len(candidates) == 0:
		return NIC{Notice: none + "no node offers rdma/* or nvidia.com/mlnxnics; set nicResource if this site uses another name"}
	}
	// Only a number that every node shares is the site's design. One low tray is a fault.
	only, shared := candidates[0], nodes[0].Count(candidates[0])
	if !wish.CountIsSet && len(candidates) == 1 && !slices.ContainsFunc(nodes, func(n *Node) bool { return n.Count(only) != shared }) {
		return NIC{Resource: only, PerNode: shared, Notice: fmt.Sprintf(
			"every node offers %d of %s, below the default of %d, so %d is requested; set nicsPerNode to choose", shared, only, wish.PerNode, shared)}
	}
	return NIC{Notice: none + strings.Join(shortfalls, "; ") + "; repair those nodes, or set nicResource and nicsPerNode"}
}

// RDMAResources lists those that the nodes offer. It ignores a name that no node has any of, as a removed device plugin leaves behind.
func RDMAResources(nodes []*Node) []corev1.ResourceName {
	offered := sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		for name, quantity := range node.Allocatable {
			if IsNIC(name) && !quantity.IsZero() {
				offered.Insert(name)
			}
		}
	}
	return sets.List(offered)
}

// NICNotices gives each notice of detection once, with the checks that it concerns.
func (s *Survey) NICNotices(checks []plan.Summary) []string {
	var notices words.Groups[string]
	for _, check := range checks {
		if notice := s.NICs[check.Name].Notice; notice != "" {
			notices.Add(notice, check.Name)
		}
	}
	return afterTheirSteps(notices)
}

// IsNIC reports whether a resource has one of the names that RDMA device plugins use.
func IsNIC(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), "rdma/") || name == "nvidia.com/mlnxnics"
}
