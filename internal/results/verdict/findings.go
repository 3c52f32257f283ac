package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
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
		j.Findings = append(j.Findings, unfit(plan.RoleDiscover, node))
	}
}

// judgeCapture adds the nodes that broke where no check saw it.
func (j *judge) judgeCapture() {
	type fault struct {
		node string
		code cause.Code
	}
	known := map[fault]bool{}
	for _, f := range j.Findings {
		for _, c := range f.Causes {
			known[fault{c.Node, c.Code}] = true
		}
	}
	for _, node := range j.capture.Failed {
		if slices.ContainsFunc(node.Causes, func(c cause.Cause) bool { return !known[fault{c.Node, c.Code}] }) {
			j.Findings = append(j.Findings, unfit(plan.RoleCapture, node))
			j.LeftOut = slices.DeleteFunc(j.LeftOut, func(left fleet.Exclusion) bool { return left.Node == node.Node })
		}
	}
}

// unfit is the finding on a node whose Node object is evidence enough.
func unfit(role plan.Role, node fleet.Exclusion) Finding {
	gang := results.Gang{Rack: node.Rack, Nodes: []string{node.Node}, Verdict: results.Failed, Reason: node.Reason}
	if node.Causes != nil {
		gang.Judge(node.Causes...)
	}
	return Finding{Role: role, Step: string(role), Gang: gang}
}

func (j *judge) judgeChecks() {
	for _, check := range j.outline.Checks {
		if j.run.Header.Parameters.Selects(check.Name) {
			j.judgeStep(plan.RoleCheck, check)
		}
	}
}

func (j *judge) judgeStep(role plan.Role, step plan.Summary) {
	switch {
	case step.Skip != "":
		j.Findings = append(j.Findings, Finding{Role: role, Step: step.Name, Gang: outcome(results.Skipped, cause.New(cause.Skipped, "%s", step.Skip))})
	case step.Scope == plan.ScopeOnce || j.run.Survey == nil:
		j.Findings = append(j.Findings, j.finding(role, step.Name, results.NoNode))
	default:
		j.judgeOnNodes(step.Name)
	}
}

func outcome(verdict results.Verdict, why cause.Cause) (gang results.Gang) {
	gang.Settle(verdict, why)
	return gang
}

// judgeOnNodes gathers the nodes that share an outcome into one finding.
func (j *judge) judgeOnNodes(check string) {
	type shared struct {
		gang         *results.Gang
		rack, reason string
		attempt      int
	}
	index := map[shared]int{}
	for _, rack := range j.run.Racks() {
		for _, node := range rack.Nodes {
			finding := j.finding(plan.RoleCheck, check, node.Name)
			key := shared{gang: finding.Ran, reason: finding.Reason}
			if finding.Ran == nil {
				finding.Rack, key.rack = rack.Name, rack.Name
			} else if len(finding.Causes) == 1 && j.switchRacks[finding.Causes[0]] != "" && finding.Alone() {
				// Trays that each ran alone have found one fault.
				key.gang, key.attempt = nil, finding.Attempt
				finding.Metrics, finding.Curve, finding.Facts = nil, nil, nil
			}
			if finding.Verdict == results.LeftOut {
				j.leaveOut(fleet.Exclusion{Node: node.Name, Rack: rack.Name, Reason: check + ": " + finding.Reason, Causes: finding.Causes})
			}
			if _, seen := index[key]; !seen {
				index[key] = len(j.Findings)
				j.Findings = append(j.Findings, finding)
				finding.Witnessed = nil
			}
			merged := &j.Findings[index[key]]
			merged.Witnessed = append(merged.Witnessed, finding.Witnessed...)
			merged.Nodes = append(merged.Nodes, node.Name)
			merged.charge(finding.Gang, node.Name)
			if key.gang == nil && finding.Ran != nil {
				merged.Victims = slices.Clone(merged.Nodes)
			}
			merged.Flaky, merged.Retesting = merged.Flaky || finding.Flaky, merged.Retesting || finding.Retesting
			if len(merged.Answered) == 0 && len(finding.Answered) > 0 {
				merged.Earlier = finding.Earlier
			}
			merged.Earlier, merged.Answered = cmp.Or(merged.Earlier, finding.Earlier), merged.Answered.With(finding.Answered...)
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
	swap := j.trays.lastSwap(node)
	switch change, changed := j.Changed[node]; {
	case !found:
		finding.Gang = outcome(results.NotEvaluated, cause.New(cause.NotReached, "%s", j.whyUnreached()))
		return finding
	case entry.Verdict == results.Passed && (changed && !j.knowsWhen(node) || swap != nil && entry.Attempt.Before(swap)):
		if !changed {
			// Retry does not repeat a step that passed, so from here on only a new run helps.
			change = cause.List{gpusReplaced}
			j.Changed[node] = change
		}
		finding.Settle(results.NotEvaluated, change...)
		finding.Reason += ", so its earlier pass does not count"
		return finding
	case len(entry.Causes.Faults()) > 0 && change.Has(cause.NodeReplaced):
		finding.Gang = outcome(results.NotEvaluated, cause.New(cause.NodeReplaced, "%s after it failed, and the new one is untested", change))
		finding.Earlier, finding.Answered = entry.Reason, entry.Causes
		return finding
	case entry.Verdict == results.Failed && j.trays.answers(node, entry.Causes) && !slices.ContainsFunc(entry.Failures, j.stillHolds(node)):
		finding.Gang = outcome(results.NotEvaluated, cause.New(cause.GPUsReplaced, "the GPU that failed was replaced, and the new one is untested"))
		finding.Earlier, finding.Answered = entry.Reason, entry.Causes
		return finding
	case entry.Attempt.Finished.IsZero() && j.ending == nil && entry.Verdict == results.Error:
		finding.Gang = outcome(results.NotEvaluated, cause.New(cause.NotReached, "its attempt has not finished"))
	default:
		finding.Gang, finding.Ran = *entry.Gang, entry.Gang
		finding.Witnessed = j.observedOn(entry.Gang, node)
	}
	finding.Lane, finding.Started, finding.Finished = entry.Attempt.Lane, entry.Attempt.Started, entry.Attempt.Finished
	if attempt := entry.Attempt; !attempt.Started.IsZero() && attempt.Finished.After(attempt.Started) {
		finding.Seconds = attempt.Finished.Sub(attempt.Started).Round(time.Millisecond).Seconds()
	}
	finding.Nodes, finding.Attempt, finding.Flaky, finding.Retesting = nil, entry.Attempt.Number, entry.Flaky(), entry.Retesting()
	if entry.Setback != nil && entry.Setback.Reason != entry.Reason {
		finding.Earlier = entry.Setback.Reason
	}
	if finding.Flaky {
		// A new GPU that passes at once is not flaky.
		finding.Answered, finding.Flaky = entry.Answered, !j.trays.answers(node, entry.Answered)
	}
	for _, earlier := range entry.Failures {
		if finding.Verdict == results.Failed && len(earlier.Causes) > 0 && !j.trays.answers(node, earlier.Causes) {
			finding.charge(*earlier, node)
		}
	}
	if entry.Verdict == results.Failed && entry.Since != nil {
		finding.Since = entry.Since.Reason
	}
	return finding
}

// stillHolds tests for an earlier failure with a fault of a node's hardware that no swap has taken away.
func (j *judge) stillHolds(node string) func(*results.Gang) bool {
	return func(earlier *results.Gang) bool {
		return earlier.Causes.About(node).Blames(cause.Hardware) && !j.trays.answers(node, earlier.Causes)
	}
}

// charge adds to a failure what another holds against one of its nodes.
func (f *Finding) charge(other results.Gang, node string) {
	f.Causes = f.Causes.With(other.Causes.Faults().About(node)...)
	if slices.Contains(other.Culprits, node) && !slices.Contains(f.Culprits, node) {
		f.Culprits = append(slices.Clip(f.Culprits), node)
	}
	if slices.Contains(other.Suspects, node) && !slices.Contains(f.Suspects, node) {
		f.Suspects = append(slices.Clip(f.Suspects), node)
	}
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
			finding.Judge(cause.New(cause.RunnerLost, "its runner did not finish"))
			finding.Flaky = false
		}
		if finding.Verdict != results.Passed {
			j.problem("teardown step %s did not pass: something may have leaked", step)
		}
		j.Findings = append(j.Findings, finding)
	}
}
