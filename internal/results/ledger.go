package results

import (
	"cmp"
	"slices"
)

// NoNode stands for the node of a step whose scope is once.
const NoNode = ""

// Ledger says where each step stands on each node after some attempts.
// The runner and the report both read it, so Argo's phase and the report agree.
type Ledger struct {
	entries map[stepOnNode]Entry
}

type stepOnNode struct{ step, node string }

// Entry is the outcome that counts for one step on one node.
type Entry struct {
	*Gang
	Attempt *Attempt
	// Setback is the latest earlier outcome that was a failure or an error, if any.
	Setback *Gang
}

// Flaky reports a pass that took more than one attempt.
func (e Entry) Flaky() bool { return e.Verdict == Passed && e.Setback != nil }

var lostAttempt = &Gang{Verdict: Error, Reason: "an earlier runner ended before it stored anything"}

// NewLedger replays attempts in the order of their numbers.
func NewLedger(attempts []Attempt) *Ledger {
	ordered := make([]*Attempt, len(attempts))
	for i := range attempts {
		ordered[i] = &attempts[i]
	}
	slices.SortStableFunc(ordered, func(a, b *Attempt) int { return cmp.Compare(a.Number, b.Number) })
	ledger := &Ledger{entries: map[stepOnNode]Entry{}}
	for _, attempt := range ordered {
		ledger.Add(attempt)
	}
	return ledger
}

// Add records an attempt that is later than all the others of its step and lane.
func (l *Ledger) Add(attempt *Attempt) {
	for i := range attempt.Gangs {
		gang := &attempt.Gangs[i]
		nodes := gang.Nodes
		if len(nodes) == 0 {
			nodes = []string{NoNode}
		}
		for _, node := range nodes {
			l.enter(stepOnNode{attempt.Step, node}, Entry{Gang: gang, Attempt: attempt})
		}
	}
}

func (l *Ledger) enter(key stepOnNode, entry Entry) {
	before, found := l.entries[key]
	setback := found && (before.Verdict == Failed || before.Verdict == Error)
	unrecovered := setback || (found && before.Verdict == NotEvaluated && before.Setback != nil)
	switch {
	case unrecovered && entry.Verdict == LeftOut, found && before.Verdict == Failed && entry.Verdict == NotEvaluated:
		// Not testing a node again is no evidence that it has recovered.
		return
	case setback:
		entry.Setback = before.Gang
	case found:
		entry.Setback = before.Setback
	case entry.Attempt.Unrecorded:
		entry.Setback = lostAttempt
	}
	l.entries[key] = entry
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
