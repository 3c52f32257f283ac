package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/text"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "Show the results of a run, from the cluster or from a bundle",
		ArgsUsage: "RUN|@latest|BUNDLE",
		Description: `RUN is a Workflow's name; the run may be under way, or its Workflow gone.
Exits 0 if the run passed, 1 if it failed, and 3 if it could not test, has not finished or cannot be read.

   seatrial report -n seatrial @latest
   seatrial report -n seatrial @latest --format html > report.html
   seatrial report -n seatrial @latest --bundle run.tar.gz
   seatrial report -n seatrial @latest --node tray-07 --bundle tray-07.tar.gz
   seatrial report run.tar.gz --logs`,
		Flags: append(storeFlags(), latestOfFlag(), formatFlag(export.Formats()...),
			&cli.StringFlag{Name: "node", Usage: "print the place, parts, results and stored logs of the node of this `NAME`"},
			&cli.BoolFlag{Name: "logs", Usage: "print every stored log after the report"},
			&cli.StringFlag{Name: "bundle", Usage: "also save the results and logs to `FILE`, a .tar.gz that this command reads with no cluster; with --node, only that node's evidence, for its vendor"},
		),
		Action: showReport,
	}
}

func showReport(c *cli.Context) error {
	format, node := c.String("format"), c.String("node")
	switch {
	case c.NArg() != 1:
		return usageErrorf(c, "report needs one run: a Workflow's name, %s, or the path of a bundle", latestRun)
	case format != export.Text && (node != "" || c.Bool("logs")):
		return usageErrorf(c, "--node and --logs print text, so they do not go with --format %s", format)
	}
	saved, err := loadRun(c)
	if err != nil {
		return couldNotTest(err)
	}
	return present(c, saved)
}

// present prints a run as the flags ask, and returns the exit code of its verdict.
func present(c *cli.Context, saved *bundle.Bundle) (err error) {
	judged := report.Of(saved.Run)
	out := bufio.NewWriter(c.App.Writer)
	if c.String("node") != "" {
		err = printNode(c, out, judged, saved.Logs)
	} else {
		err = printReport(c, out, judged, saved)
	}
	if err = errors.Join(err, out.Flush()); err != nil {
		return couldNotTest(err)
	}
	switch {
	case judged.Green():
		return nil
	case judged.Verdict == results.RunFailed:
		return exitError{code: exitFailed}
	}
	return exitError{code: exitCouldNotTest}
}

func printReport(c *cli.Context, out io.Writer, judged *report.Report, saved *bundle.Bundle) error {
	if path := c.String("bundle"); path != "" {
		if err := saveBundle(path, saved); err != nil {
			return err
		}
	}
	err := export.Write(out, c.String("format"), documentOf(judged, saved))
	if c.Bool("logs") {
		for _, log := range saved.Logs {
			fmt.Fprint(out, report.LogText(log))
		}
	}
	return err
}

func documentOf(judged *report.Report, saved *bundle.Bundle) export.Document {
	document := export.Document{Report: judged, Excerpts: report.NewExcerpts(judged), Past: saved.Past}
	for _, log := range saved.Logs {
		document.Excerpts.Offer(log)
	}
	return document
}

func printNode(c *cli.Context, out io.Writer, judged *report.Report, logs []store.Log) error {
	name := c.String("node")
	content, found := judged.NodeText(name, logs)
	if !found {
		var names []string
		for _, node := range judged.Nodes {
			names = append(names, node.Name)
		}
		return usageErrorf(c, "run %s has no node %q; it has %s", judged.Run, name, cmp.Or(text.Some(text.NearestFirst(name, names), mostSuggested), "none"))
	}
	if path := c.String("bundle"); path != "" {
		dossier, _ := judged.Dossier(name, logs)
		if err := saveDossier(path, dossier); err != nil {
			return err
		}
		if !c.Bool("logs") {
			content, _ = judged.NodeText(name, nil)
		}
		content += fmt.Sprintf("\nSaved this node's evidence and logs in %s.\n", path)
	}
	_, err := io.WriteString(out, content)
	return err
}

const mostSuggested = 8

func loadRun(c *cli.Context) (*bundle.Bundle, error) {
	if operand := c.Args().First(); namesBundle(operand) {
		return readBundle(operand)
	}
	from, run, err := findRun(c)
	if err != nil {
		return nil, err
	}
	return bundleOf(c, from, run)
}

// bundleOf reads from a cluster only what the output needs.
func bundleOf(c *cli.Context, from *store.Store, run *results.Run) (_ *bundle.Bundle, err error) {
	saved, format, saving := &bundle.Bundle{Run: run}, c.String("format"), c.String("bundle") != ""
	if saving || c.Bool("logs") || c.String("node") != "" || (format != export.Text && format != export.JSON) {
		if saved.Logs, err = from.Logs(c.Context, run.Header.UID); err != nil {
			return nil, err
		}
	}
	if (saving && c.String("node") == "") || format == export.HTML {
		if saved.Past, err = report.Before(c.Context, from, &run.Header); err != nil {
			fmt.Fprintln(c.App.ErrWriter, "warning: earlier runs are left out:", err)
		}
	}
	return saved, nil
}
