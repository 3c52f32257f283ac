package progress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	tick        = time.Second
	callTimeout = 15 * time.Second
	// A Workflow can be 1 MiB, so it is read less often as it grows.
	shortestPoll   = 2 * time.Second
	bytesPerSecond = 64 << 10

	// How long each kind of trouble may last. An API server that has just started refuses everyone, and may not know Argo's resources yet.
	outagePatience     = 15 * time.Minute
	refusalPatience    = time.Minute
	absencePatience    = 5 * time.Second
	controllerPatience = 2 * time.Minute
	imagePatience      = 30 * time.Second
	overduePatience    = 10 * time.Minute
)

// The ways in which Follow gives up on a run that has not ended.
var (
	ErrDeleted       = errors.New("its Workflow was deleted")
	ErrNoController  = fmt.Errorf("no Argo controller has taken it up in %s", plan.SecondsOf(controllerPatience))
	ErrNoImage       = errors.New("the cluster cannot pull the runner image")
	ErrOverdue       = errors.New("it has not ended, though its deadline is long past; see whether Argo's controller is running")
	ErrForeign       = errors.New("it is not a run of a Seatrial recipe")
	ErrOtherTemplate = errors.New("it began from another version of the template than this recipe's")
)

// follower holds what Follow has seen.
type follower struct {
	Snapshot
	cluster *kube.Cluster
	target  metav1.Object
	// template is what the run must have started from. It is nil once that is settled.
	template *wfv1.WorkflowTemplate
	records  *records

	nextPoll, nextRead time.Time
	timed              bool
	// unread is why the Workflow could not be read, and damage why the records could not.
	unread, damage error
	// trouble is how long the present trouble may last, and since when it has.
	trouble struct {
		patience time.Duration
		since    time.Time
	}
}

// Follow shows a Workflow's progress until it ends, and returns it as last seen, which may be nil beside an error.
// If a template is given, the run must be of it.
func Follow(ctx context.Context, cluster *kube.Cluster, target metav1.Object, template *wfv1.WorkflowTemplate, display Display) (*Workflow, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f := &follower{cluster: cluster, target: target, template: template, records: watchRecords(ctx, cluster, string(target.GetUID()))}
	var log tail
	for first := true; ; first = false {
		f.readRecords(ctx)
		if !time.Now().Before(f.nextPoll) {
			if err := f.poll(ctx); err != nil {
				return f.Workflow, err
			}
		}
		// The records take a moment to arrive.
		if f.Workflow != nil && !first {
			p := f.progress()
			p.Glimpse = log.of(ctx, cluster, p)
			display.Show(p)
		}
		if f.Workflow != nil && f.Workflow.Status.Phase.Completed() {
			return f.Workflow, nil
		}
		if !kube.Pause(ctx, tick) {
			return f.Workflow, ctx.Err()
		}
	}
}

func (f *follower) progress() Progress {
	p := Of(f.Snapshot, time.Now())
	if f.unread != nil && !apierrors.IsNotFound(f.unread) {
		note := Note{Key: "unread since " + f.trouble.since.String(), Text: "cannot read the Workflow, so this may be out of date; trying again: " + f.unread.Error()}
		p.Waits = slices.Insert(p.Waits, 0, note)
	}
	unreadable := f.damage
	if refusal := f.records.refusal.Load(); refusal != nil {
		unreadable = *refusal
	}
	if unreadable != nil {
		p.Waits = append(p.Waits, Note{Key: "records", Text: "cannot follow the run's results: " + unreadable.Error()})
	}
	return p
}

// readRecords rests for some times as long as it has worked, so that a large fleet does not keep a core busy.
func (f *follower) readRecords(ctx context.Context) {
	began := time.Now()
	if began.Before(f.nextRead) {
		return
	}
	run, err := f.records.readIfChanged()
	if run == nil && err == nil {
		return
	}
	if f.damage = err; err != nil {
		return
	}
	f.Run, f.Findings = run, FindingsOf(run)
	f.nextRead = time.Now().Add(5 * time.Since(began))
	if f.Workflow != nil && f.judged() {
		f.nextPoll = began
	}
	if !f.timed && (run.Survey != nil || len(run.Attempts) > 0) {
		// Before discovery there is no lane to read.
		f.Earlier, f.timed = earlierAttempts(ctx, store.New(f.cluster), run), run.Survey != nil || !testsRacks(run.Header.Outline)
	}
}

func testsRacks(outline plan.Outline) bool {
	return slices.ContainsFunc(outline.Checks, func(check plan.Summary) bool { return check.Scope.InRack() })
}

// poll reads the Workflow, and returns an error if there is no use in following it further.
func (f *follower) poll(ctx context.Context) error {
	workflow, err := f.get(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f.unread, f.nextPoll = err, time.Now().Add(shortestPoll)
	switch {
	case apierrors.IsNotFound(err):
		return f.endure(absencePatience, ErrDeleted)
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return f.endure(refusalPatience, err)
	case err != nil:
		return f.endure(outagePatience, fmt.Errorf("no answer from the API server for %s: %w", plan.SecondsOf(outagePatience), err))
	case workflow.UID != f.target.GetUID():
		return ErrDeleted
	}
	if f.Workflow = workflow; !f.judged() {
		f.nextPoll = f.nextPoll.Add(time.Duration(workflow.bytes) * time.Second / bytesPerSecond)
	}
	if len(workflow.spec().Templates) > 0 {
		if len(workflow.pods) == 0 {
			return ErrForeign
		}
		if f.template != nil && !workflow.runs(f.template) {
			return ErrOtherTemplate
		}
		f.template = nil
	}
	if workflow.Status.Phase == wfv1.WorkflowUnknown {
		return f.endure(controllerPatience, ErrNoController)
	}
	if image, why := workflow.unpulled(); image != "" && f.Run == nil {
		return f.endure(imagePatience, fmt.Errorf("%w %s: %s", ErrNoImage, image, text.Line(why, longestNote)))
	}
	if left, limited := workflow.timeLeft(time.Now()); limited && left+workflow.exitTime() < 0 && !workflow.Status.Phase.Completed() {
		return f.endure(overduePatience, ErrOverdue)
	}
	return f.endure(0, nil)
}

func (f *follower) get(ctx context.Context) (*Workflow, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	object, err := f.cluster.Dynamic.Resource(kube.Workflows).Namespace(f.cluster.Namespace).Get(ctx, f.target.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return ReadWorkflow(data)
}

// endure returns the error once its trouble has lasted so long without a break. Trouble with another patience is a break.
func (f *follower) endure(patience time.Duration, err error) error {
	if patience != f.trouble.patience {
		f.trouble.patience, f.trouble.since = patience, time.Now()
	}
	if time.Since(f.trouble.since) < patience {
		return nil
	}
	return err
}
