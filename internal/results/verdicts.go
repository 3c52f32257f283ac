package results

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Verdict is what an attempt found of a gang.
type Verdict string

// The verdicts of a gang. Only Passed and Skipped can be part of a green run; LeftOut counts against coverage.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	Error        Verdict = "error"
	NotEvaluated Verdict = "not evaluated"
	Skipped      Verdict = "skipped"
	LeftOut      Verdict = "left out"
)

// VerdictOf is Failed on evidence of a fault, Error for any other cause, and Passed without one.
func VerdictOf(causes cause.List) Verdict {
	switch {
	case len(causes.Faults()) > 0:
		return Failed
	case len(causes) > 0:
		return Error
	}
	return Passed
}

// Red reports whether a verdict keeps a run from being green.
func (v Verdict) Red() bool { return v != Passed && v != Skipped && v != LeftOut }

// NodeVerdict is where a node, or a rack, stands after all of a run's checks.
type NodeVerdict string

// The verdicts of a node.
const (
	NodeFailed NodeVerdict = "failed"
	// NodeSuspect is a node that the evidence points at, without proof.
	NodeSuspect NodeVerdict = "suspect"
	// NodeInconclusive is a node that took part in a failure that does not point at it.
	NodeInconclusive NodeVerdict = "inconclusive"
	NodeError        NodeVerdict = "error"
	NodeNotEvaluated NodeVerdict = "not evaluated"
	NodeLeftOut      NodeVerdict = "left out"
	// NodeSlow is a node that passed, alone or with its rack, as an outlier.
	NodeSlow   NodeVerdict = "slow"
	NodePassed NodeVerdict = "passed"
)

// NodeVerdicts lists them, the worst first.
var NodeVerdicts = []NodeVerdict{NodeFailed, NodeSuspect, NodeInconclusive, NodeError, NodeNotEvaluated, NodeLeftOut, NodeSlow, NodePassed}

// OrWorse returns the worse of two verdicts. Any is worse than none.
func (v NodeVerdict) OrWorse(other NodeVerdict) NodeVerdict {
	if other != "" && (v == "" || slices.Index(NodeVerdicts, other) < slices.Index(NodeVerdicts, v)) {
		return other
	}
	return v
}

// Tested reports whether the checks came to a verdict on the node.
func (v NodeVerdict) Tested() bool {
	return v != NodeError && v != NodeNotEvaluated && v != NodeLeftOut
}

// RunVerdict is the verdict of a whole run.
type RunVerdict string

// The verdicts of a run.
const (
	RunPassed RunVerdict = "passed"
	// RunFailed rests on evidence of a fault, and RunError on something that went unproven.
	RunFailed RunVerdict = "failed"
	RunError  RunVerdict = "error"
	// RunUnfinished is a run whose verdict step has not run: it is under way, or was terminated.
	RunUnfinished RunVerdict = "unfinished"
)
