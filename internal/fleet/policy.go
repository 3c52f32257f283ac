package fleet

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// policy says which targeted nodes a run does not test.
type policy struct {
	includeCordoned bool
	idleOnly        bool
	gpu             string
	// unlabelledOK holds when the user named the GPU, since nothing then contradicts them.
	unlabelledOK bool
	gpusPerNode  int
	// misfit is why no node has the GPUs that the recipe asks for, if none has.
	misfit cause.List
}

func policyOf(outline plan.Outline, narrowing Narrowing, targeted []*Node, detected Detected) policy {
	p := policy{
		includeCordoned: outline.Target.IncludeCordoned || narrowing.IncludeCordoned,
		idleOnly:        outline.Target.IdleOnly,
		gpu:             outline.Hardware.GPU,
		unlabelledOK:    outline.Hardware.GPUIsSet || detected.GPU == "",
		gpusPerNode:     outline.GPUsPerNode(),
	}
	// The user's word picks one type out of a mixed fleet, and overrules labels that never name it.
	if outline.Hardware.GPUIsSet && detected.GPU != "" && !slices.ContainsFunc(targeted, func(n *Node) bool { return n.GPU == p.gpu }) {
		p.gpu = detected.GPU
	}
	p.misfit = gpuMisfit(slices.DeleteFunc(slices.Clone(targeted), func(n *Node) bool { return !n.Ready || p.otherGPU(n) != nil }), p.gpusPerNode)
	return p
}

// judge says why a node is not tested, or nothing. It has failed if any of that is a fault, and is left out otherwise.
func (p policy) judge(node *Node) cause.List {
	unavailable, other, trouble := node.Unavailable(p.includeCordoned), p.otherGPU(node), node.GPUTrouble(p.gpusPerNode)
	switch {
	case node.Cordoned && !p.includeCordoned && node.Ready:
		return unavailable
	// A driver that is down takes the GPU's labels with it.
	case other != nil && (node.GPU != "" || !node.hasGPUs() || (node.Ready && node.Count(GPUResource) > 0)):
		return other
	case !node.Ready:
		return node.Unready()
	case p.misfit != nil:
		return p.misfit
	case trouble != nil:
		return trouble
	case p.idleOnly:
		return unavailable
	}
	return nil
}

func (p policy) otherGPU(node *Node) cause.List {
	switch {
	case p.gpu != "" && node.GPU == "" && !p.unlabelledOK:
		return node.because(cause.OtherGPU, "no label names its GPU")
	case p.gpu != "" && node.GPU != "" && node.GPU != p.gpu:
		return node.because(cause.OtherGPU, "its GPU is %s, not %s", node.GPU, p.gpu)
	}
	return nil
}

// gpuMisfit finds a shortage that all the nodes share, which is the recipe's or the site's and no node's own.
func gpuMisfit(nodes []*Node, needed int) cause.List {
	differs := func(n *Node) bool {
		return len(n.GPUTrouble(needed).Faults()) == 0 || n.Count(GPUResource) != nodes[0].Count(GPUResource)
	}
	advertises := func(n *Node) bool { return n.Advertises(GPUResource) }
	switch {
	case len(nodes) == 0 || slices.ContainsFunc(nodes, differs):
	case !slices.ContainsFunc(nodes, advertises):
		return cause.List{cause.New(cause.GPUsNotAsAsked, "no node offers %s: start the device plugin, or set gpuClass if DRA hands out the GPUs", GPUResource)}
	case len(nodes) > 1:
		return cause.List{cause.New(cause.GPUsNotAsAsked, "every node is short of GPUs: %d allocatable, %d needed; check gpusPerNode and the device plugin", nodes[0].Count(GPUResource), needed)}
	}
	return nil
}
