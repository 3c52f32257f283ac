package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// ruling is one explanation of how a gang ended. Its causes decide the verdict.
type ruling struct {
	causes cause.List
	// suspects adds to the nodes that the causes name.
	suspects []string
	// byWitness means that the witness stopped the gang, so that its testimony says more than the causes do.
	byWitness bool
}

func ruled(causes ...cause.Cause) *ruling { return &ruling{causes: causes} }

// judge takes the first explanation that applies. What disturbed a gang from outside comes before its
// crashes, which may only follow from it; a pass comes last, and needs every pod's clean report.
func (s *observation) judge() results.Gang {
	outcome := results.Gang{Nodes: s.nodes, LoadSeconds: s.loadSeconds()}
	testimony := s.testimony(&outcome)
	evidence := s.evidence(&outcome, testimony)
	outcome.Metrics = filled(outcome.Metrics, testimony.metrics)
	found := cmp.Or(s.heldByQueue(), s.disturbance(), s.outOfMemory(), s.missedStart(), s.badEnding(evidence), s.unexamined(), s.dissent())
	if found != nil {
		found.causes = found.causes.With(s.beyondDoubt(evidence)...)
	}
	switch found, skipped := cmp.Or(testimony.overrule(found, evidence), s.gapInProof(testimony), s.uncomparable(&outcome)), s.skipped(); {
	case found != nil:
		outcome.Judge(s.weigh(found.causes)...)
		if outcome.Verdict == results.Error {
			outcome.Unstarted = s.unstarted()
		}
		outcome.Hopeless = s.blocked.lasting && outcome.Unstarted == nil && !slices.ContainsFunc(s.pods, func(p podState) bool { return p.started })
		if suspects := appendNew(outcome.Causes.Nodes(), found.suspects...); len(suspects) < len(s.nodes) {
			outcome.Suspects = suspects
		}
	case skipped != "":
		outcome.Settle(results.Skipped, cause.New(cause.Skipped, "%s", skipped))
	default:
		outcome.Verdict = results.Passed
	}
	return outcome
}

// beyondDoubt keeps the evidence of hardware faults, which stands however the gang ended.
// An NVLink error is the exception, since that is also what the peers of a vanished pod see.
func (s *observation) beyondDoubt(evidence toolOutput) cause.List {
	return evidence.causes.Where(func(c cause.Cause) bool {
		return c.Blame == cause.Hardware && (c.Code != cause.NVLinkFault || len(s.nodes) < 2)
	})
}

// weigh drops the symptoms that a set-up problem explains, and holds the faults of a lone node against it.
func (s *observation) weigh(causes cause.List) cause.List {
	faults := causes.Faults()
	causes = causes.Where(func(c cause.Cause) bool { return !c.IsFault() || slices.Contains(faults, c) })
	for i, c := range causes {
		if len(s.nodes) == 1 && c.IsFault() && c.Code != cause.TrafficLost {
			causes[i].Node = s.nodes[0]
		}
	}
	return cause.List{}.With(causes...)
}

// disturbance finds what the cluster did to the gang.
func (s *observation) disturbance() *ruling {
	if s.refusal != "" {
		return ruled(cause.New(cause.PodRefused, "the cluster refused its pods: %s", s.refusal))
	}
	if s.interruption != nil && slices.ContainsFunc(s.pods, func(p podState) bool { return p.halted }) {
		return ruled(s.interruption...)
	}
	// A scheduler that preempts one pod of a gang may delete the others.
	preempted := slices.ContainsFunc(s.pods, func(p podState) bool { return p.preempted })
	for _, pod := range s.pods {
		switch {
		case s.down[pod.node] && !pod.ended:
			return ruled(cause.New(cause.PodLost, "node %s stopped being Ready during the check", pod.node).On(pod.node))
		case s.outwaitedByQueue(), preempted && !pod.preempted && pod.displaced():
		case pod.preempted:
			return ruled(s.on(pod.node, cause.NodeBusy, pod.disruption))
		case pod.disruption != "" && pod.failedInit != "":
			return ruled(s.on(pod.node, cause.NotStarted, pod.disruption))
		case pod.disruption != "":
			return ruled(s.on(pod.node, cause.PodLost, pod.disruption))
		}
	}
	return nil
}

func (s *observation) outOfMemory() *ruling {
	const killed = "a process ran out of memory (OOMKilled)"
	_, ownLimit := s.step.Workload.Resources.Limits[corev1.ResourceMemory]
	for _, pod := range s.pods {
		switch {
		case !pod.oomKilled:
		case pod.memoryLimit != "" && !ownLimit:
			return ruled(cause.New(cause.MemoryLimit, "%s under a limit of %s that the recipe did not set, such as a LimitRange's max or its share of a quota", killed, pod.memoryLimit))
		default:
			return ruled(s.on(pod.node, cause.OutOfMemory, killed))
		}
	}
	return nil
}

func (s *observation) missedStart() *ruling {
	if !s.lateStart && !s.blocked.lasting {
		return nil
	}
	holdups := s.holdups()
	code, why := cause.PodNotStarted, ""
	for _, pod := range s.pods {
		if !pod.started && why == "" && (pod.node == "" || len(s.nodes) == 0 || slices.Contains(holdups, pod.node)) {
			code, why = cmp.Or(pod.waiting.code, code), pod.waiting.words
		}
	}
	late := fmt.Sprintf("not started within its startupTimeout of %s", s.step.Clock.Startup)
	if s.blocked.lasting {
		code, why, late = s.blocked.code, s.blocked.words, "cannot start"
	} else if s.outwaitedByQueue() {
		late = "not started within Kueue's waitForPodsReady timeout"
	}
	if len(s.nodes) > 1 {
		late += " on " + text.Some(holdups, 3)
	}
	return &ruling{causes: cause.List{cause.New(code, "%s: %s", late, cmp.Or(why, s.warning, s.queue.waiting.words, s.interruption.String(), "Kubernetes gave no reason"))}, suspects: holdups}
}

// badEnding weighs the agents' faults, their silence and the tool's own findings against one another.
// It is nil only if every pod left a clean report.
func (s *observation) badEnding(evidence toolOutput) *ruling {
	first, silent := s.firstFault(), s.silentNodes()
	// A process that sticks in the driver keeps its container from ending, but that node is no lost one.
	unaccounted := slices.DeleteFunc(slices.Clone(silent), func(node string) bool {
		return first != nil && (node == first.Node || slices.Contains(s.signedOff, node))
	})
	switch {
	case evidence.complete && len(evidence.causes.Faults()) > 0 && (first == nil || first.Cause != agent.TimedOut):
		// The tool finished and gave its own reason, whatever became of its ranks afterwards.
		return ruled(evidence.causes...)
	case first != nil && first.Cause == agent.TimedOut:
		return &ruling{causes: append(cause.List{cause.New(cause.Hung, "%s", s.withLastLine(first.Detail, first.Node))}, evidence.telling()...), suspects: silent}
	case first != nil && first.Cause == agent.Unstarted:
		return ruled(s.on(first.Node, cause.NotStarted, first.Detail))
	case first != nil && first.Cause != agent.Crashed && first.Cause != agent.Witnessed:
		return ruled(s.on(first.Node, cause.PodLost, first.Detail))
	case len(unaccounted) > 0 && s.interruption == nil:
		return &ruling{causes: cause.List{cause.New(cause.PodLost, "no word from %s: its pod never reported an end", text.Some(unaccounted, 5))}, suspects: unaccounted}
	case first == nil && (len(silent) > 0 || len(s.pods) < s.size()) && s.interruption != nil:
		return ruled(s.interruption...)
	case first == nil && len(s.pods) < s.size():
		return ruled(cause.New(cause.PodNotStarted, "its pods were never all created"))
	case first != nil && first.Cause == agent.Witnessed:
		return &ruling{causes: cause.List{s.on(first.Node, cause.Crashed, "the witness stopped it: "+first.Detail)}, byWitness: true}
	case first != nil:
		return s.crash(first, evidence.telling())
	case len(evidence.causes) > 0:
		return ruled(evidence.causes...)
	}
	return nil
}

// shellSyntax is how sh and bash end when they cannot read their script.
var shellSyntax = regexp.MustCompile(`^\S*sh: (-c: line \d+: |.*([Ss]yntax error|[Bb]ad substitution))`)

// crash points at the node that died first, unless the tool's log knows better or all died alike.
func (s *observation) crash(first *agent.Fault, telling cause.List) *ruling {
	detail := s.withLastLine(first.Detail, first.Node)
	crash := s.on(first.Node, cause.Crashed, detail)
	// Ending a gang can kill a victim's MPI daemon.
	telling = telling.Where(func(c cause.Cause) bool { return c.Code != cause.DaemonLost || c.Node == first.Node })
	named := telling.Faults().Nodes()
	switch {
	case telling.Blames(cause.Setup):
		return ruled(telling...)
	// A shell ends with these when it cannot find or run a program.
	case first.ExitCode == 126 || first.ExitCode == 127 || shellSyntax.MatchString(s.lastLine(first.Node)):
		crash = cause.New(cause.NotStarted, "%s", detail)
	case len(named) > 0 && !slices.Contains(named, first.Node):
		return ruled(telling...)
	case s.diedAlike():
		crash = cause.New(cause.Crashed, "on every node: %s", detail)
	}
	return ruled(append(cause.List{crash}, telling...)...)
}

func (s *observation) diedAlike() bool {
	first := s.pods[0].result
	return len(s.pods) > 1 && first != nil && first.Own != nil && !slices.ContainsFunc(s.pods, func(p podState) bool {
		return p.result == nil || p.result.Own == nil || p.result.Own.Detail != first.Own.Detail || p.result.LastLine != first.LastLine
	})
}

// dissent holds a rack's vote among the nodes of one gang, whose outcome keeps the facts of only one of them.
func (s *observation) dissent() *ruling {
	var ballots []results.Ballot
	var voters []string
	for _, pod := range s.pods {
		if pod.result != nil && pod.result.Evidence != nil {
			ballots, voters = append(ballots, results.Ballot{Rack: s.rackOf[pod.node], Facts: pod.result.Evidence.Facts}), append(voters, pod.node)
		}
	}
	var causes cause.List
	for i, dissent := range results.Vote(ballots, s.step.Demands.SameInRack) {
		for _, c := range dissent {
			causes = append(causes, s.on(voters[i], c.Code, c.Detail))
		}
	}
	if causes == nil {
		return nil
	}
	return ruled(causes...)
}

// gapInProof finds what keeps clean reports from being a pass.
func (s *observation) gapInProof(testimony testimony) *ruling {
	switch {
	case !s.coversNodes():
		return ruled(cause.New(cause.PodNotStarted, "its pods did not run one on each node"))
	case len(s.unread) > 0:
		return ruled(cause.New(cause.LogLost, "the check passed, but its log could not be read on %s", text.Some(s.unread, 5)))
	case len(testimony.gaps) > 0:
		return ruled(testimony.gaps...)
	}
	return nil
}
