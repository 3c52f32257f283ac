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

// noteSwappedGPUs finds nodes whose GPU serials differ between attempts. Which passes were the old GPUs' is unknown, so none counts.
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
			if isSwap(first[key], serials) {
				j.Changed[gang.Nodes[0]] = cause.List{cause.New(cause.GPUsReplaced, "its GPUs were replaced during the run")}
			}
		}
	}
}

// isSwap needs one serial gone and another new: a GPU that only fell off the bus, or came back, is the same GPU.
func isSwap(before, after string) bool {
	old, now := sets.New(strings.Split(before, ",")...), sets.New(strings.Split(after, ",")...)
	return !old.IsSuperset(now) && !now.IsSuperset(old)
}
