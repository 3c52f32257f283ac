package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "Show what a recipe would run, on which nodes and for how long",
		ArgsUsage: "RECIPE",
		Description: `With nodes, it also warns of anything that would leave a pod Pending. "-" is standard input.
--full adds the speed that each check must reach, every setting with its source, and each step's time budget.
The JSON always holds everything.

   seatrial plan acceptance.yaml --nodes sample:nvl72-8racks
   seatrial plan acceptance.yaml --live
   seatrial plan acceptance.yaml --full
   seatrial plan acceptance.yaml --format json | jq .budget.totalSeconds`,
		Flags: append(compileFlags(),
			formatFlag("text", "json"),
			&cli.BoolFlag{Name: "full", Usage: "also print speeds, fragments, settings and time budgets"},
		),
		Action: explain,
	}
}

func explain(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "plan needs one recipe file, or - for standard input")
	}
	compiled, nodes, err := compileRecipes(c)
	if err != nil {
		return err
	}
	for i, result := range compiled.Recipes {
		write := writeShortPlan
		if c.Bool("full") {
			write = writeFullPlan
		}
		if c.String("format") == "json" {
			write = writePlanJSON
		} else if i > 0 {
			fmt.Fprintln(c.App.Writer)
		}
		if err := write(c.App.Writer, result, warningsOf(result, nodes)); err != nil {
			return err
		}
	}
	return nil
}

func warningsOf(result *compile.Result, nodes []fleet.Node) []string {
	if nodes == nil {
		return nil
	}
	var warnings []string
	if survey, target := result.Survey, result.Outline.Target; survey != nil {
		if reached := fleet.CountTargeted(survey.Racks) + len(survey.Failed); !target.Covers(reached, survey.Targeted) {
			warnings = append(warnings, fmt.Sprintf("no run can be green: it would cover %d of %d nodes, below minCoverage of %g%%; bring nodes back, or lower it", reached, survey.Targeted, target.MinCoverage))
		}
	}
	return append(warnings, fleet.Warnings(nodes, result.Survey, result.Plan)...)
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }
