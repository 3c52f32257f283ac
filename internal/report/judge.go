package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	ending  *results.Ending
	changed map[string]string
	leftOut map[string]bool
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
	header := run.Header
	j := &judge{
		Report: &Report{
			Format: Format, Run: header.Name, UID: header.UID, Findings: []Finding{}, Recipe: header.Recipe, Namespace: header.Namespace,
			Started: header.Started, Partial: header.Parameters.Partial(),
		},
		run: run, outline: header.Outline, ledger: results.NewLedger(run.Attempts),
		changed: map[string]string{}, leftOut: map[string]bool{}, seats: seatsOf(run.Racks()),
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
	if header.Halted != "" {
		j.problem("%s", header.Halted)
	}
	if !header.Parameters.TeardownOnly {
		j.judgeSetup()
		j.judgeSurvey()
		j.judgeChecks()
		j.judgeCoverage()
		j.judgeSpeeds()
		j.judgeNodes()
	}
	j.judgeTeardown()
	j.judgeEnding()
	j.Verdict = j.verdict()
	j.advise()
	return j.Report
}

func (j *judge) problem(format string, args ...any) {
	j.Problems = append(j.Problems, fmt.Sprintf(format, args...))
}

func (j *judge) judgeSetup() {
	for _, step := range j.outline.Setup {
		j.Findings = append(j.Findings, j.finding(plan.RoleSetup, step, results.NoNode))
	}
}

func (j *judge) judgeSurvey() {
	survey := j.run.Survey
	if survey == nil {
		return
	}
	j.Problems = append(j.Problems, survey.Problems...)
	j.Notices = append(j.Notices, survey.Notices...)
	j.Notices = append(j.Notices, survey.NICNotices(j.outline.Checks)...)
	j.LeftOut = slices.Clone(survey.LeftOut)
	for _, node := range survey.Failed {
		j.Findings = append(j.Findings, Finding{Role: plan.RoleDiscover, Step: string(plan.RoleDiscover), Gang: results.Gang{
			Rack: node.Rack, Nodes: []string{node.Node}, Verdict: results.Failed, Reason: node.Reason,
		}})
	}
}

func (j *judge) judgeChecks() {
	racks := j.run.Racks()
	for _, check := range j.outline.Checks {
		switch {
		case !j.run.Header.Parameters.Selects(check.Name):
		case check.Skip != "":
			j.Findings = append(j.Findings, Finding{Role: plan.RoleCheck, Step: check.Name, Gang: results.Gang{Verdict: results.Skipped, Reason: check.Skip}})
		case check.Scope == plan.ScopeOnce || j.run.Survey == nil:
			j.Findings = append(j.Findings, j.finding(plan.RoleCheck, check.Name, results.NoNode))
		default:
			j.judgeOnNodes(check.Name, racks)
		}
	}
}

// judgeOnNodes gathers the nodes that share an outcome into one finding.
func (j *judge) judgeOnNodes(check string, racks []fleet.Rack) {
	type outcome struct {
		gang         *results.Gang
		rack, reason string
	}
	index := map[outcome]int{}
	for _, rack := range racks {
		for _, node := range rack.Nodes {
			finding := j.finding(plan.RoleCheck, check, node.Name)
			key := outcome{reason: finding.Reason}
			if entry, found := j.ledger.Find(check, node.Name); found && entry.Verdict == finding.Verdict {
				key.gang = entry.Gang
			} else {
				finding.Rack, key.rack = rack.Name, rack.Name
			}
			if finding.Verdict == results.LeftOut {
				j.leaveOut(fleet.Exclusion{Node: node.Name, Rack: rack.Name, Reason: check + ": " + finding.Reason})
			}
			at, seen := index[key]
			if !seen {
				at, index[key] = len(j.Findings), len(j.Findings)
				j.Findings = append(j.Findings, finding)
			}
			merged := &j.Findings[at]
			merged.Nodes = append(merged.Nodes, node.Name)
			merged.Flaky, merged.Earlier = merged.Flaky || finding.Flaky, cmp.Or(merged.Earlier, finding.Earlier)
		}
	}
}

func (j *judge) leaveOut(node fleet.Exclusion) {
	if !j.leftOut[node.Node] && !j.seats[node.Node].partner {
		j.leftOut[node.Node] = true
		j.LeftOut = append(j.LeftOut, node)
	}
}

// finding is the outcome of a step on one node, with Nodes left empty.
func (j *judge) finding(role plan.Role, step, node string) Finding {
	finding := Finding{Role: role, Step: step}
	entry, found := j.ledger.Find(step, node)
	switch {
	case !found:
		finding.Gang = results.Gang{Verdict: results.NotEvaluated, Reason: j.whyUnreached()}
		return finding
	case entry.Verdict == results.Passed && j.changed[node] != "":
		finding.Gang = results.Gang{Verdict: results.NotEvaluated, Reason: j.changed[node] + ", so its earlier pass does not count"}
		return finding
	case entry.Attempt.Finished.IsZero() && j.ending == nil && entry.Verdict == results.Error:
		finding.Gang = results.Gang{Verdict: results.NotEvaluated, Reason: "its attempt has not finished"}
	default:
		finding.Gang, finding.ran = *entry.Gang, entry.Gang
	}
	finding.Lane = entry.Attempt.Lane
	if attempt := entry.Attempt; !attempt.Started.IsZero() && attempt.Finished.After(attempt.Started) {
		finding.Seconds = attempt.Finished.Sub(attempt.Started).Round(time.Millisecond).Seconds()
	}
	finding.Nodes, finding.Attempt, finding.Flaky = nil, entry.Attempt.Number, entry.Flaky()
	if entry.Setback != nil && entry.Setback.Reason != entry.Reason {
		finding.Earlier = entry.Setback.Reason
	}
	return finding
}

func (j *judge) whyUnreached() string {
	switch {
	case j.ending == nil:
		return "not reached yet"
	case j.capture.Interruption != "":
		return "not reached: " + j.capture.Interruption
	}
	return "not reached"
}

func (j *judge) judgeCoverage() {
	if survey := j.run.Survey; survey != nil {
		target, tested := j.outline.Target, fleet.CountTargeted(j.run.Racks())+len(survey.Failed)-len(j.leftOut)
		j.Coverage = Coverage{Targeted: survey.Targeted, Tested: tested, Required: target.MinCoverage}
		if !target.Covers(tested, survey.Targeted) {
			j.problem("coverage is %d of %s, below target.minCoverage of %g%%", tested, words.Count(survey.Targeted, "node"), target.MinCoverage)
		}
	}
	if !j.has(isRed) && !j.has(func(f Finding) bool { return f.Role == plan.RoleCheck && f.Verdict == results.Passed }) {
		j.problem("no check passed: every one was skipped or left out")
	}
	if j.outline.FailOnFlaky && j.has(func(f Finding) bool { return f.Flaky && f.Role != plan.RoleTeardown }) {
		j.problem("some steps passed only after a retry, and failOnFlaky is set")
	}
}

func (j *judge) judgeTeardown() {
	header := j.run.Header
	if j.ending == nil || !header.OwesTeardown() {
		return
	}
	if j.ending.KeptEnvironment {
		j.Notices = append(j.Notices, "keep-environment is set, so teardown did not run and the environment is still standing")
		return
	}
	for i, step := range j.outline.Teardown {
		finding := j.finding(plan.RoleTeardown, step, results.NoNode)
		entry, _ := j.ledger.Find(step, results.NoNode)
		ended := i < len(j.ending.TeardownPhases) && j.ending.TeardownPhases[i] == results.PhaseSucceeded
		if finding.Verdict == results.Passed && (!ended || entry.Attempt.Generation != header.Environment.Generation) {
			finding.Verdict, finding.Reason, finding.Flaky = results.Error, "its runner did not finish", false
		}
		if finding.Verdict != results.Passed {
			j.problem("teardown step %s did not pass: something may have leaked", step)
		}
		j.Findings = append(j.Findings, finding)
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
	if j.ending.CapturePhase != results.PhaseSucceeded {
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

func (r *Report) has(wanted func(Finding) bool) bool { return slices.ContainsFunc(r.Findings, wanted) }

func isRed(f Finding) bool { return f.Verdict.Red() }
