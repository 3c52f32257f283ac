package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/text"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "Show the fleet now, across recipes: each tray's standing, place, open faults and last test",
		Description: `Exits 1 if a bad tray can take work, and 0 if every tray that can take work is good.
Exits 3 if one of those is a suspect, unproven or untested, or if the records or the nodes cannot be read.

   seatrial status -n seatrial
   seatrial status -n seatrial --rack A3
   seatrial status -n seatrial --format html > fleet.html
   seatrial status -n seatrial --format json | jq -r '.trays[] | select(.standing == "bad") | .node'`,
		Flags: append(storeFlags(), formatFlag(export.Text, export.JSON, export.HTML),
			&cli.StringFlag{Name: "rack", Usage: "take only the trays of the rack of this `NAME`"},
			&cli.StringFlag{Name: "selector", Aliases: []string{"l"}, Usage: "take only the nodes whose labels match a `SELECTOR`, as kubectl does"},
			&cli.BoolFlag{Name: "all", Usage: "list every tray and fault in the text, however many there are"},
		),
		Action: func(c *cli.Context) error { return couldNotTest(showStatus(c)) },
	}
}

func showStatus(c *cli.Context) (err error) {
	if c.NArg() > 0 {
		return usageErrorf(c, "status takes no name, since it covers every recipe of the namespace; for one tray, see `seatrial history --node NAME`")
	}
	choice := report.Choice{Rack: c.String("rack")}
	if selector := c.String("selector"); selector != "" {
		if choice.Selector, err = labels.Parse(selector); err != nil {
			return usageErrorf(c, "--selector: %w", err)
		}
	}
	now, err := readFleet(c, "")
	if err != nil {
		return err
	}
	status := now.Status(choice)
	if len(status.Trays)+len(status.Gone) == 0 {
		return nothingChosen(c, now, choice)
	}
	err = printAs(c, status, func() string { return status.Text(c.Bool("all")) }, export.WriteStatusHTML)
	switch {
	case err != nil, status.Standing == record.Good:
		return err
	case status.Standing == record.Bad:
		return exitError{code: exitFailed}
	}
	return exitError{code: exitCouldNotTest}
}

func readFleet(c *cli.Context, sought string) (*report.Fleet, error) {
	cluster, err := connect(c, c.String("namespace"))
	if err != nil {
		return nil, err
	}
	now, err := report.ReadFleet(c.Context, cluster, sought, time.Now().UTC().Truncate(time.Second))
	if err == nil && len(now.Records.Trays) == 0 {
		err = fmt.Errorf("no tray has a record in namespace %s, since no run there has found a node; check -n, or submit a recipe", cluster.Namespace)
	}
	return now, err
}

func nothingChosen(c *cli.Context, now *report.Fleet, choice report.Choice) error {
	var racks []string
	for _, tray := range now.Trays() {
		if tray.Rack != "" {
			racks = append(racks, tray.Rack)
		}
	}
	switch racks = text.NearestFirst(choice.Rack, racks); {
	case choice.Rack != "" && !slices.Contains(racks, choice.Rack):
		return usageErrorf(c, "there is no rack %q; the nearest are %s", choice.Rack, cmp.Or(text.Some(racks, mostSuggested), "none"))
	case now.Nodes == nil:
		return errors.New("--selector needs the right to list nodes")
	}
	return usageErrorf(c, "no tray matches --selector %s", choice.Selector)
}

// printAs prints a value in the command's format.
func printAs[T any](c *cli.Context, value T, asText func() string, asHTML func(io.Writer, T) error) (err error) {
	out := bufio.NewWriter(c.App.Writer)
	switch c.String("format") {
	case export.JSON:
		err = export.WriteJSON(out, value)
	case export.HTML:
		err = asHTML(out, value)
	default:
		_, err = out.WriteString(asText())
	}
	return cmp.Or(err, out.Flush())
}
