package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/report"
)

func baselineCommand() *cli.Command {
	return &cli.Command{
		Name:      "baseline",
		Usage:     "Pin a run as the one that later runs are compared with",
		ArgsUsage: "RUN|@latest",
		Description: `The run must be green, and of the whole recipe. It replaces its recipe's last baseline, and is never pruned.
Another recipe compares with it by naming this one in outliers.baseline.

   seatrial baseline -n seatrial nvl72-acceptance-x7k2p
   seatrial baseline -n seatrial @latest --recipe nvl72-acceptance`,
		Flags:  append(storeFlags(), latestOfFlag()),
		Action: func(c *cli.Context) error { return couldNotTest(pinBaseline(c)) },
	}
}

func pinBaseline(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageErrorf(c, "baseline needs one run: a Workflow's name, or %s", latestRun)
	}
	from, run, err := findRun(c)
	if err != nil {
		return err
	}
	digest := report.Of(run).Digest()
	switch {
	case digest.Partial:
		return exitError{exitFailed, fmt.Errorf("run %s is partial, so it cannot be a baseline; pin a run that no parameter narrowed", digest.Name)}
	case !digest.CanBeBaseline():
		return exitError{exitFailed, fmt.Errorf("the verdict of run %s is %s, so it cannot be a baseline; pin a run that passed", digest.Name, digest.Verdict)}
	}
	if err := from.Pin(c.Context, digest); err != nil {
		return err
	}
	if len(digest.Series) == 0 {
		fmt.Fprintln(c.App.ErrWriter, "warning: this run measured no speed, so nothing can drift from it")
	}
	_, err = fmt.Fprintf(c.App.Writer, "run %s is now the baseline of recipe %s\n", digest.Name, digest.Recipe)
	return err
}
