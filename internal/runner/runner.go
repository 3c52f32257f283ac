// Package runner does the steps of a generated workflow, one step a pod.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/version"
)

// messageBytes leaves room for Argo's own "main: Error (exit code N): " within the 256 bytes that read well in its UI.
const messageBytes = 220

// ending is how a step ends: its exit code, and one line for Argo's UI.
type ending struct {
	code    int
	message string
	// outcome is set if the code is ExitPassed.
	outcome plan.Outcome
}

func passed(message string) ending { return green(plan.OutcomePassed, message) }
func final(message string) ending  { return ending{code: plan.ExitFinal, message: message} }
func couldNotTest(err error) ending {
	return ending{code: plan.ExitError, message: "error: " + err.Error()}
}

// green ends a step that has nothing red, though it may have proven less than a pass.
func green(outcome plan.Outcome, message string) ending {
	return ending{plan.ExitPassed, message, outcome}
}

// runner is one pod of a run.
type runner struct {
	task  plan.Task
	run   results.ID
	pod   string
	home  *kube.Cluster
	store *store.Store
	out   io.Writer
	// hostnames is set once a fleet check has read every node of the cluster.
	hostnames map[string]string
	// recordsLag says that the verdict step could not take every ended run into the trays' records, so none may be pruned.
	recordsLag bool
	// These files are where discovery and the verdict step leave their output for Argo.
	lanesFile, badTraysFile, summaryFile string
	// running holds, by UID, the runs that were under way when the verdict step updated the records.
	running map[string]bool
	// tainted holds the nodes that this runner has quarantined, and passedOver those that it need not or may not.
	tainted, passedOver sets.Set[string]
	// finishing outlasts the context of the work, for as long as the pod can count on living.
	finishing context.Context
}

// Main does one step, and returns the pod's exit code.
func Main(role plan.Role) int {
	end := do(role)
	fmt.Println(text.Printable(end.message))
	if end.code == plan.ExitPassed {
		// Without it the step counts as an error in Prometheus, and nowhere else.
		_ = os.WriteFile(plan.OutcomeFile, []byte(end.outcome), 0o644)
	} else {
		// The log has the message too, if it cannot be written here.
		_ = os.WriteFile(corev1.TerminationMessagePathDefault, []byte(text.Line(end.message, messageBytes)), 0o600)
	}
	return end.code
}

func do(role plan.Role) ending {
	r := &runner{
		run: results.ID{Name: os.Getenv(plan.EnvWorkflow), UID: os.Getenv(plan.EnvWorkflowUID)},
		pod: os.Getenv(plan.EnvPod), out: os.Stdout, lanesFile: plan.LanesFile, badTraysFile: plan.BadTraysFile, summaryFile: plan.SummaryFile,
	}
	// A field that this runner does not know could be one that should have failed the check.
	decoder := json.NewDecoder(strings.NewReader(os.Getenv(plan.EnvTask)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&r.task)
	var step func(context.Context) ending
	if err == nil {
		step, err = r.stepFor(role)
	}
	if err != nil {
		return final(fmt.Sprintf("runner %s cannot read this template (%v); use the runner image of the seatrial that generated it", version.Version, err))
	}

	config, err := rest.InClusterConfig()
	if err == nil {
		r.home, err = kube.Connect(config, os.Getenv(plan.EnvNamespace))
	}
	if err != nil {
		return couldNotTest(err)
	}
	r.store = store.New(r.home)
	if role == plan.RoleWarden {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		return step(ctx)
	}
	ctx, stop := r.workingContext()
	defer stop()
	return r.withWarden(ctx, role, step)
}

func (r *runner) stepFor(role plan.Role) (func(context.Context) ending, error) {
	framing := map[plan.Role]func(context.Context) ending{
		plan.RoleStart: r.start, plan.RoleDiscover: r.discover, plan.RoleCapture: r.capture, plan.RoleVerdict: r.verdict,
	}
	working := map[plan.Role]func(context.Context) ending{
		plan.RoleSetup: r.setup, plan.RoleCheck: r.check, plan.RoleTeardown: r.teardown,
	}
	switch {
	case r.task.Version != plan.Version:
		return nil, fmt.Errorf("it has version %d", r.task.Version)
	case role == plan.RoleWarden:
		return r.watch, nil
	case framing[role] != nil && r.task.Outline != nil:
		r.run.Recipe = r.task.Outline.Recipe
		return framing[role], nil
	case working[role] != nil && r.task.Step != nil && r.task.Agent != nil:
		return working[role], nil
	}
	return nil, fmt.Errorf("it has no orders for step %q", role)
}

func (r *runner) say(format string, args ...any) {
	_, _ = fmt.Fprintln(r.out, text.Printable(fmt.Sprintf(format, args...)))
}

// warn is for what is worth knowing and does not change the step's verdict.
func (r *runner) warn(err error) {
	if err != nil {
		r.say("warning: %v", err)
	}
}

var errNoHeader = errors.New("this run has no record of its first step, as after a memoized resubmit or a Retry from Argo's archive, so nothing here could count; submit a new run")

// header reads what the run's first step stored.
func (r *runner) header(ctx context.Context) (*results.Header, error) {
	header, err := r.store.Header(ctx, r.run.UID)
	if err != nil {
		return nil, err
	}
	if header == nil {
		if workflow, err := r.workflow(ctx); err == nil {
			return nil, cmp.Or(workflow.wrongEntrypoint(), errNoHeader)
		}
		return nil, errNoHeader
	}
	r.run = header.ID
	return header, nil
}

// neverOpened holds for the errors by which header says that the run has none.
func neverOpened(err error) bool {
	return errors.Is(err, errNoHeader) || errors.Is(err, errEntrypoint)
}

func endingOf(err error) ending {
	if neverOpened(err) {
		return final(err.Error())
	}
	return couldNotTest(err)
}
