package workload

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
)

// sighting is all that was seen of a gang. Its verdict is a pure function of it.
type sighting struct {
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
	// refusal is why the API server will not create the Job's pods, however often it is asked.
	refusal string
	// interruption is why the runner stopped waiting early.
	interruption cause.List
	// warning is the latest warning event about the Job or its pods.
	warning string
}

func (s *sighting) size() int { return max(1, len(s.nodes)) }

func (s *sighting) allStarted() bool {
	return len(s.pods) >= s.size() && !slices.ContainsFunc(s.pods, func(p podState) bool { return !p.started })
}

// sealed reports whether the gang can no longer pass.
func (s *sighting) sealed() bool {
	return len(s.timedOut) > 0 || slices.ContainsFunc(s.pods, func(p podState) bool { return p.troubled() || s.down[p.node] })
}

// over reports whether there is nothing more to wait for.
func (s *sighting) over() bool {
	if s.refusal != "" {
		return true
	}
	// Pods that wait for a peer that will never come would wait out their startupTimeout.
	if slices.ContainsFunc(s.pods, func(p podState) bool {
		return p.disruption != "" && (!p.started || (p.ended && !s.allStarted()))
	}) {
		return true
	}
	return len(s.pods) >= s.size() && !slices.ContainsFunc(s.pods, func(p podState) bool { return !p.ended && !s.down[p.node] })
}

func (s *sighting) skipped() string {
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.Skipped != "" {
			return pod.report.Skipped
		}
	}
	return ""
}

// on makes a cause that points at a node, and says so unless the gang's one node is named anyway.
func (s *sighting) on(node string, code cause.Code, detail string) cause.Cause {
	return s.locate(cause.New(code, "%s", detail), node)
}

func (s *sighting) locate(c cause.Cause, node string) cause.Cause {
	if len(s.nodes) == 0 {
		return c
	}
	if len(s.nodes) > 1 && node != "" {
		c.Detail = "on " + node + ": " + c.Detail
	}
	return c.On(node)
}

func (s *sighting) lastLine(node string) string {
	for _, pod := range s.pods {
		if pod.report != nil && pod.node == node {
			return pod.report.LastLine
		}
	}
	return ""
}

func (s *sighting) withLastLine(detail, node string) string {
	if line := s.lastLine(node); line != "" {
		return detail + "; last output: " + line
	}
	return detail
}

// firstFault prefers the leader's account, since every fault passes through it.
func (s *sighting) firstFault() *agent.Fault {
	for _, pod := range s.pods {
		if pod.report != nil && cmp.Or(pod.report.First, pod.report.Own) != nil {
			return cmp.Or(pod.report.First, pod.report.Own)
		}
	}
	// A process stuck in the kernel keeps its container from ending, so that only the log tells.
	if len(s.timedOut) > 0 {
		return &agent.Fault{Cause: agent.TimedOut, Node: s.timedOut[0], Detail: agent.TimeoutDetail(s.step.Clock)}
	}
	return nil
}

func (s *sighting) silentNodes() []string {
	var silent []string
	for _, pod := range s.pods {
		if pod.report == nil {
			silent = append(silent, pod.source())
		}
	}
	return silent
}

func (s *sighting) coversNodes() bool {
	return !slices.ContainsFunc(s.nodes, func(node string) bool {
		return !slices.ContainsFunc(s.pods, func(p podState) bool { return p.node == node })
	})
}
