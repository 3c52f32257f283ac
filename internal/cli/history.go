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
		Usage:     "Show a recipe's runs and racks over time, or one tray's results, counters and swapped parts",
		ArgsUsage: "[RECIPE-NAME]",
		Description: `RECIPE-NAME is the recipe's metadata.name, not its file. Runs are listed even if their Workflows are gone.
With --node it shows one tray, across all recipes.

   seatrial history -n seatrial nvl72-nightly
   seatrial history -n seatrial nvl72-nightly --format json | jq .repeatOffenders
   seatrial history -n seatrial --node tray-07
   seatrial history -n seatrial --node 1650012 --format html > tray.html`,
		Flags: append(storeFlags(), formatFlag(export.Text, export.JSON, export.HTML),
			&cli.StringFlag{Name: "node", Usage: "show the tray that has this `NAME`, or a part with this serial or UUID"},
		),
		Action: func(c *cli.Context) error { return couldNotTest(showHistory(c)) },
	}
}

func showHistory(c *cli.Context) error {
	recipe := c.Args().First()
	switch {
	case c.IsSet("node"):
		return showTrayHistory(c)
	case c.NArg() != 1 || !isName(recipe):
		return usageErrorf(c, "history needs the name of one recipe, as in its metadata.name, or --node")
	case c.String("format") == export.HTML:
		return usageErrorf(c, "--format html needs --node; `seatrial report --format html` charts a recipe's runs")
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
