package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/fleet/saved"
	"github.com/seatrial/seatrial/internal/kube"
)

const samplePrefix = "sample:"

// compileFlags are the flags of the commands that call compileRecipes.
func compileFlags() []cli.Flag {
	return slices.Concat(recipeFlags(), []cli.Flag{
		nodesFlag(),
		&cli.BoolFlag{Name: "live", Usage: "detect the hardware from the kubeconfig's cluster"},
	}, clusterFlags())
}

func nodesFlag() cli.Flag {
	return &cli.StringFlag{Name: "nodes", Usage: "detect the hardware from `FILE`: saved output of kubectl get nodes, - for standard input, or " +
		samplePrefix + "NAME, one of " + strings.Join(sample.Names(), ", ")}
}

func catalogFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "catalog", Usage: "add the site's own checks and fragments from the YAML files in `DIR`"}
}

// compileRecipes compiles the recipes that the operands name, and prints their notices.
// It also returns the nodes that they were compiled for, or nil.
func compileRecipes(c *cli.Context) (*generator.Compiled, []fleet.Node, error) {
	if err := refuseClashingFlags(c); err != nil {
		return nil, nil, err
	}
	options, err := recipeOptions(c)
	if err != nil {
		return nil, nil, err
	}
	recipes, err := readSources(c, c.Args().Slice())
	if err != nil {
		return nil, nil, err
	}
	var compiled *generator.Compiled
	if c.Bool("live") {
		compiled, err = compileLive(c, recipes, &options)
	} else if options.Nodes, err = readNodes(c); err == nil {
		compiled, err = generator.Compile(options, recipes...)
	}
	if err != nil {
		return nil, nil, err
	}
	printNotices(c, compiled)
	return compiled, options.Nodes, nil
}

func refuseClashingFlags(c *cli.Context) error {
	switch {
	case c.IsSet("nodes") && c.Bool("live"):
		return usageErrorf(c, "give --nodes or --live, not both")
	case c.IsSet("nodes") && c.String("nodes") == "":
		return usageErrorf(c, "--nodes needs a file")
	case c.String("nodes") == "-" && slices.Contains(c.Args().Slice(), "-"):
		return usageErrorf(c, "standard input can hold the nodes or a recipe, not both")
	case !c.Bool("live") && c.Command.Name != runName && (c.IsSet("kubeconfig") || c.IsSet("context")):
		return usageErrorf(c, "--kubeconfig and --context need --live")
	}
	return nil
}

func printNotices(c *cli.Context, compiled *generator.Compiled) {
	for _, notice := range compiled.Notices {
		printNotice(c, notice)
	}
}

func readSources(c *cli.Context, names []string) ([]compile.Source, error) {
	var sources []compile.Source
	for i, name := range names {
		if name == "-" && slices.Contains(names[:i], "-") {
			return nil, usageErrorf(c, "standard input can be read only once; put a line of --- between its recipes")
		}
		file, err := readInput(c, name, readRecipe)
		if err != nil {
			return nil, err
		}
		sources = append(sources, file)
	}
	return sources, nil
}

// readCatalog reads the folders in the order given, and each one's files in the order of their names.
func readCatalog(c *cli.Context) ([]compile.Source, error) {
	var names []string
	for _, folder := range c.StringSlice("catalog") {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, fmt.Errorf("--catalog takes a folder of YAML files: %w", err)
		}
		before := len(names)
		for _, entry := range entries {
			isData := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
			if isData && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				names = append(names, filepath.Join(folder, entry.Name()))
			}
		}
		if len(names) == before {
			return nil, fmt.Errorf("%s holds no .yaml file; give --catalog the folder that holds the site's checks and fragments", folder)
		}
	}
	return readSources(c, names)
}

func readNodes(c *cli.Context) ([]fleet.Node, error) {
	switch name := c.String("nodes"); {
	case name == "":
		return nil, nil
	case strings.HasPrefix(name, samplePrefix):
		nodes, err := sample.Fleet(strings.TrimPrefix(name, samplePrefix))
		if err != nil {
			return nil, usageErrorf(c, "%w", err)
		}
		return nodes, nil
	default:
		return readInput(c, name, saved.Read)
	}
}

func listNodes(c *cli.Context, cluster *kube.Cluster) ([]fleet.Node, error) {
	nodes, err := live.List(c.Context, cluster, nil)
	if err != nil {
		return nil, exitError{exitCouldNotTest, fmt.Errorf("%w; ask for the right to list nodes, or use --nodes", err)}
	}
	return nodes, nil
}

func compileLive(c *cli.Context, recipes []compile.Source, options *compile.Options) (*generator.Compiled, error) {
	cluster, err := connect(c, options.Namespace)
	if err != nil {
		return nil, err
	}
	if options.Nodes, err = listNodes(c, cluster); err != nil {
		return nil, err
	}
	compiled, err := generator.Compile(*options, recipes...)
	if err != nil {
		return nil, err
	}
	idleOnly := slices.IndexFunc(compiled.Recipes, func(r *compile.Result) bool { return r.Outline.Target.IdleOnly })
	if idleOnly < 0 {
		return compiled, nil
	}
	// Only now is it known that every pod of the cluster is worth listing.
	namespace := cmp.Or(compiled.Recipes[idleOnly].Metadata.Namespace, cluster.Namespace)
	if err := live.MarkBusy(c.Context, cluster, options.Nodes, namespace); err != nil {
		return nil, exitError{exitCouldNotTest, err}
	}
	return generator.Compile(*options, recipes...)
}
