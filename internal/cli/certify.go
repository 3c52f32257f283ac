package cli

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

func certifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "certify",
		Usage:     "Join an acceptance run and its repair runs into a certificate, or say what is missing",
		ArgsUsage: "RUN|@latest|BUNDLE...",
		Description: `The runs may come in any order. The earliest that no parameter narrowed is the acceptance run, and one with no schedule goes first.
Exits 0 only if every tray's present hardware has passed every check of that run, 1 if not, and 3 if a run cannot be read.

   seatrial certify -n seatrial nvl72-acceptance-x7k2p nvl72-repair-b4n9q
   seatrial certify -n seatrial nvl72-acceptance-x7k2p @latest --format html > certificate.html
   seatrial certify run.tar.gz --format json > certificate.json`,
		Flags:  append(storeFlags(), formatFlag(export.Text, export.JSON, export.HTML)),
		Action: func(c *cli.Context) error { return couldNotTest(certify(c)) },
	}
}

func certify(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageErrorf(c, "certify needs an acceptance run, and any runs that followed it: Workflows' names, %s, or the paths of bundles", latestRun)
	}
	_, document, err := joinRuns(c)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(c.App.Writer)
	if err := errors.Join(export.WriteCertificate(out, c.String("format"), document), out.Flush()); err != nil || document.Certified {
		return err
	}
	if c.String("format") != export.Text {
		fmt.Fprintln(c.App.ErrWriter, document.Headline())
	}
	return exitError{code: exitFailed}
}

// joinRuns judges the runs that the operands name. The cluster is nil if all are bundles.
func joinRuns(c *cli.Context) (cluster *kube.Cluster, _ *certificate.Document, err error) {
	var runs []*results.Run
	for _, operand := range c.Args().Slice() {
		if namesBundle(operand) {
			saved, err := readBundle(operand)
			if err != nil {
				return nil, nil, err
			}
			runs = append(runs, saved.Run)
			continue
		}
		var run *results.Run
		if cluster, run, err = findRunIn(c, cluster, operand); err != nil {
			return nil, nil, err
		}
		runs = append(runs, run)
	}
	document, err := certificate.Of(runs, func(target string) (certificate.Now, error) { return readNow(c, cluster, target) })
	if errors.Is(err, certificate.ErrNoAcceptance) || errors.Is(err, certificate.ErrOtherCluster) {
		err = exitError{exitFailed, err}
	}
	return cluster, document, err
}

// readNow reads what may have happened since the runs. The nodes of another cluster than the workflow's are out of reach.
func readNow(c *cli.Context, cluster *kube.Cluster, target string) (now certificate.Now, err error) {
	if cluster == nil {
		return now, nil
	}
	if now.Records, err = store.New(cluster).Trays(c.Context, store.Brief); err != nil || target != "" {
		return now, err
	}
	if now.Nodes, err = live.List(c.Context, cluster, nil); apierrors.IsForbidden(err) {
		fmt.Fprintln(c.App.ErrWriter, "warning: you may not list nodes, so a tray that was replaced since the last run would not show")
		return now, nil
	}
	return now, err
}
