package workload

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// observation is all that was seen of a gang. Its verdict is a pure function of it.
type observation struct {
	step   *plan.Step
	expect []string
	nodes  []string
	rackOf map[string]string
	pods   []podState
	// down holds the nodes that stopped being Ready under a running pod.
	down map[string]bool
	// timedOut lists the nodes whose log says that the budget ran out, and unread those whose log could not be read.
	timedOut, unread []string
	// signedOff lists the nodes whose log has the agent's last line.
	signedOff []string
	lateStart bool
	// blocked is the obstacle for which the wait was given up early.
	blocked obstacle
	// tainted lists the nodes whose taints or labels are that obstacle.
	tainted []string
	lastTry bool
	// refusal is why the API server will not create the Job's pods, however often it is asked.
	refusal string
	// interruption is why the runner stopped waiting early.
	interruption cause.List
	// warning is the latest warning event about the Job or its pods.
	warning string
	queue   queueing
}

func (s *observation) size() int { return max(1, len(s.nodes)) }

func (s *observation) allStarted() bool {
	return len(s.pods) >= s.size() && !slices.ContainsFunc(s.pods, func(p podState) bool { return !p.started })
}

// giveUp takes a lasting obstacle for the gang's end, unless the gang has got past it meanwhile.
func (s *observation) giveUp(found obstacle) bool {
	switch {
	case found.code == cause.PodRefused && len(s.pods) == 0:
		s.refusal = found.words
	case found.code != cause.PodRefused && !s.allStarted() && !s.sealed():
		s.blocked = found
	default:
		return false
	}
	return true
}

// sealed reports whether the gang can no longer pass.
func (s *observation) sealed() bool {
	return len(s.timedOut) > 0 || slices.ContainsFunc(s.pods, func(p podState) bool { return p.troubled() || s.down[p.node] })
}

// over reports whether there is nothing more to wait for.
func (s *observation) over() bool {
	// Pods that wait for a peer that will never come would wait out their startupTimeout.
	if slices.ContainsFunc(s.pods, func(p podState) bool {
		return p.disruption != "" && (!p.started || (p.ended && !s.allStarted()))
	}) {
		return true
	}
	return len(s.pods) >= s.size() && !slices.ContainsFunc(s.pods, func(p podState) bool { return !p.ended && !s.down[p.node] })
}

// loadSeconds is how long the command ran on all the nodes.
func (s *observation) loadSeconds() (seconds int) {
	for i, pod := range s.pods {
		if pod.result == nil {
			return 0
		} else if i == 0 || pod.result.Seconds < seconds {
			seconds = pod.result.Seconds
		}
	}
	return seconds
}

func (s *observation) skipped() string {
	for _, pod := range s.pods {
		if pod.result != nil && pod.result.Skipped != "" {
			return pod.result.Skipped
		}
	}
	return ""
}

// on makes a cause that points at a node, and says so unless the gang's one node is named anyway.
func (s *observation) on(node string, code cause.Code, detail string) cause.Cause {
	return s.locate(cause.New(code, "%s", detail), node)
}

func (s *observation) locate(c cause.Cause, node string) cause.Cause {
	if len(s.nodes) == 0 {
		return c
	}
	if len(s.nodes) > 1 && node != "" {
		c.Detail = "on " + node + ": " + c.Detail
	}
	return c.On(node)
}

func (s *observation) lastLine(node string) string {
	for _, pod := range s.pods {
		if pod.result != nil && pod.node == node {
			return pod.result.LastLine
		}
	}
	return ""
}

func (s *observation) withLastLine(detail, node string) string {
	if line := s.lastLine(node); line != "" {
		return detail + "; last output: " + line
	}
	return detail
}

// firstFault prefers the leader's account, since every fault passes through it.
func (s *observation) firstFault() *agent.Fault {
	for _, pod := range s.pods {
		if pod.result != nil && cmp.Or(pod.result.First, pod.result.Own) != nil {
			return cmp.Or(pod.result.First, pod.result.Own)
		}
	}
	// A process stuck in the kernel keeps its container from ending, so that only the log tells.
	if len(s.timedOut) > 0 {
		return &agent.Fault{Cause: agent.TimedOut, Node: s.timedOut[0], Detail: agent.TimeoutDetail(s.step.Clock)}
	}
	return nil
}

func (s *observation) silentNodes() []string {
	var silent []string
	for _, pod := range s.pods {
		if pod.result == nil {
			silent = append(silent, pod.source())
		}
	}
	return silent
}

func (s *observation) coversNodes() bool {
	return !slices.ContainsFunc(s.nodes, func(node string) bool {
		return !slices.ContainsFunc(s.pods, func(p podState) bool { return p.node == node })
	})
}
