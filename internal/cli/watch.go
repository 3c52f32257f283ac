package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/urfave/cli/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/cli/launch"
	"github.com/seatrial/seatrial/internal/cli/progress"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

func watchCommand() *cli.Command {
	return &cli.Command{
		Name:      "watch",
		Usage:     "Show the progress of a run until it ends, and print the report",
		ArgsUsage: "RUN|@latest",
		Description: `RUN is a Workflow's name, however it was submitted. Progress goes to standard error: bars on a terminal, and otherwise a line for each change.
Exits 0 if the run passed, 1 if it failed, and 3 if it could not test or you detached. Ctrl-C detaches, and the run goes on.

   seatrial watch -n seatrial @latest

"At most" is a bound on the time left, from the run's deadline. "About" is an estimate, which appears once every remaining step has been timed, in this run or an earlier one.
Under the bars is the last log line of the step that has run longest. It waits up to 15 minutes for an API server that does not answer.`,
		Flags:  append(storeFlags(), latestOfFlag(), formatFlag(export.Formats()...)),
		Action: watchRun,
	}
}

func watchRun(c *cli.Context) error {
	if name := c.Args().First(); c.NArg() != 1 || (name != latestRun && !isName(name)) {
		return usageErrorf(c, "watch needs one run: a Workflow's name, or %s", latestRun)
	}
	cluster, err := connect(c, c.String("namespace"))
	if err != nil {
		return err
	}
	defer detachOnSignal(c)()
	return couldNotTest(watchIn(c, cluster, c.Args().First()))
}

func watchIn(c *cli.Context, cluster *kube.Cluster, name string) (err error) {
	var workflow metav1.Object
	if name == latestRun {
		workflow, err = latestWorkflow(c, cluster)
	} else {
		workflow, err = launch.Named(c.Context, cluster, name)
	}
	if err != nil {
		return err
	}
	if workflow == nil { // its results outlive it
		_, run, err := findRunIn(c, cluster, name)
		if err != nil {
			return err
		}
		return presentRun(c, store.New(cluster), run)
	}
	fmt.Fprintf(c.App.ErrWriter, "Following %s/%s; Ctrl-C detaches, and the run goes on\n", cluster.Namespace, workflow.GetName())
	last, err := follow(c, cluster, workflow, nil)
	return conclude(c, cluster, workflow, last, err)
}

// latestWorkflow is nil if the latest run's has been deleted, since an earlier one must not pass for it.
func latestWorkflow(c *cli.Context, cluster *kube.Cluster) (metav1.Object, error) {
	newest, err := launch.Newest(c.Context, cluster, c.String("recipe"))
	if newest == nil || err != nil {
		return nil, err
	}
	stored, err := headersNamed(c, store.New(cluster), latestRun)
	if len(stored) == 0 || err != nil {
		return newest, err
	}
	if last := stored[len(stored)-1]; last.Started.After(newest.GetCreationTimestamp().Time) {
		if kept, err := launch.Named(c.Context, cluster, last.Name); kept == nil {
			return nil, err
		}
	}
	return newest, nil
}

// detachOnSignal ends the command's context at the first Ctrl-C, and lets a second one end the program.
func detachOnSignal(c *cli.Context) (stop func()) {
	c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(c.Context, stop)
	return stop
}

func follow(c *cli.Context, cluster *kube.Cluster, workflow metav1.Object, template *wfv1.WorkflowTemplate) (*progress.Workflow, error) {
	display := progress.NewDisplay(c.App.ErrWriter)
	defer display.Close()
	return progress.Follow(c.Context, cluster, workflow, template, display)
}

// conclude takes what follow returned. It returns nil only for a green report.
func conclude(c *cli.Context, cluster *kube.Cluster, workflow metav1.Object, last *progress.Workflow, followErr error) error {
	name, deleted := workflow.GetName(), errors.Is(followErr, progress.ErrDeleted)
	switch {
	case errors.Is(followErr, context.Canceled):
		return fmt.Errorf("detached from %s, which goes on%s", name, wayBack(c, workflow))
	case errors.Is(followErr, progress.ErrForeign):
		return fmt.Errorf("cannot follow %s: %w", name, followErr)
	case followErr != nil && !deleted:
		return fmt.Errorf("gave up following %s: %w%s", name, followErr, wayBack(c, workflow))
	}
	account := progress.ErrDeleted.Error()
	if !deleted {
		account = last.Account()
	}

	from := store.New(cluster)
	header, err := from.Header(c.Context, string(workflow.GetUID()))
	if err == nil && header == nil {
		return fmt.Errorf("%s left no report: %s\n  `seatrial doctor RECIPE` says what the cluster lacks", name, account)
	}
	var run *results.Run
	if err == nil {
		run, err = from.LoadRun(c.Context, header)
	}
	if err != nil {
		return fmt.Errorf("%s has ended, but its report cannot be read: %w\n  Try again: %s", name, err, watchLine(c, workflow))
	}
	exit := presentRun(c, from, run)
	switch {
	case run.Ending == nil:
		return fmt.Errorf("%s will get no verdict: %s", name, account)
	case exit == nil && !deleted && last.Status.Phase != wfv1.WorkflowSucceeded:
		return fmt.Errorf("the report of %s is green, but %s", name, account)
	}
	return exit
}

func presentRun(c *cli.Context, from *store.Store, run *results.Run) error {
	saved, err := bundleOf(c, from, run)
	if err != nil {
		return err
	}
	return present(c, saved)
}

// wayBack says how to follow a run again, and how to stop it.
func wayBack(c *cli.Context, workflow metav1.Object) string {
	header := results.Header{Namespace: workflow.GetNamespace()}
	header.Outline.InstanceID = launch.InstanceOf(workflow)
	stop := header.ArgoCommand("stop") + sameCluster(c) + " " + workflow.GetName()
	return fmt.Sprintf("\n  Come back: %s\n  Stop it:   %s", watchLine(c, workflow), stop)
}

func watchLine(c *cli.Context, workflow metav1.Object) string {
	return fmt.Sprintf("seatrial watch -n %s%s %s", workflow.GetNamespace(), sameCluster(c), workflow.GetName())
}

// sameCluster repeats the flags that chose the cluster. Argo's CLI has the same ones.
func sameCluster(c *cli.Context) (flags string) {
	for _, name := range []string{"kubeconfig", "context"} {
		if value := c.String(name); value != "" {
			flags += " --" + name + " " + shellWord(value)
		}
	}
	return flags
}
