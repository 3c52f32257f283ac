package fleet

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
)

// policy says which targeted nodes a run leaves out.
type policy struct {
	includeCordoned bool
	idleOnly        bool
	gpu             string
	// unlabelledOK holds when the user named the GPU, since nothing then contradicts them.
	unlabelledOK bool
	gpusPerNode  int
}

func policyOf(outline plan.Outline, narrowing Narrowing, targeted []*Node, detected Detected) policy {
	p := policy{
		includeCordoned: outline.Target.IncludeCordoned || narrowing.IncludeCordoned,
		idleOnly:        outline.Target.IdleOnly,
		gpu:             outline.Hardware.GPU,
		unlabelledOK:    outline.Hardware.GPUIsSet || detected.GPU == "",
	}
	// The user's word picks one type out of a mixed fleet, and overrules labels that never name it.
	if outline.Hardware.GPUIsSet && detected.GPU != "" && !slices.ContainsFunc(targeted, func(n *Node) bool { return n.GPU == p.gpu }) {
		p.gpu = detected.GPU
	}
	for _, check := range outline.Checks {
		if check.Skip == "" && !check.GPUsByClaim {
			p.gpusPerNode = max(p.gpusPerNode, check.GPUsPerNode)
		}
	}
	return p
}

// leavesOut gives the reason, or nothing for a node to test.
func (p policy) leavesOut(node *Node) string {
	switch {
	case !node.Ready:
		return "not Ready"
	case p.gpu != "" && node.GPU == "" && !p.unlabelledOK:
		return "no label names its GPU"
	case p.gpu != "" && node.GPU != "" && node.GPU != p.gpu:
		return fmt.Sprintf("its GPU is %s, not %s", node.GPU, p.gpu)
	case node.Count(GPUResource) < p.gpusPerNode:
		return fmt.Sprintf("short of GPUs: %d allocatable, %d needed", node.Count(GPUResource), p.gpusPerNode)
	case p.idleOnly, node.Cordoned && !p.includeCordoned:
		return node.Unavailable(p.includeCordoned)
	}
	return ""
}
