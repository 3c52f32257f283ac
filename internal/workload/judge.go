package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

// sighting is all that was seen of a gang. Its verdict is a pure function of it.
type sighting struct {
	step   *plan.Step
	expect []string
	nodes  []string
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
	interruption string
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

// judge tries the explanations in order. What disturbed a gang from outside comes before its
// crashes, which may only follow from it; a pass comes last, and needs every pod's clean report.
func (s *sighting) judge() results.Gang {
	outcome := results.Gang{Nodes: s.nodes}
	conclude := func(verdict results.Verdict, reason string, suspects ...string) results.Gang {
		outcome.Verdict, outcome.Reason = verdict, words.Line(reason, 1000)
		if len(suspects) > 0 && len(suspects) < len(s.nodes) {
			outcome.Suspects = suspects
		}
		return outcome
	}
	if s.refusal != "" {
		return conclude(results.Error, "the cluster refused its pods: "+s.refusal)
	}
	for _, pod := range s.pods {
		if s.down[pod.node] && !pod.ended {
			return conclude(results.Error, "node "+pod.node+" stopped being Ready during the check", pod.node)
		}
		if pod.disruption != "" {
			outcome.Displaced = pod.preempted
			return conclude(results.Error, s.on(pod.node, pod.disruption), pod.node)
		}
	}
	evidence := s.evidence(&outcome)
	for _, pod := range s.pods {
		if pod.oomKilled {
			return conclude(results.Failed, s.on(pod.node, "a process ran out of memory (OOMKilled)"), pod.node)
		}
	}
	if s.lateStart {
		reason, unplaced := s.whyNotStarted()
		outcome.Displaced = s.onlyLacksGPUs()
		return conclude(results.Error, reason, unplaced...)
	}
	first, silent := s.firstFault(), s.silentNodes()
	// A process that sticks in the driver keeps its container from ending, but that node is no lost one.
	unaccounted := slices.DeleteFunc(slices.Clone(silent), func(node string) bool {
		return first != nil && (node == first.Node || slices.Contains(s.signedOff, node))
	})
	switch {
	case evidence.complete && len(evidence.problems) > 0 && evidence.untested == "" && (first == nil || first.Cause != agent.TimedOut):
		// The tool finished and gave its own reason, whatever became of its ranks afterwards.
		return conclude(results.Failed, strings.Join(evidence.problems, "; "))
	case first != nil && first.Cause == agent.TimedOut:
		return conclude(results.Failed, s.withLastLine(first.Detail, first.Node), silent...)
	case first != nil && first.Cause != agent.Crashed:
		return conclude(results.Error, s.on(first.Node, first.Detail), first.Node)
	case len(unaccounted) > 0 && s.interruption == "":
		return conclude(results.Error, fmt.Sprintf("no word from %s: its pod never reported an end", words.Some(unaccounted, 5)), unaccounted...)
	case first == nil && (len(silent) > 0 || len(s.pods) < s.size()):
		return conclude(results.Error, cmp.Or(s.interruption, "its pods were never all created"))
	case evidence.untested != "":
		return conclude(results.Error, evidence.untested)
	case first != nil:
		return conclude(results.Failed, s.withLastLine(s.on(first.Node, first.Detail), first.Node), first.Node)
	case len(evidence.problems) > 0:
		return conclude(results.Failed, strings.Join(evidence.problems, "; "))
	case !s.coversNodes():
		return conclude(results.Error, "its pods did not run one on each node")
	case len(s.unread) > 0:
		return conclude(results.Error, "the check passed, but its log could not be read on "+words.Some(s.unread, 5))
	}
	for _, pod := range s.pods {
		if pod.report.Skipped != "" {
			return conclude(results.Skipped, pod.report.Skipped)
		}
	}
	return conclude(results.Passed, "")
}

// on says where something happened, unless the gang's one node is named anyway.
func (s *sighting) on(node, what string) string {
	if len(s.nodes) < 2 || node == "" {
		return what
	}
	return "on " + node + ": " + what
}

func (s *sighting) withLastLine(reason, node string) string {
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.LastLine != "" && pod.node == node {
			return reason + "; last output: " + pod.report.LastLine
		}
	}
	return reason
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

// onlyLacksGPUs reports whether nothing else kept a pod from starting.
func (s *sighting) onlyLacksGPUs() bool {
	unstarted := slices.DeleteFunc(slices.Clone(s.pods), func(p podState) bool { return p.started })
	return len(unstarted) > 0 && !slices.ContainsFunc(unstarted, func(p podState) bool { return !p.lacksGPUs })
}

func (s *sighting) whyNotStarted() (reason string, nodes []string) {
	nodes = slices.DeleteFunc(slices.Clone(s.nodes), func(node string) bool {
		return slices.ContainsFunc(s.pods, func(p podState) bool { return p.node == node && p.started })
	})
	cause := ""
	for _, pod := range s.pods {
		if !pod.started {
			cause = cmp.Or(cause, pod.waiting)
		}
	}
	reason = fmt.Sprintf("not started within its startupTimeout of %s", s.step.Clock.Startup)
	if len(s.nodes) > 1 {
		reason += " on " + words.Some(nodes, 3)
	}
	return reason + ": " + cmp.Or(cause, s.warning, s.interruption, "Kubernetes gave no reason"), nodes
}
