// Package report turns stored results into a run's verdict, and says what to do about it.
package report

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/history"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// Unfinished is the verdict of a run whose verdict step has not run: it is under way, or was terminated.
const Unfinished results.Verdict = "unfinished"

// Format is the version of a report's JSON. Within it fields may be added, never changed.
const Format = 1

// Report is the judgement of one run.
type Report struct {
	Format    int       `json:"format"`
	Run       string    `json:"run"`
	UID       string    `json:"uid"`
	Recipe    string    `json:"recipe"`
	Namespace string    `json:"namespace"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished,omitzero"`
	// Verdict is Passed, Failed on evidence of a fault, Error if something went unproven, or Unfinished.
	Verdict  results.Verdict `json:"verdict"`
	Partial  bool            `json:"partial,omitempty"`
	BadNodes []BadNode       `json:"badNodes,omitempty"`
	// Outliers are warnings unless OutliersFail is set. Tolerance is in percent, and Baseline names the pinned run.
	Outliers     []results.Outlier `json:"outliers,omitempty"`
	OutliersFail bool              `json:"outliersFail,omitempty"`
	Tolerance    float64           `json:"tolerance"`
	Baseline     string            `json:"baseline,omitempty"`
	Overdue      []results.Overdue `json:"overdue,omitempty"`
	// Problems are what keeps the run from being green, apart from its Findings.
	Problems []string `json:"problems,omitempty"`
	// Findings hold every outcome, passing ones too: setup, checks and teardown in running order.
	Findings []Finding         `json:"findings"`
	Coverage Coverage          `json:"coverage"`
	LeftOut  []fleet.Exclusion `json:"leftOut,omitempty"`
	Notices  []string          `json:"notices,omitempty"`
	Commands []Command         `json:"commands,omitempty"`
	// Nodes holds every targeted or borrowed node, by rack and name.
	Nodes []Node `json:"nodes,omitempty"`

	measures []history.Measure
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
	// Slow marks a pass that is among the Outliers.
	Slow bool `json:"slow,omitempty"`

	// ran is the gang as it ran, which may have had more nodes than this outcome still counts for.
	ran *results.Gang
	// explained says that a node of this failed gang is known to be bad, so that the others need not be named.
	explained bool
}

// Coverage counts the nodes that every selected check was allowed to reach.
type Coverage struct {
	Targeted int     `json:"targeted"`
	Tested   int     `json:"tested"`
	Required float64 `json:"required"` // percent
}

// Command is something to run next.
type Command struct {
	Purpose string `json:"purpose"`
	Line    string `json:"line"`
}

// Green reports whether the run proved what it set out to.
func (r *Report) Green() bool { return r.Verdict == results.Passed }

func (r *Report) has(wanted func(Finding) bool) bool { return slices.ContainsFunc(r.Findings, wanted) }

func isRed(f Finding) bool { return f.Verdict.Red() }

func (r *Report) failsOnOutliers() bool { return r.OutliersFail && len(r.Outliers) > 0 }
