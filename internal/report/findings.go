package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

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
			if _, seen := index[key]; !seen {
				index[key] = len(j.Findings)
				j.Findings = append(j.Findings, finding)
			}
			merged := &j.Findings[index[key]]
			merged.Nodes = append(merged.Nodes, node.Name)
			merged.Flaky = merged.Flaky || finding.Flaky
			merged.Earlier = cmp.Or(merged.Earlier, finding.Earlier)
		}
	}
}

func (j *judge) leaveOut(node fleet.Exclusion) {
	if !j.leftOut.Has(node.Node) && !j.seats[node.Node].partner {
		j.leftOut.Insert(node.Node)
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
