package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/words"
)

// judge holds a report while it is being made.
type judge struct {
	*Report
	run     *results.Run
	outline plan.Outline
	ledger  *results.Ledger
	capture results.Capture
	// ending is nil while the run, or a Retry of it, is under way.
	ending *results.Ending
	// changed says, by node, why it is no longer the one that was tested.
	changed map[string]string
	// leftOut holds the targeted nodes that a check left out after discovery had taken them.
	leftOut sets.Set[string]
	// seats says where each node of the lanes stands.
	seats map[string]seat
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

// Judge starts from what was planned, not from what was stored, so that a missing record is never a pass.
func Judge(run *results.Run) *Report {
	j := newJudge(run)
	if run.Header.Halted != "" {
		j.problem("%s", run.Header.Halted)
	}
	if !run.Header.Parameters.TeardownOnly {
		j.judgeSetup()
		j.judgeSurvey()
		j.judgeChecks()
		j.judgeCoverage()
		j.judgePasses()
		j.judgeSpeeds()
		j.judgeNodes()
	}
	j.judgeTeardown()
	j.judgeEnding()
	j.Verdict = j.verdict()
	j.advise()
	return j.Report
}

func newJudge(run *results.Run) *judge {
	header := run.Header
	j := &judge{
		Report: &Report{
			Format: Format, Run: header.Name, UID: header.UID, Findings: []Finding{}, Recipe: header.Recipe, Namespace: header.Namespace,
			Started: header.Started, Partial: header.Parameters.Partial(),
		},
		run: run, outline: header.Outline, ledger: results.NewLedger(run.Attempts),
		changed: map[string]string{}, leftOut: sets.New[string](), seats: seatsOf(run.Racks()),
	}
	if run.Ending != nil && run.Ending.Attempts == len(run.Attempts) {
		j.ending, j.Finished = run.Ending, run.Ending.Finished
	}
	if run.Capture != nil {
		j.capture = *run.Capture
	}
	for _, node := range j.capture.Changed {
		j.changed[node.Node] = node.Reason
	}
	j.noteSwappedGPUs()
	return j
}

func (j *judge) problem(format string, args ...any) {
	j.Problems = append(j.Problems, fmt.Sprintf(format, args...))
}

func (j *judge) judgeCoverage() {
	survey, target := j.run.Survey, j.outline.Target
	if survey == nil {
		return
	}
	tested := fleet.CountTargeted(j.run.Racks()) + len(survey.Failed) - len(j.leftOut)
	j.Coverage = Coverage{Targeted: survey.Targeted, Tested: tested, Required: target.MinCoverage}
	if !target.Covers(tested, survey.Targeted) {
		j.problem("coverage is %d of %s, below target.minCoverage of %g%%", tested, words.Count(survey.Targeted, "node"), target.MinCoverage)
	}
}

// judgePasses finds the ways in which a run with nothing red has still proven too little.
func (j *judge) judgePasses() {
	passed := func(f Finding) bool { return f.Role == plan.RoleCheck && f.Verdict == results.Passed }
	switch {
	case j.has(isRed):
	case !j.has(passed):
		j.problem("no check passed: every one was skipped or left out")
	case j.Coverage.Tested > 0 && !j.has(func(f Finding) bool { return passed(f) && len(f.Nodes) > 0 }):
		j.Notices = append(j.Notices, "no check ran on the nodes: only checks of scope once passed")
	}
	if j.outline.FailOnFlaky && j.has(func(f Finding) bool { return f.Flaky && f.Role != plan.RoleTeardown }) {
		j.problem("some steps passed only after a retry, and failOnFlaky is set")
	}
}

// judgeEnding keeps the report in step with Argo, which is red if any step was.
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
	if j.ending.MainPhase != results.PhaseSucceeded && len(j.Problems) == 0 && !j.has(isRed) && !j.failsOnOutliers() {
		j.problem("every result passed, but a step ended as %s in Argo after storing its result", j.ending.MainPhase)
	}
}

func (j *judge) verdict() results.Verdict {
	switch {
	case j.ending == nil:
		return Unfinished
	case j.has(func(f Finding) bool { return f.Verdict == results.Failed }), j.failsOnOutliers():
		return results.Failed
	case j.has(isRed) || len(j.Problems) > 0:
		return results.Error
	}
	return results.Passed
}
