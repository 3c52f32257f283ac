package report

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// advisor holds the report of a finished run while its commands are worked out.
type advisor struct {
	*Report
	outline plan.Outline
}

func (r *Report) advisor() *advisor { return &advisor{r, r.run.Header.Outline} }

// advise ends the report with the commands that can help.
func (a *advisor) advise() {
	header := &a.run.Header
	leaked := a.Has(func(f verdict.Finding) bool { return f.Role == plan.RoleTeardown && f.Red() })
	if leaked || (a.run.Ending.KeptEnvironment && header.OwesTeardown()) {
		a.Commands = append(a.Commands, Command{"tear down", header.TeardownCommand()})
	}
	// The same parameters would be refused again, and others might test more than was asked for.
	if header.Parameters.TeardownOnly || header.Refused || header.Misnamed {
		return
	}
	if !a.Green() && a.retryHelps() {
		a.Commands = append(a.Commands, Command{"repeat what did not pass", header.ArgoCommand("retry") + " " + a.Run})
	}
	if a.FailsOnOutliers() {
		// An outlier that ran alone would have no peers, and so would pass.
		a.submit("resubmit, since Retry does not rerun an outlier", header.Parameters)
		return
	}
	// A tray that is still bad has its own command.
	if !a.Green() && (!a.FailsOnKnownBad() || a.Has(verdict.Finding.Red)) {
		a.adviseRerun()
	}
	a.adviseUntested()
}

// submit adds a command for a new run, unless the report has it already.
func (a *advisor) submit(purpose string, parameters results.Parameters) {
	line := a.run.Header.SubmitCommand(parameters)
	if !slices.ContainsFunc(a.Commands, func(c Command) bool { return c.Line == line }) {
		a.Commands = append(a.Commands, Command{purpose, line})
	}
}

// retryHelps is false wherever Argo's Retry would rerun nothing, or nothing that could turn the run green.
func (a *advisor) retryHelps() bool {
	header := a.run.Header
	survey, capture := a.run.Survey, cmp.Or(a.run.Capture, &results.Capture{})
	settledAtDiscovery := survey != nil && (len(survey.Failed)+len(survey.Problems) > 0 ||
		!a.outline.Target.Covers(survey.Targeted-len(survey.LeftOut), survey.Targeted))
	return a.run.Ending.MainPhase != results.PhaseSucceeded && !header.Environment.Gone() && header.Halted == "" &&
		len(a.Changed) == 0 && !capture.Memoized && capture.Interruption == "" && !settledAtDiscovery &&
		!a.FailsOnOutliers() && len(a.Overdue) == 0 && !a.Has(a.askedForTooFew)
}
