package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/text"
)

func dismissCommand() *cli.Command {
	return &cli.Command{
		Name:      "dismiss",
		Usage:     "Close a tray's open faults by hand",
		ArgsUsage: "NODE",
		Description: `A fault closes by itself when the tray passes what it failed, or the part is replaced. Dismiss one that no retest can answer,
as when its check is gone or was wrong. The tray's record keeps the reason, and no run's verdict changes.

   seatrial dismiss -n seatrial tray-07 --check old-burn --reason "the check had a bug"`,
		Flags: append(storeFlags(),
			&cli.StringFlag{Name: "check", Usage: "only the faults that the check of this `NAME` found"},
			&cli.StringFlag{Name: "reason", Usage: "why, in `WORDS`; required"},
		),
		Action: func(c *cli.Context) error { return couldNotTest(dismiss(c)) },
	}
}

func dismiss(c *cli.Context) error {
	node, check, reason := c.Args().First(), c.String("check"), strings.TrimSpace(c.String("reason"))
	switch {
	case c.NArg() != 1:
		return usageErrorf(c, "dismiss needs the name of one node")
	case reason == "":
		return usageErrorf(c, "dismiss needs a --reason, which the tray's record keeps")
	}
	cluster, err := connect(c, c.String("namespace"))
	if err != nil {
		return err
	}
	dismissed, err := store.New(cluster).Dismiss(c.Context, node, check, reason, time.Now().UTC())
	if err != nil {
		return err
	}
	for _, fault := range dismissed {
		fmt.Fprintln(c.App.Writer, text.Printable(fmt.Sprintf("dismissed on %s: %s of recipe %s: %s", node, fault.Check, fault.Recipe, fault.Reason)))
	}
	return nil
}
