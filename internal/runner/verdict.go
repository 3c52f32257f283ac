package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results"
)

// verdict is the run's last step, and the only one of the exit handler that can fail it.
func (r *runner) verdict(ctx context.Context) ending {
	// The run and the records of 10,000 trays fill half of the pod's memory, which has no room for as much garbage.
	defer debug.SetGCPercent(debug.SetGCPercent(40))
	run, judged, err := r.conclude(ctx)
	// A red verdict is stored first, so that it cannot be lost. A green one is stored last,
	// so that a step which dies on the way, and turns Argo red, leaves no green report.
	if err == nil && !judged.Green() {
		err = r.storeEnding(run, judged)
	}
	if err == nil {
		r.deliver(ctx, run, judged)
	}
	if judged != nil {
		r.publish(ctx, &run.Header, judged)
	}
	if err == nil {
		r.warn(r.tidy(ctx, &run.Header))
		r.warn(r.labelNodes(ctx, &run.Header, judged))
	}
	if err == nil && judged.Green() {
		err = r.storeEnding(run, judged)
	}
	if err == nil {
		r.showVerdict(run, judged)
	}

	switch {
	case err != nil:
		r.warn(r.announce(r.finishing, webhook.Unjudged(r.run, r.home.Namespace, err)))
		return couldNotTest(err)
	case judged.Verdict == results.RunFailed:
		return ending{code: plan.ExitFailed, message: judged.Headline()}
	case !judged.Green():
		return ending{code: plan.ExitError, message: judged.Headline()}
	case run.Header.Parameters.TeardownOnly:
		return green(plan.OutcomeTeardownOnly, judged.Headline())
	case judged.Partial:
		return green(plan.OutcomePartial, judged.Headline())
	}
	return passed(judged.Headline())
}

// storeEnding must work: a verdict that is not stored would leave the report and Argo's phase at odds.
func (r *runner) storeEnding(run *results.Run, judged *report.Report) error {
	if err := r.store.PutEnding(r.finishing, r.run, run.Ending); err != nil {
		return err
	}
	r.warn(r.store.PutDigest(r.finishing, judged.Digest()))
	return nil
}

// conclude judges the run.
func (r *runner) conclude(ctx context.Context) (*results.Run, *report.Report, error) {
	header, err := r.headerOrNew(ctx)
	if err != nil {
		return nil, nil, err
	}
	run, err := r.store.LoadRun(ctx, header)
	if err != nil {
		return nil, nil, err
	}
	run.Ending = &results.Ending{
		Finished: time.Now().UTC(), Attempts: len(run.Attempts), KeptEnvironment: keepsEnvironment(),
		MainPhase: os.Getenv(plan.EnvWorkflowStatus), CapturePhase: os.Getenv(plan.EnvCaptureStatus),
		TeardownPhases: strings.Fields(os.Getenv(plan.EnvTeardownStatus)),
	}
	tornDown := header.Environment.TeardownBegan && !run.Ending.KeptEnvironment &&
		!slices.ContainsFunc(run.Ending.TeardownPhases, func(phase string) bool { return phase != results.PhaseSucceeded })
	run.Header.Environment.TornDown = header.Environment.TornDown || tornDown
	run.Header.FinishBy = time.Time{}

	if run.Survey != nil {
		run.Ending.Comparison = r.compare(ctx, run)
		r.settleQuarantine(ctx, run, r.remember(ctx, run))
	}
	return run, report.Of(run), r.store.PutHeader(r.finishing, &run.Header)
}

// publish prints the report, and leaves Argo what it takes of it.
func (r *runner) publish(ctx context.Context, header *results.Header, judged *report.Report) {
	whole := judged.Text()
	r.say("%s", whole)
	_ = os.WriteFile(r.summaryFile, []byte(summaryOf(whole)), 0o644) // the log has it too
	// Without the file, Prometheus keeps the last count. A 0 from records that lag would end the alert.
	if count, known := judged.CountBadTrays(); known && (count > 0 || !r.recordsLag) {
		_ = os.WriteFile(r.badTraysFile, []byte(strconv.Itoa(count)), 0o644)
	}
	if header.Outline.Results.Artifacts {
		r.warn(r.writeReports(ctx, header, judged))
	}
}

// writeReports leaves the report for Argo to upload, without its logs or earlier runs if those cannot be read.
func (r *runner) writeReports(ctx context.Context, header *results.Header, judged *report.Report) error {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	document := export.Document{Report: judged, Excerpts: report.NewExcerpts(judged)}
	logsErr := r.store.EachLog(ctx, header.UID, document.Excerpts.Offer)
	var pastErr error
	document.Past, pastErr = report.Before(ctx, r.store, header)
	problems := []error{logsErr, pastErr, os.MkdirAll(plan.ArtifactDir, 0o755)}
	for name, format := range map[string]string{"report.txt": export.Text, "report.json": export.JSON, filepath.Base(plan.ReportFile): export.HTML} {
		file, err := os.Create(filepath.Join(plan.ArtifactDir, name))
		if err == nil {
			err = errors.Join(export.Write(file, format, document), file.Close())
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}
