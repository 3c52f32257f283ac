package verdict

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// judge holds a decision while it is being made.
type judge struct {
	*Decision
	run     *results.Run
	outline plan.Outline
	ledger  *results.Ledger
	capture results.Capture
	// ending is nil while the run, or a Retry of it, is under way.
	ending *results.Ending
	// leftOut holds the targeted nodes that a check left out after discovery had taken them.
	leftOut sets.Set[string]
	// seats says where each node of the lanes stands.
	seats map[string]seat
	trays trayHistory
	// switchRacks gives the rack of each fault that was moved from trays to a switch.
	switchRacks map[cause.Cause]string
	// slowNodes holds the nodes with a part among the outliers, and whether that fails.
	slowNodes map[string]bool
	// observed indexes Witnessed by node, since a gang can be the whole fleet.
	observed map[*results.Gang]map[string]witness.Observed
}

type seat struct {
	fleet.Identity
	rack    string
	partner bool
}

func seatsOf(racks []fleet.Rack) map[string]seat {
	seats := map[string]seat{}
	for _, rack := range racks {
		for _, node := range rack.Nodes {
			seats[node.Name] = seat{node, rack.Name, slices.Contains(rack.Partners, node.Name)}
		}
	}
	return seats
}

// Decide starts from what was planned, not from what was stored, so that a missing record is never a pass.
func Decide(run *results.Run) *Decision {
	j := newJudge(run)
	if run.Header.Halted != "" {
		j.problem("%s", run.Header.Halted)
	}
	if !run.Header.Parameters.TeardownOnly {
		j.judgeSetup()
		j.judgeSurvey()
		j.judgeChecks()
		j.noteUnread()
		j.judgeCapture()
		j.excuse()
		j.judgeSpeeds()
		j.findCommonFailures()
		j.judgeNodes()
		j.judgeKnown()
		j.noteLifetimes()
		j.judgeCoverage()
		j.judgePasses()
	}
	j.Notices = append(j.Notices, run.Losses...)
	j.judgeTeardown()
	j.judgeEnding()
	j.Verdict = j.verdict()
	return j.Decision
}

// OfStep is the part of a decision that concerns one step. A step's runner has read only its own lane of the run.
func OfStep(run *results.Run, role plan.Role, step plan.Summary) []Finding {
	j := newJudge(run)
	j.judgeStep(role, step)
	j.excuse()
	return j.Findings
}

func newJudge(run *results.Run) *judge {
	j := &judge{
		Decision: &Decision{Findings: []Finding{}, Partial: run.Header.Parameters.Partial(), Changed: map[string]cause.List{}},
		run:      run, outline: run.Header.Outline, switchRacks: map[cause.Cause]string{}, observed: map[*results.Gang]map[string]witness.Observed{},
		leftOut: sets.New[string](), slowNodes: map[string]bool{}, seats: seatsOf(run.Racks()), trays: run.TrayHistory(),
	}
	j.ledger = results.NewLedger(spareVictims(j.blameRails(j.blameSwitches())))
	if run.Ending != nil && run.Ending.Attempts == len(run.Attempts) {
		j.ending = run.Ending
	}
	if run.Survey != nil {
		j.sidelined = sets.New(run.Survey.Sidelined...)
	}
	if run.Capture != nil {
		j.capture = *run.Capture
	}
	j.noteChanges()
	return j
}

func (j *judge) problem(format string, args ...any) {
	j.Problems = append(j.Problems, fmt.Sprintf(format, args...))
}

// testsNodes reports whether the run has a check for its nodes. Without one it claims nothing of them.
func (j *judge) testsNodes() bool {
	return slices.ContainsFunc(j.outline.Checks, func(check plan.Summary) bool {
		return check.Scope != plan.ScopeOnce && j.run.Header.Parameters.Selects(check.Name)
	})
}

// judgeCoverage holds only the nodes that were left out against minCoverage. Any other untested node is red by itself.
func (j *judge) judgeCoverage() {
	survey, target := j.run.Survey, j.outline.Target
	if survey == nil {
		return
	}
	// The sidelined count neither way.
	reached, wanted := fleet.CountTargeted(j.run.Racks())+len(survey.Failed)-len(j.leftOut)-len(j.sidelined), survey.Targeted-len(j.sidelined)
	for _, node := range j.LeftOut {
		if j.Excuses(node.Node) {
			reached++
		}
	}
	if !target.Covers(reached, wanted) {
		j.problem("coverage is %d of %s, below target.minCoverage of %g%%", reached, text.Count(wanted, "node"), target.MinCoverage)
	}
	if !j.testsNodes() {
		return
	}
	j.Coverage = Coverage{Targeted: survey.Targeted, Required: target.MinCoverage}
	for _, node := range j.Nodes {
		if node.Verdict.Tested() && !node.Partner {
			j.Coverage.Tested++
		}
	}
}

// judgePasses finds the ways in which a run with nothing red has still proven too little.
func (j *judge) judgePasses() {
	const onlyOnce = "no check ran on the nodes: only checks of scope once passed"
	passed := func(f Finding) bool { return f.Role == plan.RoleCheck && f.Verdict == results.Passed && !f.Excused }
	switch {
	case j.Has(Finding.Red):
	case !j.Has(passed):
		j.problem("no check passed: every one was skipped or left out")
	case !j.testsNodes() || j.Has(func(f Finding) bool { return passed(f) && len(f.Nodes) > 0 }):
	case j.run.Header.IsFormat1():
		j.Notices = append(j.Notices, onlyOnce)
	default:
		j.problem(onlyOnce)
	}
	if j.outline.FailOnFlaky && j.Has(func(f Finding) bool { return f.Flaky && !f.Excused && f.Role != plan.RoleTeardown }) {
		j.problem("some steps passed only after a retry, and failOnFlaky is set")
	}
}

// judgeEnding keeps the decision in step with Argo, which is red if any step was.
func (j *judge) judgeEnding() {
	if j.ending == nil {
		return
	}
	if j.capture.Memoized {
		j.problem("this run is a memoized resubmit: what an earlier run passed does not count here")
	}
	if j.capture.Interruption != "" {
		j.problem("%s", j.capture.Interruption)
	}
	// Only capture's record says whether a tray was swapped after its pass.
	if j.ending.CapturePhase != results.PhaseSucceeded || j.run.Capture == nil {
		j.problem("log capture failed, so evidence may be missing and workloads may be left")
		j.Problems = append(j.Problems, j.capture.Problems...)
	}
	if j.ending.MainPhase != results.PhaseSucceeded && j.verdict() == results.RunPassed {
		j.problem("every result passed, but a step ended as %s in Argo after storing its result", j.ending.MainPhase)
	}
}

func (j *judge) verdict() results.RunVerdict {
	switch {
	case j.ending == nil:
		return results.RunUnfinished
	case j.Has(func(f Finding) bool { return f.failing() && !f.Excused }), j.FailsOnOutliers(), j.FailsOnKnownBad():
		return results.RunFailed
	case j.Has(Finding.Red) || len(j.Problems) > 0:
		return results.RunError
	}
	return results.RunPassed
}
