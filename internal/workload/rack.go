package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

// HoldToRack fails each node of an attempt whose fact differs from that of most of its rack.
// Nodes that passed earlier have a vote, so that a tray which is retried alone is compared too.
func HoldToRack(gangs []results.Gang, earlier []*results.Gang, facts []string) {
	voters := slices.Clone(earlier)
	for i := range gangs {
		voters = append(voters, &gangs[i])
	}
	for _, fact := range facts {
		votes := map[string]map[string]int{}
		for _, gang := range voters {
			if value := gang.Facts[fact]; value != "" {
				if votes[gang.Rack] == nil {
					votes[gang.Rack] = map[string]int{}
				}
				votes[gang.Rack][value]++
			}
		}
		for i := range gangs {
			gang := &gangs[i]
			value, tally := gang.Facts[fact], votes[gang.Rack]
			for _, other := range slices.Sorted(maps.Keys(tally)) {
				// In a tie nobody knows which is right, so both sides fail.
				if value != "" && other != value && tally[other] >= tally[value] && gang.Verdict != results.Error {
					reason := fmt.Sprintf("%s is %s, where its rack has %s on %s", fact, value, other, words.Count(tally[other], "node"))
					gang.Verdict, gang.Reason = results.Failed, strings.TrimPrefix(gang.Reason+"; "+reason, "; ")
					break
				}
			}
		}
	}
}

// dissent does the same among the nodes of one gang, whose outcome keeps the facts of only one of them.
func (s *sighting) dissent() *ruling {
	var nodes []results.Gang
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.Evidence != nil {
			nodes = append(nodes, results.Gang{Rack: s.rackOf[pod.node], Nodes: []string{pod.node}, Facts: pod.report.Evidence.Facts})
		}
	}
	HoldToRack(nodes, nil, s.step.Demands.SameInRack)
	var reason string
	var odd []string
	for _, node := range nodes {
		if node.Verdict == results.Failed {
			reason, odd = cmp.Or(reason, s.on(node.Nodes[0], node.Reason)), append(odd, node.Nodes[0])
		}
	}
	if odd == nil {
		return nil
	}
	return failed(reason, odd...)
}
