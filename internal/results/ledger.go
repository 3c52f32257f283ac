package results

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// NoNode stands for the node of a step whose scope is once.
const NoNode = ""

// Ledger says which outcome counts for each step on each node, after some attempts.
type Ledger struct {
	entries map[stepOnNode]Entry
	// nodes lists the nodes that each step has reached in each lane.
	nodes map[stepInLane][]string
	// parted holds the stored gangs that a remainder has left. The vote that named their culprits is not held again.
	parted map[*Gang]bool
}

type (
	stepOnNode struct{ step, node string }
	stepInLane struct{ step, lane string }
)

// Entry is the outcome that counts for one step on one node.
type Entry struct {
	*Gang
	Attempt *Attempt
	// Setback is the latest earlier failure or, if there is none, error. An operator's stop is neither.
	Setback *Gang
	// Failures are the earlier ones since the last pass. A later failure does not answer them.
	Failures []*Gang
	// Answered holds the faults that a pass has answered.
	Answered cause.List
	// Since is the latest outcome after a failure that did not answer it.
	Since *Gang

	// stored is the outcome before its rack's vote.
	stored *Gang
	// heldUp says that the node could not start its pod in Since.
	heldUp bool
	// retested says that a remainder would come from a later gang than the one that failed.
	retested bool
}

// Flaky reports a pass that took more than one attempt, or in which a round was interrupted.
func (e Entry) Flaky() bool {
	return e.Verdict == Passed && (e.Setback != nil || (e.Rounds != nil && e.Rounds.Interrupted > 0))
}

// Retesting reports a failure that was being tested again when an error came between.
func (e Entry) Retesting() bool {
	return e.Verdict == Failed && e.Since != nil && e.Since.Verdict == Error && !e.heldUp
}

// Latest is the last gang that ran on the node, or tried to.
func (e Entry) Latest() *Gang {
	if e.Since != nil && (e.Since.Verdict == Error || e.Since.Unstarted != nil) {
		return e.Since
	}
	return e.Gang
}

// NewLedger replays attempts in the order of their numbers, with what their trays add to them.
func NewLedger(attempts []Attempt) *Ledger {
	attempts = withTrayEvidence(attempts)
	ordered := make([]*Attempt, len(attempts))
	for i := range attempts {
		ordered[i] = &attempts[i]
	}
	slices.SortStableFunc(ordered, func(a, b *Attempt) int { return cmp.Compare(a.Number, b.Number) })
	ledger := &Ledger{entries: map[stepOnNode]Entry{}, nodes: map[stepInLane][]string{}, parted: map[*Gang]bool{}}
	for _, attempt := range ordered {
		for i := range attempt.Gangs {
			gang := &attempt.Gangs[i]
			nodes := gang.Nodes
			if len(nodes) == 0 {
				nodes = []string{NoNode}
			}
			for _, node := range nodes {
				ledger.enter(node, Entry{Gang: gang, Attempt: attempt, stored: gang})
			}
		}
		if len(attempt.SameInRack) > 0 || attempt.hasAnswers() {
			ledger.holdVote(attempt)
		}
	}
	return ledger
}

func (l *Ledger) enter(node string, entry Entry) {
	key := stepOnNode{entry.Attempt.Step, node}
	before, found := l.entries[key]
	entry.Failures, entry.Answered = slices.Clip(before.Failures), before.Answered
	// What a remainder went through before was the doing of the nodes that it goes without.
	remains := found && len(entry.Without) > 0
	excused := remains && !before.retested && len(before.Unstarted)+len(before.Causes.Faults()) > 0
	if remains {
		l.parted[before.stored] = true
	}
	if found && before.Verdict == Failed && !excused {
		entry.Failures = append(entry.Failures, before.Gang)
	}
	if entry.Verdict == Passed {
		for _, failure := range entry.Failures {
			entry.Answered = entry.Answered.With(failure.Causes.Faults()...)
		}
		entry.Failures = nil
	}
	switch {
	case !found:
		lane := stepInLane{entry.Attempt.Step, entry.Attempt.Lane}
		l.nodes[lane] = append(l.nodes[lane], node)
		if entry.Attempt.Unrecorded {
			entry.Setback = &Gang{}
			entry.Setback.Judge(cause.New(cause.RunnerLost, "an earlier runner ended before it stored anything"))
		}
	case before.outlasts(entry.Verdict):
		before.Since, before.heldUp = entry.Gang, slices.Contains(entry.Unstarted, node)
		before.retested = before.retested || (!remains && entry.Unstarted != nil)
		entry = before
	case excused:
		entry.Setback = before.Setback
	case before.Verdict == Failed, before.Verdict == Error && !before.Causes.Has(cause.Stopped):
		entry.Setback = before.Gang
	default:
		entry.Setback = before.Setback
	}
	l.entries[key] = entry
}

// outlasts reports whether the entry still counts after a later verdict. Only a test answers a fault,
// and not testing a node again is no evidence that it has recovered from an error.
func (e Entry) outlasts(later Verdict) bool {
	switch {
	case len(e.Causes.Faults()) > 0:
		return later != Passed && later != Failed
	case e.Verdict == Failed:
		return later == NotEvaluated || later == LeftOut
	}
	return later == LeftOut && (e.Verdict == Error || (e.Verdict == NotEvaluated && e.Setback != nil))
}

// holdVote judges anew all that the step has found in the lane so far, since a later attempt can tip a rack's vote.
func (l *Ledger) holdVote(attempt *Attempt) {
	nodes := slices.DeleteFunc(slices.Clone(l.nodes[stepInLane{attempt.Step, attempt.Lane}]), func(node string) bool {
		return l.parted[l.entries[stepOnNode{attempt.Step, node}].stored]
	})
	var ballots []Ballot
	ballotOf := map[*Gang]int{}
	for _, node := range nodes {
		stored := l.entries[stepOnNode{attempt.Step, node}].stored
		if _, cast := ballotOf[stored]; !cast || len(stored.Facts) == 0 {
			ballotOf[stored], ballots = len(ballots), append(ballots, Ballot{stored.Rack, stored.Facts})
		}
	}
	hashes := voteOnAnswers(nodes, func(node string) *Gang { return l.entries[stepOnNode{attempt.Step, node}].stored })
	dissent, judged := Vote(ballots, attempt.SameInRack), map[*Gang]*Gang{}
	for _, node := range nodes {
		key := stepOnNode{attempt.Step, node}
		entry := l.entries[key]
		if judged[entry.stored] == nil {
			judged[entry.stored] = entry.stored.outvoted(hashes[entry.stored]).with(dissent[ballotOf[entry.stored]])
		}
		entry.Gang = judged[entry.stored]
		l.entries[key] = entry
	}
}

// with is the gang's outcome once it has more faults. One that proved nothing stays as it is.
func (g *Gang) with(faults cause.List) *Gang {
	if len(faults) == 0 || (g.Verdict != Passed && g.Verdict != Failed) {
		return g
	}
	if len(g.Nodes) == 1 {
		faults = faults.On(g.Nodes[0])
	}
	judged := *g
	judged.Settle(Failed, g.Causes.With(faults...)...)
	return &judged
}

// Find returns the entry of a step on a node, if any attempt reached it.
func (l *Ledger) Find(step, node string) (Entry, bool) {
	entry, found := l.entries[stepOnNode{step, node}]
	return entry, found
}

// Verdict is NotEvaluated where no attempt reached the node.
func (l *Ledger) Verdict(step, node string) Verdict {
	if entry, found := l.Find(step, node); found {
		return entry.Verdict
	}
	return NotEvaluated
}
