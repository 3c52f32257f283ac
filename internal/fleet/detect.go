package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/platforms/detect"
)

// Detected is what most of the targeted nodes are.
type Detected struct {
	Platform string `json:"platform"`
	GPU      string `json:"gpu,omitempty"`
	Metal3   bool   `json:"metal3,omitempty"`
}

// Detect takes the majority. Nodes that do not name their GPU have no vote on it.
func Detect(nodes []*Node) Detected {
	return Detected{
		Platform: cmp.Or(majority(nodes, func(n *Node) string { return n.Platform }), detect.OnPrem),
		GPU:      majority(nodes, func(n *Node) string { return n.GPU }),
		Metal3:   slices.ContainsFunc(nodes, func(n *Node) bool { return n.Metal3 }),
	}
}

// majority settles a tie by alphabet, so that the order of the nodes never matters.
func majority(nodes []*Node, vote func(*Node) string) string {
	votes := map[string]int{}
	for _, node := range nodes {
		votes[vote(node)]++
	}
	delete(votes, "")
	winner := ""
	for _, choice := range slices.Sorted(maps.Keys(votes)) {
		if votes[choice] > votes[winner] {
			winner = choice
		}
	}
	return winner
}

// stillHolds compares the facts that the user did not set with the fleet as it is now.
func stillHolds(planned plan.Hardware, found Detected) error {
	const remedy = "generate it again, or set spec.%s to make that choice stand"
	if !planned.PlatformIsSet && planned.Platform != found.Platform {
		return fmt.Errorf("the fleet no longer matches the template: its platform is %s, not %s; "+remedy, found.Platform, planned.Platform, "platform")
	}
	if !planned.GPUIsSet && planned.GPU != "" && planned.GPU != found.GPU {
		now := "no node names its GPU"
		if found.GPU != "" {
			now = "most GPUs are " + found.GPU
		}
		return fmt.Errorf("the fleet no longer matches the template: %s, where it was made for %s; "+remedy, now, planned.GPU, "gpu")
	}
	return nil
}
