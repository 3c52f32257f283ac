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

// ruling is one explanation of how a gang ended.
type ruling struct {
	verdict   results.Verdict
	reason    string
	suspects  []string
	displaced bool
}

func errored(reason string, suspects ...string) *ruling {
	return &ruling{verdict: results.Error, reason: reason, suspects: suspects}
}

func failed(reason string, suspects ...string) *ruling {
	return &ruling{verdict: results.Failed, reason: reason, suspects: suspects}
}

// judge takes the first explanation that applies. What disturbed a gang from outside comes before its
// crashes, which may only follow from it; a pass comes last, and needs every pod's clean report.
func (s *sighting) judge() results.Gang {
	outcome := results.Gang{Nodes: s.nodes}
	found := s.disturbance()
	if found == nil {
		evidence := s.evidence(&outcome)
		found = cmp.Or(s.outOfMemory(), s.missedStart(), s.badEnding(evidence), s.unexamined(), s.dissent(), s.gapInProof(), s.skip(), &ruling{verdict: results.Passed})
	}
	outcome.Verdict, outcome.Reason, outcome.Displaced = found.verdict, words.Line(found.reason, 1000), found.displaced
	if len(found.suspects) > 0 && len(found.suspects) < len(s.nodes) {
		outcome.Suspects = found.suspects
	}
	return outcome
}

// disturbance finds what the cluster did to the gang, after which its measurements mean nothing.
func (s *sighting) disturbance() *ruling {
	if s.refusal != "" {
		return errored("the cluster refused its pods: " + s.refusal)
	}
	for _, pod := range s.pods {
		if s.down[pod.node] && !pod.ended {
			return errored("node "+pod.node+" stopped being Ready during the check", pod.node)
		}
		if pod.disruption != "" {
			found := errored(s.on(pod.node, pod.disruption), pod.node)
			found.displaced = pod.preempted
			return found
		}
	}
	return nil
}

func (s *sighting) outOfMemory() *ruling {
	for _, pod := range s.pods {
		if pod.oomKilled {
			return failed(s.on(pod.node, "a process ran out of memory (OOMKilled)"), pod.node)
		}
	}
	return nil
}

func (s *sighting) missedStart() *ruling {
	if !s.lateStart {
		return nil
	}
	reason, unplaced := s.whyNotStarted()
	found := errored(reason, unplaced...)
	found.displaced = s.onlyLacksGPUs()
	return found
}

// badEnding weighs the agents' faults, their silence and the tool's own findings against one another.
// It is nil only if every pod left a clean report.
func (s *sighting) badEnding(evidence findings) *ruling {
	first, silent := s.firstFault(), s.silentNodes()
	// A process that sticks in the driver keeps its container from ending, but that node is no lost one.
	unaccounted := slices.DeleteFunc(slices.Clone(silent), func(node string) bool {
		return first != nil && (node == first.Node || slices.Contains(s.signedOff, node))
	})
	switch {
	case evidence.complete && len(evidence.problems) > 0 && evidence.untested == "" && (first == nil || first.Cause != agent.TimedOut):
		// The tool finished and gave its own reason, whatever became of its ranks afterwards.
		return failed(strings.Join(evidence.problems, "; "))
	case first != nil && first.Cause == agent.TimedOut:
		return failed(s.withLastLine(first.Detail, first.Node), silent...)
	case first != nil && first.Cause != agent.Crashed:
		return errored(s.on(first.Node, first.Detail), first.Node)
	case len(unaccounted) > 0 && s.interruption == "":
		return errored(fmt.Sprintf("no word from %s: its pod never reported an end", words.Some(unaccounted, 5)), unaccounted...)
	case first == nil && (len(silent) > 0 || len(s.pods) < s.size()):
		return errored(cmp.Or(s.interruption, "its pods were never all created"))
	case evidence.untested != "":
		return errored(evidence.untested)
	case first != nil:
		return failed(s.withLastLine(s.on(first.Node, first.Detail), first.Node), first.Node)
	case len(evidence.problems) > 0:
		return failed(strings.Join(evidence.problems, "; "))
	}
	return nil
}

// gapInProof finds what keeps clean reports from being a pass.
func (s *sighting) gapInProof() *ruling {
	switch {
	case !s.coversNodes():
		return errored("its pods did not run one on each node")
	case len(s.unread) > 0:
		return errored("the check passed, but its log could not be read on " + words.Some(s.unread, 5))
	}
	return nil
}

func (s *sighting) skip() *ruling {
	for _, pod := range s.pods {
		if pod.report != nil && pod.report.Skipped != "" {
			return &ruling{verdict: results.Skipped, reason: pod.report.Skipped}
		}
	}
	return nil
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
