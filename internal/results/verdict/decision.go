// Package verdict holds the one function that decides. From the plan and the stored evidence, Decide works out
// where each node stands and whether the run is green. Steps, reports, labels and metrics all ask it. It does no I/O.
package verdict

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
)

// Decision is the judgement of one run. Its JSON is part of a report's.
type Decision struct {
	Verdict  results.RunVerdict `json:"verdict"`
	Partial  bool               `json:"partial,omitempty"`
	BadNodes []BadNode          `json:"badNodes,omitempty"`
	// KnownBad are the trays whose faults are still open, whichever run found them. It lacks those that only this run has found.
	KnownBad []results.KnownBad `json:"knownBad,omitempty"`
	// Outliers lie more than Tolerance on the worse side of their reference, and fail past FailsPast, if that is set. Both are in percent.
	Outliers     []results.Outlier `json:"outliers,omitempty"`
	OutliersFail bool              `json:"outliersFail,omitempty"`
	Tolerance    float64           `json:"tolerance"`
	FailsPast    float64           `json:"failsPast,omitempty"`
	// Baseline names the pinned run.
	Baseline string            `json:"baseline,omitempty"`
	Overdue  []results.Overdue `json:"overdue,omitempty"`
	// Problems are what keeps the run from being green, apart from its Findings.
	Problems []string `json:"problems,omitempty"`
	// Findings hold every outcome, passing ones too: setup, checks and teardown in running order.
	Findings []Finding         `json:"findings"`
	Coverage Coverage          `json:"coverage"`
	LeftOut  []fleet.Exclusion `json:"leftOut,omitempty"`
	Notices  []string          `json:"notices,omitempty"`
	// Unread is what the witness could not read. Each has a notice too.
	Unread []Unread `json:"unread,omitempty"`
	// Nodes holds every targeted or borrowed node, by rack and name.
	Nodes []Node `json:"nodes,omitempty"`

	// Measures are the compared values of the gangs, and their parts, that passed or failed.
	Measures []history.Measure `json:"-"`
	// Changed says, by node, why it is no longer the one that was tested.
	Changed map[string]cause.List `json:"-"`

	// badSwitches lists the racks with a switch-fault that still counts, which a fleet check's finding does not tell.
	badSwitches []string
	sidelined   sets.Set[string]
}

// Finding is the outcome that counts for one step on some nodes.
type Finding struct {
	Role    plan.Role `json:"role"`
	Step    string    `json:"step"`
	Attempt int       `json:"attempt,omitempty"`
	Lane    string    `json:"lane,omitempty"`
	// Seconds is how long the attempt took.
	Seconds float64 `json:"seconds,omitempty"`
	results.Gang
	// Flaky marks a pass after an attempt that did not; Earlier is that attempt's reason.
	Flaky   bool   `json:"flaky,omitempty"`
	Earlier string `json:"earlier,omitempty"`
	// Answered holds the causes of an earlier failure that a pass or a swap has answered.
	Answered cause.List `json:"answered,omitempty"`
	// Since says what became of a later attempt that did not answer this failure.
	Since string `json:"since,omitempty"`
	// Slow marks a pass that is among the Outliers, as a whole or by a part of its only node. If that fails the run, it has a cause.
	Slow bool `json:"slow,omitempty"`
	// Common marks a failure that all the nodes of the run, or of a rack, share. It makes no node bad.
	Common bool `json:"common,omitempty"`
	// Excused marks a finding of nodes that were already bad and out of service. It does not turn the run red.
	Excused bool `json:"excused,omitempty"`

	// Ran is the gang as it ran, which may have had more nodes than this outcome still counts for.
	Ran *results.Gang `json:"-"`
	// Started and Finished are the attempt's.
	Started, Finished time.Time `json:"-"`
	// Explained says that a node of this failed gang is known to be bad, so that the others need not be named.
	Explained bool `json:"-"`
	// Retesting marks a failure that was being tested again when an error came between.
	Retesting bool `json:"-"`
}

// Red reports whether the finding's verdict keeps the run from being green.
func (f Finding) Red() bool { return f.Verdict.Red() && !f.Excused }

// Members are the nodes of the gang as it ran, with those that have since gone on without the finding's own.
func (f Finding) Members() []string {
	if f.Ran != nil && len(f.Ran.Nodes) > len(f.Nodes) {
		return f.Ran.Nodes
	}
	return f.Nodes
}

// failing includes a pass that is too slow beside others, which no step could know.
func (f Finding) failing() bool { return f.Verdict == results.Failed || f.Causes.Has(cause.Outlier) }

// Coverage counts the targeted nodes, and those on which the checks came to a verdict.
type Coverage struct {
	Targeted int     `json:"targeted"`
	Tested   int     `json:"tested"`
	Required float64 `json:"required"` // percent
}

// Green reports whether the run proved what it set out to.
func (d *Decision) Green() bool { return d.Verdict == results.RunPassed }

// Has reports whether a test holds for any finding.
func (d *Decision) Has(wanted func(Finding) bool) bool {
	return slices.ContainsFunc(d.Findings, wanted)
}

// FailsOnOutliers reports whether an outlier is more than a warning.
func (d *Decision) FailsOnOutliers() bool {
	return slices.ContainsFunc(d.Outliers, func(o results.Outlier) bool { return o.Fails && !d.Excuses(o.Node) })
}
