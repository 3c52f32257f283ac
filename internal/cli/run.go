package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/cli/launch"
	"github.com/seatrial/seatrial/internal/cli/progress"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const runName = "run"

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      runName,
		Usage:     "Run a recipe on the cluster, show its progress, and print the report",
		ArgsUsage: "RECIPE",
		Description: `Applies the recipe's WorkflowTemplate, submits it as "argo submit --from" does, and goes on as "seatrial watch".
Exits 0 if the run passed, 1 if it failed, and 3 if it could not test or you detached with Ctrl-C.

   seatrial run acceptance.yaml
   seatrial run repair.yaml -p nodes=tray-07
   seatrial run acceptance.yaml -p checks=nccl-all-reduce --format junit > report.xml

It does not install a recipe's schedule. It never changes a template that a CronWorkflow runs, or that Helm or a GitOps tool manages: that template must match the recipe.
If no controller takes the run up in 2 minutes, or the runner image cannot be pulled for 30 seconds, it deletes the Workflow and says what to do.`,
		Flags: append(compileFlags(),
			&cli.StringSliceFlag{Name: "parameter", Aliases: []string{"p"}, Usage: "set a parameter of the run, as `NAME=VALUE`: checks, nodes, racks, include-cordoned or keep-environment"},
			&cli.StringFlag{Name: "recipe", Usage: "run the recipe of this `NAME`, if the file holds several"},
			formatFlag(export.Formats()...),
		),
		Action: runRecipe,
	}
}

func runRecipe(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "run needs one recipe file, or - for standard input")
	}
	compiled, _, err := compileRecipes(c)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && missing.Path == c.String("nodes") {
		return usageErrorf(c, "%w; --nodes takes a saved node list, and -p nodes=NAME tests one node", err)
	} else if err != nil {
		return err
	}
	recipe, err := chooseRecipe(c, compiled.Recipes)
	if err != nil {
		return err
	}
	order, err := readOrder(c, recipe)
	if err != nil {
		return err
	}
	cluster, err := connect(c, recipe.Metadata.Namespace)
	if err != nil {
		return err
	}
	defer detachOnSignal(c)()
	return couldNotTest(order.carryOut(c, cluster))
}

func chooseRecipe(c *cli.Context, recipes []*compile.Result) (*compile.Result, error) {
	var names []string
	for _, recipe := range recipes {
		names = append(names, recipe.Metadata.Name)
	}
	if !c.IsSet("recipe") && len(recipes) != 1 {
		return nil, usageErrorf(c, "%s holds the recipes %s; choose one with --recipe", c.Args().First(), strings.Join(names, ", "))
	}
	at := slices.Index(names, cmp.Or(c.String("recipe"), names[0]))
	if at < 0 {
		return nil, usageErrorf(c, "%s", yamltree.Unknown("recipe", c.String("recipe"), names))
	}
	return recipes[at], nil
}

// order is a recipe, and the parameters to run it with.
type order struct {
	recipe    *compile.Result
	values    map[string]string
	narrowing fleet.Narrowing
}

func readOrder(c *cli.Context, recipe *compile.Result) (*order, error) {
	values, err := launch.Parameters(argo.WorkflowTemplate(recipe.Plan), c.StringSlice("parameter"))
	if err != nil {
		return nil, usageErrorf(c, "%w", err)
	}
	parameters, err := runner.ReadParameters(values, recipe.Outline)
	if err != nil {
		return nil, usageErrorf(c, "%w", err)
	}
	return &order{recipe, values, parameters.Narrowing}, nil
}

func (o *order) carryOut(c *cli.Context, cluster *kube.Cluster) error {
	patient, template := &doctor.Patient{Cluster: cluster, Recipe: o.recipe}, argo.WorkflowTemplate(o.recipe.Plan)
	if gaps := patient.Lacks(c.Context); len(gaps) > 0 {
		return fmt.Errorf("the cluster is not ready, so nothing was applied%s", listGaps(gaps))
	}
	if err := o.findNodes(c.Context, cluster); err != nil {
		return err
	}
	change, err := launch.Apply(c.Context, cluster, template)
	if c.Err() != nil {
		return errors.New("interrupted; no run was started")
	} else if err != nil {
		return err
	}
	if o.recipe.Schedule != nil {
		printNotice(c, "this starts one run, and leaves the schedule alone; to install that, pipe `seatrial generate` to `kubectl apply --server-side -f -`")
	}
	fmt.Fprintf(c.App.ErrWriter, "WorkflowTemplate %s/%s %s\n", cluster.Namespace, template.Name, change)
	// Ctrl-C must not leave it open whether there is a run.
	workflow, err := launch.Submit(context.WithoutCancel(c.Context), cluster, template, o.values)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.App.ErrWriter, "Workflow %s/%s submitted; Ctrl-C detaches, and the run goes on\n", cluster.Namespace, workflow.GetName())

	last, err := follow(c, cluster, workflow, template)
	var remedy string
	switch {
	case errors.Is(err, progress.ErrNoImage):
		remedy = "\n  remedy: push it (`make image IMAGE=NAME PUSH=true` in a checkout), and give --runner-image NAME; a private registry also needs runner.imagePullSecrets"
	case errors.Is(err, progress.ErrNoController):
		remedy = cmp.Or(listGaps(patient.ControllerGaps(c.Context)),
			"\n  remedy: see that Argo's workflow controller is running and watches this namespace, and that the recipe's argo.instanceID is the controller's")
	default:
		return conclude(c, cluster, workflow, last, err)
	}
	return withdraw(c, cluster, last, fmt.Errorf("%s did not start: %w%s", workflow.GetName(), err, remedy))
}

// findNodes refuses now what discovery would refuse later. It leaves to discovery the nodes that it cannot see, or that setup may yet make.
func (o *order) findNodes(ctx context.Context, cluster *kube.Cluster) error {
	outline := o.recipe.Outline
	if !o.recipe.Stages().Discover || len(outline.Setup) > 0 || outline.Target.KubeconfigSecret != "" {
		return nil
	}
	var refusal error
	if nodes, err := live.List(ctx, cluster, nil); err == nil {
		_, refusal = fleet.Take(nodes, outline, o.narrowing)
	}
	if refusal != nil && o.narrowing.Narrows() {
		return exitError{exitUsage, refusal}
	}
	return refusal
}

// withdraw deletes a run that has done nothing. Left there, it would take the racks whenever its obstacle went, beside the user's next try.
func withdraw(c *cli.Context, cluster *kube.Cluster, workflow metav1.Object, why error) error {
	if err := launch.Withdraw(c.Context, cluster, workflow); err != nil {
		return fmt.Errorf("%w\nIts Workflow could not be deleted, and may yet start: %w%s", why, err, wayBack(c, workflow))
	}
	return fmt.Errorf("%w\nNothing has run, and its Workflow is deleted", why)
}

func listGaps(gaps []doctor.Diagnosis) (list string) {
	for _, gap := range gaps {
		list += fmt.Sprintf("\n  %s: %s\n  remedy: %s", gap.Subject, gap.Detail, gap.Remedy)
	}
	return list
}
