package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/cli/starter"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "Write a recipe that fits a cluster",
		ArgsUsage: "[" + strings.Join(starter.Purposes(), "|") + "]",
		Description: `Lists the cluster's nodes, or reads --nodes, and writes the ready recipe for the purpose, by default acceptance, to PURPOSE.yaml.
It fills in the platform, the GPU, the racks, the NICs and the tolerations, and prints the chart's values and the next commands.
The images and the namespace that you give are written into the recipe, so no later command needs them.

   seatrial init --runner-image registry.example.com/seatrial-runner:0.1.0
   seatrial init nightly --nodes sample:nvl72-8racks --image-registry mirror.example.com/gpu -o -

It does not take a fault for the norm. An NVL72 rack is expected to have 18 trays, unless there are several racks and all have the
same number below 9. The number of GPUs and NICs is that of the best node, rounded up to a power of two. It tolerates the taints that
usually mark a pool of GPU nodes, and others only with --tolerate, but never one that says that a node is broken.`,
		Flags: slices.Concat(fieldFlags(), []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "`NAME` of the recipe, in place of its purpose"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, or - for standard output, in place of NAME.yaml"},
			&cli.BoolFlag{Name: "force", Usage: "replace the file if it exists"},
			&cli.StringFlag{Name: "selector", Aliases: []string{"l"}, Usage: "test only the nodes with these `LABELS`, as in pool=new,zone=a"},
			&cli.StringFlag{Name: "rack-label", Usage: "`KEY` of the node label that names a rack"},
			&cli.IntFlag{Name: "trays-per-rack", Usage: "`NUMBER` of nodes that each rack must have", DefaultText: "18 for NVL72"},
			&cli.StringSliceFlag{Name: "nic-resource", Usage: "`NAME` of the NICs' resource; give it once for each rail"},
			&cli.StringSliceFlag{Name: "tolerate", Usage: "also tolerate the nodes' taints with this `KEY`"},
			catalogFlag(), nodesFlag(),
		}, clusterFlags()),
		Action: initRecipe,
	}
}

func initRecipe(c *cli.Context) error {
	request, err := initRequest(c)
	if err != nil {
		return err
	}
	if request.Options.Nodes, err = nodesForInit(c); err != nil {
		return err
	}
	recipe, err := starter.Fit(request)
	if err != nil {
		return err
	}
	// What the nodes add to these is in the summary.
	bare, err := generator.Compile(compile.Options{Catalog: request.Options.Catalog}, compile.Source{Name: request.File, Data: recipe.Text})
	if err != nil {
		return err
	}
	summary := c.App.Writer
	if c.String("output") == "-" {
		summary = c.App.ErrWriter
		_, err = c.App.Writer.Write(recipe.Text)
	} else {
		err = saveRecipe(request.File, recipe.Text, c.Bool("force"))
	}
	if err != nil {
		return err
	}
	printNotices(c, bare)
	return writeInitSummary(c, summary, request, recipe)
}

func initRequest(c *cli.Context) (request starter.Request, err error) {
	purpose := cmp.Or(c.Args().First(), string(starter.Acceptance))
	switch {
	case c.NArg() > 1:
		return request, usageErrorf(c, "init takes one purpose; -o names the file")
	case c.IsSet("trays-per-rack") && c.Int("trays-per-rack") < 1:
		return request, usageErrorf(c, "--trays-per-rack needs a number of 1 or more")
	case c.IsSet("nodes") && c.String("nodes") == "":
		return request, usageErrorf(c, "--nodes needs a file")
	case c.IsSet("nodes") && (c.IsSet("kubeconfig") || c.IsSet("context")):
		return request, usageErrorf(c, "give --nodes or a cluster, not both")
	}
	request = starter.Request{
		RackLabel: c.String("rack-label"), TraysPerRack: c.Int("trays-per-rack"),
		NICResources: c.StringSlice("nic-resource"), Tolerate: c.StringSlice("tolerate"),
	}
	if err := yamltree.Choose(&request.Purpose, "purpose", purpose, starter.Purposes()); err != nil {
		return request, usageErrorf(c, "%w", err)
	}
	if request.Selector, err = labels.ConvertSelectorToLabelsMap(c.String("selector")); err != nil {
		return request, usageErrorf(c, "--selector takes labels as KEY=VALUE,KEY=VALUE: %w", err)
	}
	request.Name = cmp.Or(c.String("name"), string(request.Purpose))
	if request.File = c.String("output"); request.File == "" || request.File == "-" {
		request.File = request.Name + ".yaml"
	}
	request.Options, err = recipeOptions(c)
	return request, err
}

func nodesForInit(c *cli.Context) ([]fleet.Node, error) {
	if c.IsSet("nodes") {
		return readNodes(c)
	}
	cluster, err := connect(c, "")
	if err != nil {
		return nil, fmt.Errorf("%w, or give --nodes FILE", err)
	}
	return listNodes(c, cluster)
}

func saveRecipe(path string, recipe []byte, replace bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		switch info, err := os.Stat(path); {
		case err != nil || !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a file, so it is not replaced; name a file with -o", path)
		case !replace:
			return fmt.Errorf("%s exists, and is left as it is; name another file with -o, or replace it with --force", path)
		}
		return applyChanges(filepath.Dir(path), []change{{path: path, want: recipe}})
	}
	if err != nil {
		return err
	}
	_, err = file.Write(recipe)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func writeInitSummary(c *cli.Context, out io.Writer, request starter.Request, recipe *starter.Recipe) error {
	file := "Wrote " + request.File
	if c.String("output") == "-" {
		file = "Save this as " + request.File
	}
	table, result := newTable(out), recipe.Compiled
	fmt.Fprintf(table, "%s: the recipe %s, in the namespace %s.\n\n", text.Printable(file), result.Metadata.Name, result.Metadata.Namespace)
	for _, fact := range recipe.Facts {
		fmt.Fprintf(table, "%s\t%s\n", fact.Subject, text.Line(fact.Value, 400))
	}
	writeSection(table, "TO CONFIRM", recipe.Doubts)
	// A repair tests only the nodes that a run names, so the state of the others says nothing of it.
	if request.Purpose != starter.Repair {
		writeTroubles(table, result.Survey, warningsOf(result, request.Options.Nodes))
	}
	writeSection(table, "NEXT", nextCommands(c, request, result))
	return table.Flush()
}

// nextCommands repeats the flags that a recipe cannot hold.
func nextCommands(c *cli.Context, request starter.Request, result *compile.Result) []string {
	flag := func(name, value string) string {
		if value == "" {
			return ""
		}
		return " --" + name + " " + shellWord(value)
	}
	kubeconfig, recipe := flag("kubeconfig", c.String("kubeconfig")), shellPath(request.File)
	for _, folder := range c.StringSlice("catalog") {
		recipe += flag("catalog", folder)
	}
	cluster := kubeconfig + flag("context", c.String("context"))
	helm := doctor.HelmCommand(result.Metadata.Namespace, doctor.ChartValues(result)) + kubeconfig + flag("kube-context", c.String("context"))
	nodes := " --live" + cluster
	if name := c.String("nodes"); name != "" && name != "-" {
		nodes = flag("nodes", name)
	}
	start := "seatrial run " + recipe + cluster
	switch {
	case result.Schedule != nil:
		start = "seatrial generate " + recipe + " | kubectl apply --server-side -f -" + cluster
	case request.Purpose == starter.Repair:
		start += " -p nodes=NODE,NODE"
	}
	return []string{"# Helm runs " + doctor.WhereHelmRuns() + ".", helm, "seatrial doctor " + recipe + cluster, "seatrial plan " + recipe + nodes, start}
}
