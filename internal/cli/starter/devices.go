package starter

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

func (f *fitter) fitDevices() error {
	perNode := f.gpusPerNode()
	f.fact("GPUs", "%d of %s a node", perNode, f.model.Type)
	if perNode != f.inventory.GPUsPerNode {
		f.spec.at("defaults").set("gpusPerNode", perNode, "A node with fewer GPUs fails.")
	}
	if perNode == 1 {
		for _, name := range []string{"nccl-loopback", "nccl-loopback-nvswitch", "nvbandwidth"} {
			f.spec.check(name).set("skip", "a node has only one GPU")
		}
	}
	return f.fitNICs(perNode)
}

// gpusPerNode departs from the type's usual number only where several nodes agree on a smaller design.
func (f *fitter) gpusPerNode() int {
	usual := f.inventory.GPUsPerNode
	if f.model.RackFabric || slices.ContainsFunc(f.nodes, splitsGPUs) {
		return usual
	}
	most, holders := highest(f.nodes, func(n *fleet.Node) int {
		labelled, _ := strconv.Atoi(n.Labels["nvidia.com/gpu.count"])
		return max(labelled, n.Count(fleet.GPUResource))
	})
	switch design := designed(most, usual); {
	case most > usual:
		return most
	case design == usual:
	case holders == 1:
		f.doubt("one node is too few to show that its %s are a design and no loss; if they are, set defaults.gpusPerNode", text.Count(most, "GPU"))
	default:
		f.doubt("no node has more than %s, so %d is taken for their design; if they should have %d, remove defaults.gpusPerNode", text.Count(most, "GPU"), design, usual)
		return design
	}
	return usual
}

// splitsGPUs holds for a node whose count is of shares or MIG slices.
func splitsGPUs(node *fleet.Node) bool {
	return node.GPUTrouble(math.MaxInt).Has(cause.GPUsNotAsAsked) || strings.Contains(node.Labels["nvidia.com/gpu.product"], "-MIG-")
}

// designed rounds up to a power of two, as GPUs and NICs come, so that 7 on every node is still one short.
func designed(most, usual int) int {
	if most <= 0 || most >= usual {
		return usual
	}
	return min(usual, 1<<bits.Len(uint(most-1)))
}

// fitNICs writes down the NICs and their number, which a run would otherwise take from whatever most nodes have that day.
func (f *fitter) fitNICs(gpusPerNode int) error {
	usual, builtIn := gpusPerNode, f.inventory.NamedNIC
	if wish := cmp.Or(builtIn, f.inventory.DetectNIC); wish != nil {
		usual = wish.PerNode
	}
	var names []corev1.ResourceName
	switch offered := fleet.RDMAResources(f.nodes); {
	case len(f.NICResources) > 0:
		for _, name := range f.NICResources {
			names = append(names, corev1.ResourceName(name))
		}
	case builtIn != nil:
		names = builtIn.Resources
	case f.inventory.DetectNIC == nil && fleet.NoNIC(&f.inventory, fleet.NIC{}) == nil:
		f.fact("NICs", "as the platform's settings give them")
		return nil
	case len(offered) == 0:
		f.fact("NICs", "no node offers an RDMA resource")
		return nil
	default:
		if names = fleet.ComputeNICs(f.nodes, usual); names == nil {
			return fmt.Errorf("the nodes offer %s, which is neither one resource nor a full set of rails; if a rail is missing, check its device plugin, "+
				"or else name each resource that carries the GPUs' traffic with --nic-resource", text.Some(text.Strings(offered...), 16))
		}
	}

	count := len(names)
	if len(names) == 1 {
		most, _ := highest(f.nodes, func(n *fleet.Node) int { return n.Count(names[0]) })
		count = designed(most, usual)
	}
	defaults, platforms := f.spec.at("defaults"), builtIn != nil && slices.Equal(names, builtIn.Resources)
	switch comment := "The NICs' RDMA resource. SR-IOV also needs nicNetwork, and RoCE needs that or hostNetwork."; {
	case platforms:
	case len(names) == 1:
		defaults.set("nicResource", names[0], comment)
	default:
		defaults.set("nicResource", names, comment)
	}
	if !platforms || !builtIn.CountIsSet || count != usual {
		defaults.set("nicsPerNode", count, "A node with fewer fails. A shared device counts as one, and so does each rail.")
	}
	// One of a site's own resource is how a shared device looks.
	if len(names) == 1 && count < usual && (platforms || count > 1 && count < gpusPerNode) {
		f.doubt("no node has more than %d of %s, which is taken for their design; if they should have more, raise defaults.nicsPerNode", count, names[0])
	}
	f.fact("NICs", "%s", fleet.NICOf(names, plan.NICWish{PerNode: count, CountIsSet: true}))
	return nil
}

// fitRequests lowers a request that no node could grant beside its DaemonSets, such as training's on a small host.
// The limits stay, so the check can still use the whole node.
func (f *fitter) fitRequests(check plan.Step) {
	lowered := map[corev1.ResourceName]string{}
	lower := func(name corev1.ResourceName, unit string) {
		one := resource.MustParse("1" + unit)
		inUnits := func(amount resource.Quantity) int { return int(amount.MilliValue() / one.MilliValue()) }
		most, _ := highest(f.nodes, func(n *fleet.Node) int { return inUnits(n.Allocatable[name]) })
		if most > 0 && inUnits(check.Workload.Resources.Requests[name]) > most*19/20 {
			lowered[name] = fmt.Sprint(most/4, unit)
		}
	}
	lower(corev1.ResourceCPU, "m")
	lower(corev1.ResourceMemory, "Mi")
	if len(lowered) > 0 {
		f.spec.check(check.Name).at("resources").set("requests", lowered, "No node has room for the catalog's.")
	}
}
