package workload

import (
	"time"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/results"
)

// EndedPod is what an agent that ran to its end leaves behind.
type EndedPod struct {
	Log    []string
	Result agent.Result
}

// JudgeEnded does with a pod for each of a round's nodes what RunGang does once they have ended. It needs no cluster.
func (a *Attempt) JudgeEnded(round Round, pods []EndedPod) results.Gang {
	seen := observation{nodes: round.Nodes, rackOf: a.RackOf, step: a.Step, expect: round.Expect}
	for i, pod := range pods {
		node := round.Nodes[i]
		log := &stream{source: node, to: a.Logs}
		for _, line := range pod.Log {
			log.take(time.Time{}, []byte(line))
		}
		seen.pods = append(seen.pods, podState{name: node, node: node, host: node, index: i, started: true, ended: true, result: &pod.Result})
	}
	return seen.judge()
}
