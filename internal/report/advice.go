package report

import (
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// advise ends the report with the commands that can help.
func (j *judge) advise() {
	if j.ending == nil {
		return
	}
	header := &j.run.Header
	leaked := j.has(func(f Finding) bool { return f.Role == plan.RoleTeardown && isRed(f) })
	if leaked || (j.ending.KeptEnvironment && header.OwesTeardown()) {
		j.Commands = append(j.Commands, Command{"tear down", header.TeardownCommand()})
	}
	if header.Parameters.TeardownOnly {
		return
	}
	if !j.Green() && j.retryHelps() {
		j.Commands = append(j.Commands, Command{"repeat what did not pass", "argo retry -n " + j.Namespace + " " + j.Run})
	}
	if j.failsOnOutliers() {
		// An outlier that ran alone would have no peers, and so would pass.
		j.submit("resubmit, since Retry does not rerun an outlier", header.Parameters)
		return
	}
	if !j.Green() {
		j.adviseRerun()
	}
	j.adviseUntested()
}

// submit adds a command for a new run, unless the report has it already.
func (j *judge) submit(purpose string, parameters results.Parameters) {
	line := j.run.Header.SubmitCommand(parameters)
	if !slices.ContainsFunc(j.Commands, func(c Command) bool { return c.Line == line }) {
		j.Commands = append(j.Commands, Command{purpose, line})
	}
}

// retryHelps is false wherever Argo's Retry would rerun nothing, or nothing that could turn the run green.
func (j *judge) retryHelps() bool {
	header := j.run.Header
	survey := j.run.Survey
	settledAtDiscovery := survey != nil && (len(survey.Failed)+len(survey.Problems) > 0 ||
		!j.outline.Target.Covers(survey.Targeted-len(survey.LeftOut), survey.Targeted))
	return j.ending.MainPhase != results.PhaseSucceeded && !header.Environment.Gone() && header.Halted == "" &&
		len(j.changed) == 0 && !j.capture.Memoized && j.capture.Interruption == "" && !settledAtDiscovery &&
		!j.failsOnOutliers() && len(j.Overdue) == 0
}
