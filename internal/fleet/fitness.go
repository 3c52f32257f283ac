package fleet

import (
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// longestUnready outlasts a reboot, and the moment after an outage of the API server when healthy nodes look NotReady.
const longestUnready = 10 * time.Minute

func (n *Node) because(code cause.Code, format string, args ...any) cause.List {
	return cause.List{cause.New(code, format, args...).On(n.Name)}
}

// Unavailable says why policy leaves the node alone for now, or nothing.
func (n *Node) Unavailable(includeCordoned bool) cause.List {
	switch {
	case n.Cordoned && !includeCordoned:
		return n.because(cause.NodeCordoned, "cordoned")
	case n.Occupant != "":
		return n.because(cause.NodeBusy, "busy with pod %s", n.Occupant)
	}
	return nil
}

// Unready is a fault once it has lasted, unless the node is cordoned or quarantined, which says that someone knows.
func (n *Node) Unready() cause.List {
	switch {
	case n.Ready:
		return nil
	case n.NotReadyFor >= longestUnready && !n.Service().Out():
		return cause.List{cause.New(cause.NodeNotReady, "not Ready for %s", n.NotReadyFor.Truncate(time.Minute)).On(n.Name).At(cause.Part{Kind: cause.Host})}
	}
	return n.because(cause.NodeRecentlyUnready, "not Ready")
}

// GPUTrouble says why the node cannot give a pod so many whole GPUs, or nothing.
func (n *Node) GPUTrouble(needed int) cause.List {
	count := n.Count(GPUResource)
	replicas, _ := strconv.Atoi(n.Labels["nvidia.com/gpu.replicas"])
	switch {
	case needed == 0:
	case replicas > 1:
		return n.because(cause.GPUsNotAsAsked, "its GPUs are shared, as %d replicas each, so a pod may get one GPU twice; turn sharing off to test it", replicas)
	case count >= needed:
	case n.offersMIG():
		return n.because(cause.GPUsNotAsAsked, "it offers %d whole GPUs of %d needed, and MIG holds the others; turn MIG off to test it", count, needed)
	case count == 0:
		return n.because(cause.GPUsNotOffered, "short of GPUs: 0 allocatable, %d needed", needed)
	default:
		return cause.List{cause.New(cause.GPUMissing, "short of GPUs: %d allocatable, %d needed", count, needed).On(n.Name).At(cause.Part{Kind: cause.GPU})}
	}
	return nil
}

func (n *Node) offersMIG() bool {
	for name := range n.Allocatable {
		if strings.HasPrefix(string(name), "nvidia.com/mig-") && n.Count(name) > 0 {
			return true
		}
	}
	return false
}

// ChangeSince says how the node that now has a name, nil if none, differs from the one that discovery saw.
func ChangeSince(then Identity, now *Node) cause.List {
	switch {
	case now == nil:
		return cause.List{cause.New(cause.NodeGone, "the node has left the cluster")}
	case now.Identity != then:
		return cause.List{cause.New(cause.NodeReplaced, "the node was replaced under the same name")}
	}
	return nil
}
