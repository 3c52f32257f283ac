package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

func baselineCommand() *cli.Command {
	return &cli.Command{
		Name:      "baseline",
		Usage:     "Pin a run, or an acceptance run and its repairs, as what later runs are compared with",
		ArgsUsage: "RUN|@latest...",
		Description: `One run must be green, and of the whole recipe. Several must be a set that certify accepts.
The pin replaces its recipe's last, and is never pruned.
Another recipe compares with it by naming this one in outliers.baseline.

   seatrial baseline -n seatrial nvl72-acceptance-x7k2p
   seatrial baseline -n seatrial nvl72-acceptance-x7k2p nvl72-repair-b4n9q
   seatrial baseline -n seatrial @latest --recipe nvl72-acceptance`,
		Flags:  append(storeFlags(), latestOfFlag()),
		Action: func(c *cli.Context) error { return couldNotTest(pinBaseline(c)) },
	}
}

func pinBaseline(c *cli.Context) error {
	switch {
	case c.NArg() == 0:
		return usageErrorf(c, "baseline needs a run: a Workflow's name, or %s", latestRun)
	case c.NArg() > 1:
		return pinJoined(c)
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
		return exitError{exitFailed, fmt.Errorf("the verdict of run %s is %s, so it cannot be a baseline; pin a run that passed, or give its repair runs too", digest.Name, digest.Verdict)}
	}
	if err := from.Pin(c.Context, digest); err != nil {
		return err
	}
	return sayPinned(c, digest, "run "+digest.Name)
}

// pinJoined takes only stored runs, which ties them to this cluster.
func pinJoined(c *cli.Context) error {
	if slices.ContainsFunc(c.Args().Slice(), namesBundle) {
		return usageErrorf(c, "baseline takes the names of stored runs, and no bundle")
	}
	cluster, document, err := joinRuns(c)
	if err != nil {
		return err
	}
	if !document.Certified {
		return exitError{exitFailed, fmt.Errorf("these runs cannot be a baseline until they can be certified\n\n%s", strings.TrimSpace(document.Text()))}
	}
	digest := document.Digest()
	if err := store.New(cluster).PinJoined(c.Context, digest); err != nil {
		return err
	}
	return sayPinned(c, digest, "run "+digest.Name+", with its repairs,")
}

func sayPinned(c *cli.Context, digest *results.Digest, what string) error {
	if len(digest.Series) == 0 {
		fmt.Fprintln(c.App.ErrWriter, "warning: this run measured no speed, so nothing can drift from it")
	}
	_, err := fmt.Fprintf(c.App.Writer, "%s is now the baseline of recipe %s\n", what, digest.Recipe)
	return err
}
