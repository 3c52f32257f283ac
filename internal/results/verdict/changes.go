package verdict

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func (j *judge) noteChanges() {
	j.noteSwappedGPUs()
	for _, node := range j.capture.Changed {
		j.Changed[node.Node] = node.Causes
	}
}

var gpusReplaced = cause.New(cause.GPUsReplaced, "its GPUs were replaced during the run")

// knowsWhen reports whether the node's only change is a swap that the witness saw, so that the passes since then count.
func (j *judge) knowsWhen(node string) bool {
	return j.Changed[node].Has(cause.GPUsReplaced) && j.trays.lastSwap(node) != nil
}

// noteSwappedGPUs finds the swaps that the witness did not see, by serials that differ between attempts. Which passes were the old GPUs' is unknown, so none counts.
func (j *judge) noteSwappedGPUs() {
	first := map[string]string{}
	for _, attempt := range j.run.Attempts {
		for _, gang := range attempt.Gangs {
			serials := gang.Facts[evidence.FactGPUSerials]
			if serials == "" || len(gang.Nodes) != 1 {
				continue
			}
			// Tools list serials in their own ways, so only one check's attempts are compared.
			key := attempt.Step + "/" + gang.Nodes[0]
			first[key] = cmp.Or(first[key], serials)
			if IsSwap(first[key], serials) && j.trays.lastSwap(gang.Nodes[0]) == nil {
				j.Changed[gang.Nodes[0]] = cause.List{gpusReplaced}
			}
		}
	}
}

// IsSwap compares two lists of GPU serials. It needs one serial gone and another new: a GPU that only fell off the bus, or came back, is the same GPU.
func IsSwap(before, after string) bool {
	old, now := sets.New(strings.Split(before, ",")...), sets.New(strings.Split(after, ",")...)
	return !old.IsSuperset(now) && !now.IsSuperset(old)
}
