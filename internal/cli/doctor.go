package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/text"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "Say what the cluster lacks, and how to get it",
		ArgsUsage: "[RECIPE]",
		Description: `Changes nothing, unless you ask it to try. Exits with 1 if it finds a gap, or else with 3 if it could not look at something.

   seatrial doctor -n seatrial
   seatrial doctor acceptance.yaml
   seatrial doctor acceptance.yaml --try --runner-image registry.example.com/seatrial-runner:0.1.0`,
		Flags: slices.Concat(recipeFlags(), clusterFlags(), []cli.Flag{
			formatFlag("text", "json"),
			&cli.BoolFlag{Name: "try", Usage: "also pull the recipe's images and start a GPU pod, on one idle node"},
		}),
		Action: diagnose,
	}
}

func diagnose(c *cli.Context) error {
	if c.NArg() > 1 {
		return usageErrorf(c, "doctor takes at most one recipe")
	}
	if c.Bool("try") && c.NArg() == 0 {
		return usageErrorf(c, "--try needs a recipe")
	}
	options, err := recipeOptions(c)
	if err != nil {
		return err
	}
	recipes, err := readSources(c, c.Args().Slice())
	if err != nil {
		return err
	}
	cluster, err := connect(c, options.Namespace)
	if err != nil {
		return err
	}
	patient := &doctor.Patient{Cluster: cluster}
	patient.Nodes, patient.NodesErr = live.List(c.Context, cluster, nil)
	if len(recipes) > 0 {
		if patient.Recipe, err = compileForDoctor(c, recipes, options, patient.Nodes); err != nil {
			return err
		}
		cluster.Namespace = cmp.Or(patient.Recipe.Metadata.Namespace, cluster.Namespace)
	}

	diagnoses := patient.Examine(c.Context)
	if c.Bool("try") {
		diagnoses = append(diagnoses, try(c, patient)...)
	}
	write := writeDiagnoses
	if c.String("format") == "json" {
		write = export.WriteJSON
	}
	if err := write(c.App.Writer, diagnoses); err != nil {
		return err
	}
	return exitOf(diagnoses)
}

// try cleans up after the first Ctrl-C, and lets a second one end the program.
func try(c *cli.Context, patient *doctor.Patient) []doctor.Diagnosis {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	say := func(format string, args ...any) {
		fmt.Fprintln(c.App.ErrWriter, text.Printable(fmt.Sprintf(format, args...)))
	}
	defer context.AfterFunc(ctx, func() {
		stop()
		say("interrupted; removing what was started")
	})()
	return patient.Try(ctx, say)
}

// compileForDoctor does without the nodes if they are what is wrong, so that the other gaps are found too.
func compileForDoctor(c *cli.Context, recipes []compile.Source, options compile.Options, nodes []fleet.Node) (*compile.Result, error) {
	withNodes := options
	withNodes.Nodes = nodes
	compiled, err := generator.Compile(withNodes, recipes...)
	if err != nil {
		if compiled, _ = generator.Compile(options, recipes...); compiled == nil {
			return nil, err
		}
	}
	if len(compiled.Recipes) > 1 {
		return nil, usageErrorf(c, "doctor takes one recipe, and %s holds %d", recipes[0].Name, len(compiled.Recipes))
	}
	printNotices(c, compiled)
	return compiled.Recipes[0], nil
}

func writeDiagnoses(out io.Writer, diagnoses []doctor.Diagnosis) error {
	table := newTable(out)
	for _, diagnosis := range diagnoses {
		fmt.Fprintf(table, "%s\t%s\t%s\n", diagnosis.State, diagnosis.Subject, diagnosis.Detail)
		if diagnosis.Remedy != "" {
			fmt.Fprintf(table, "\t\tremedy: %s\n", diagnosis.Remedy)
		}
	}
	return table.Flush()
}

func exitOf(diagnoses []doctor.Diagnosis) error {
	var exit error
	for _, diagnosis := range diagnoses {
		if diagnosis.State == doctor.Gap {
			return exitError{code: exitFailed}
		}
		if diagnosis.State == doctor.Unknown {
			exit = exitError{code: exitCouldNotTest}
		}
	}
	return exit
}
