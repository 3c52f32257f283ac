package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

const latestRun = "@latest"

func storeFlags() []cli.Flag {
	return append(clusterFlags(), &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "`NAMESPACE` of the runs, in place of the context's"})
}

func latestOfFlag() cli.Flag {
	return &cli.StringFlag{Name: "recipe", Usage: "look only among the runs of the recipe of this `NAME`"}
}

// couldNotTest keeps trouble with reading a run from being taken for its verdict.
func couldNotTest(err error) error {
	if _, decided := errors.AsType[exitError](err); decided || err == nil {
		return err
	}
	return exitError{exitCouldNotTest, err}
}

// findRun reads the run that the command's operand names.
func findRun(c *cli.Context) (*store.Store, *results.Run, error) {
	cluster, run, err := findRunIn(c, nil, c.Args().First())
	return store.New(cluster), run, err
}

// findRunIn reads a run by its name. It connects if the cluster is nil.
func findRunIn(c *cli.Context, cluster *kube.Cluster, name string) (_ *kube.Cluster, _ *results.Run, err error) {
	for _, value := range labelsOfRun(c, name) {
		if !isName(value) {
			return nil, nil, usageErrorf(c, "%q cannot be the name of a run or recipe; `argo list` shows runs, and %s is the newest", value, latestRun)
		}
	}
	if cluster == nil {
		if cluster, err = connect(c, c.String("namespace")); err != nil {
			return nil, nil, err
		}
	}
	from := store.New(cluster)
	headers, err := headersNamed(c, from, name)
	if err != nil {
		return nil, nil, err
	}
	if len(headers) == 0 {
		return nil, nil, fmt.Errorf("%s in namespace %s: %w; check -n and --recipe, or see what is kept with `seatrial history RECIPE-NAME`", name, cluster.Namespace, store.ErrNoRun)
	}
	run, err := from.LoadRun(c.Context, &headers[len(headers)-1])
	return cluster, run, err
}

func labelsOfRun(c *cli.Context, name string) labels.Set {
	having := labels.Set{}
	if name != latestRun {
		having[plan.LabelRun] = name
	}
	if c.IsSet("recipe") {
		having[plan.LabelRecipe] = c.String("recipe")
	}
	return having
}

// headersNamed lists the stored runs that a name may stand for, oldest first.
func headersNamed(c *cli.Context, from *store.Store, name string) ([]results.Header, error) {
	headers, err := from.Headers(c.Context, labelsOfRun(c, name))
	return slices.DeleteFunc(headers, func(h results.Header) bool { return name == latestRun && h.Parameters.TeardownOnly }), err
}

func isName(text string) bool { return text != "" && len(validation.IsValidLabelValue(text)) == 0 }
