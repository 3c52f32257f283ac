package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "Show a recipe's runs, its repeat offenders, and each rack's verdicts and speeds over time",
		ArgsUsage: "RECIPE-NAME",
		Description: `RECIPE-NAME is the recipe's metadata.name, not its file. Runs are listed even if their Workflows are gone.

   seatrial history -n seatrial nvl72-nightly
   seatrial history -n seatrial nvl72-nightly --format json | jq .repeatOffenders`,
		Flags:  append(storeFlags(), formatFlag("text", "json")),
		Action: func(c *cli.Context) error { return couldNotTest(showHistory(c)) },
	}
}

func showHistory(c *cli.Context) error {
	recipe := c.Args().First()
	if c.NArg() != 1 || !isName(recipe) {
		return usageErrorf(c, "history needs the name of one recipe, as in its metadata.name")
	}
	cluster, err := connect(c, c.String("namespace"))
	if err != nil {
		return err
	}
	from := store.New(cluster)
	digests, err := report.Past(c.Context, from, recipe, math.MaxInt, func(results.Header) bool { return true })
	if err != nil {
		return err
	}
	if len(digests) == 0 {
		return fmt.Errorf("no run of recipe %s is stored in namespace %s; check -n, and give the recipe's metadata.name rather than its file", recipe, cluster.Namespace)
	}
	pinned, err := from.Pinned(c.Context, recipe)
	if err != nil {
		return err
	}
	table := history.Tabulate(recipe, digests, cmp.Or(pinned, &results.ID{}).UID)
	records, err := from.Trays(c.Context, store.Brief)
	if err != nil {
		return err
	}
	table.KnownBad = records.KnownBad(func(*record.Tray) bool { return true })
	if c.String("format") == "json" {
		return export.WriteJSON(c.App.Writer, table)
	}
	_, err = io.WriteString(c.App.Writer, table.Text())
	return err
}
