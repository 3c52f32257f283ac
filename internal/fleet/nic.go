package fleet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// NIC is what discovery settled for one check: one Resource, one for each of the Rails, or nothing.
type NIC struct {
	Resource corev1.ResourceName   `json:"resource,omitempty"`
	Rails    []corev1.ResourceName `json:"rails,omitempty"`
	// PerNode is how many of each resource a pod requests.
	PerNode int `json:"perNode,omitempty"`
	// Notice is set when the user should know how the choice came about.
	Notice string `json:"notice,omitempty"`
}

// NICOf is the request that a wish comes to with these resources.
func NICOf(names []corev1.ResourceName, wish plan.NICWish) NIC {
	if len(names) == 1 {
		return NIC{Resource: names[0], PerNode: wish.Each(1)}
	}
	return NIC{Rails: names, PerNode: wish.Each(len(names))}
}

// Resources lists what is requested.
func (n NIC) Resources() []corev1.ResourceName {
	if n.Resource != "" {
		return []corev1.ResourceName{n.Resource}
	}
	return n.Rails
}

// Requested reports whether discovery found NICs to ask for.
func (n NIC) Requested() bool { return len(n.Resources()) > 0 }

// String says what is requested.
func (n NIC) String() string {
	switch {
	case n.Resource != "":
		return fmt.Sprintf("%d of %s", n.PerNode, n.Resource)
	case n.Requested():
		return fmt.Sprintf("%d each of %s", n.PerNode, listed(n.Rails))
	}
	return "none"
}

// Lacking gives a fault for each resource of which the node offers less than is requested.
// Discovery requests only what at least half of the nodes offer, so that such a node is the odd one.
func (n NIC) Lacking(node *Node) cause.List {
	var causes cause.List
	for _, name := range n.Resources() {
		if count := node.Count(name); count < n.PerNode {
			causes = append(causes, cause.New(cause.NICMissing, "short of NICs: %d of %s allocatable, %d needed", count, name, n.PerNode).
				On(node.Name).At(cause.Part{Kind: cause.NIC, ID: string(name)}))
		}
	}
	return causes
}

// NoNIC says why a step that must use RDMA cannot. It is empty if the step's pods get a NIC in any way.
func NoNIC(step *plan.Step, nic NIC) cause.List {
	unmet := step.NamedNIC != nil && nic.Notice != ""
	if nic.Requested() || (!unmet && bringsNIC(&step.Workload)) {
		return nil
	}
	why := cmp.Or(nic.Notice, "no NIC is requested: set nicResource and nicsPerNode, or rdma: false at a site without RDMA")
	return cause.List{cause.New(cause.NICUnavailable, "the check must use RDMA, but %s", why)}
}

// bringsNIC trusts any device but a GPU to be a NIC, since sites choose the names.
// hostNetwork is not enough: it shows a pod the node's interfaces, but not /dev/infiniband.
func bringsNIC(w *plan.Workload) bool {
	for name := range w.Resources.Limits {
		if strings.Contains(string(name), "/") && name != GPUResource {
			return true
		}
	}
	return w.AttachesNetworks() || w.Env["NVIDIA_MOFED"] == "enabled" ||
		(w.SecurityContext != nil && w.SecurityContext.Privileged != nil && *w.SecurityContext.Privileged) ||
		slices.ContainsFunc(w.Claims, func(c plan.Claim) bool { return c.Name == "nic" }) ||
		slices.ContainsFunc(w.Volumes, func(v corev1.Volume) bool {
			return v.HostPath != nil && (path.Clean(v.HostPath.Path) == "/dev" || strings.HasPrefix(v.HostPath.Path, "/dev/infiniband"))
		})
}

// detectNICs takes the neighbours too, since a tray that is tested alone cannot show which rail it has lost.
func (s *Survey) detectNICs(checks []plan.Summary, neighbours []*Node) {
	chosen := map[string]NIC{}
	for _, check := range checks {
		wish := cmp.Or(check.DetectNIC, check.NamedNIC)
		if wish == nil || check.Skip != "" || len(s.usable) == 0 {
			continue
		}
		key := fmt.Sprint(*wish)
		if _, done := chosen[key]; !done {
			chosen[key] = chooseNIC(s.usable, neighbours, *wish)
		}
		if s.NICs == nil {
			s.NICs = map[string]NIC{}
		}
		s.NICs[check.Name] = chosen[key]
	}
}

func noChoice(format string, args ...any) NIC {
	return NIC{Notice: "no NIC is requested: " + fmt.Sprintf(format, args...)}
}

func chooseNIC(tested, neighbours []*Node, wish plan.NICWish) NIC {
	isTested := nameSet(tested)
	alike := slices.DeleteFunc(slices.Clone(neighbours), func(n *Node) bool { return !isTested.Has(n.Name) && n.GPU != tested[0].GPU })
	names := wish.Resources
	if len(names) == 0 {
		families := nicFamilies(alike)
		if offered(tested, slices.Concat(families...)...) {
			families = slices.DeleteFunc(families, func(family []corev1.ResourceName) bool { return !offered(tested, family...) })
		}
		families = likeliest(families, alike, wish.PerNode)
		switch names = slices.Concat(families...); {
		case len(names) == 0:
			return noChoice("no node offers rdma/*, nvidia.com/mlnxnics or another usual name; set nicResource if this site has its own")
		case len(families) > 1 || (len(names) > 1 && !areRails(names)):
			return noChoice("the nodes offer %s, which need not all be compute rails; set nicResource to the one that is, or to a list of them", listed(names))
		}
	}
	// A neighbour that has none of these is of another design, or too broken to be a witness.
	witnesses := slices.DeleteFunc(alike, func(n *Node) bool { return !isTested.Has(n.Name) && !n.offersAny(names) })
	return countNICs(witnesses, names, wish)
}

// likeliest picks the compute NICs from beside storage or front-end ones: those called rails, or else the one resource with enough.
// It keeps all the families if that does not settle it.
func likeliest(families [][]corev1.ResourceName, nodes []*Node, perNode int) [][]corev1.ResourceName {
	kept := slices.DeleteFunc(slices.Clone(families), func(family []corev1.ResourceName) bool { return !calledRails(family) })
	if len(kept) == 0 {
		kept = slices.DeleteFunc(slices.Clone(families), func(family []corev1.ResourceName) bool {
			return len(family) == 1 && median(nodes, family[0]) < perNode
		})
	}
	if len(kept) == 1 {
		return kept
	}
	return families
}

// countNICs requests only what half of the nodes can give. What most lack is the site's design or set-up, and what a few lack is their fault.
func countNICs(nodes []*Node, names []corev1.ResourceName, wish plan.NICWish) NIC {
	nic := NICOf(names, wish)
	unmet := noChoice
	if len(wish.Resources) > 0 {
		unmet = func(format string, args ...any) NIC {
			return NIC{Notice: "the nodes lack the NICs that are requested: " + fmt.Sprintf(format, args...)}
		}
	}
	for _, name := range names {
		switch usual := median(nodes, name); {
		case usual >= nic.PerNode:
		case usual == 0 && len(nodes) == 1 && nodes[0].Advertises(name):
			// With no peer to ask, a resource that has run to 0 is the node's own loss.
		case usual == 0:
			return unmet("%s; check its device plugin and its switch, or set nicResource to what the nodes have", Shortfall(nodes, name, 1, namesShown))
		case wish.CountIsSet:
			return unmet("%s; set nicsPerNode to what the nodes have", Shortfall(nodes, name, nic.PerNode, namesShown))
		default:
			nic.Notice = fmt.Sprintf("the nodes offer %d of %s, below the default of %d, so %[1]d is requested; set nicsPerNode to choose", usual, name, nic.PerNode)
			nic.PerNode = usual
		}
	}
	return nic
}

// median is the most of a resource that at least half of the nodes offer.
func median(nodes []*Node, name corev1.ResourceName) int {
	counts := make([]int, len(nodes))
	for i, node := range nodes {
		counts[i] = node.Count(name)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// NICNotices gives each notice of detection once, with the checks that it concerns.
func (s *Survey) NICNotices(checks []plan.Summary) []string {
	var notices text.Groups[string]
	for _, check := range checks {
		if notice := s.NICs[check.Name].Notice; notice != "" {
			notices.Add(notice, check.Name)
		}
	}
	return afterTheirSteps(notices)
}
