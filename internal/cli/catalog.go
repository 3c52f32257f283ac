package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func catalogCommand() *cli.Command {
	return &cli.Command{
		Name:      "catalog",
		Usage:     "List the checks, or show one's parameters, metrics and defaults",
		ArgsUsage: "[NAME]",
		Description: `A recipe names a check with "use", and sets its parameters under "with".

   seatrial catalog
   seatrial catalog nccl-all-reduce`,
		Flags:  []cli.Flag{catalogFlag()},
		Action: showCatalog,
	}
}

func showCatalog(c *cli.Context) error {
	if c.NArg() > 1 {
		return usageErrorf(c, "catalog takes at most one name")
	}
	site, err := readCatalog(c)
	if err != nil {
		return err
	}
	known, err := compile.Library(site)
	if err != nil {
		return err
	}
	if !c.Args().Present() {
		return listEntries(c.App.Writer, known.Entries)
	}
	entry, found := known.Entry(c.Args().First())
	if !found {
		return exitError{exitUsage, fmt.Errorf("%s (`seatrial catalog` lists them)", yamltree.Unknown("check", c.Args().First(), known.Names()))}
	}
	return describeEntry(c.App.Writer, entry)
}

func listEntries(out io.Writer, entries []loader.Entry) error {
	table := newTable(out)
	fmt.Fprintln(table, "NAME\tSCOPE\tDESCRIPTION")
	for _, entry := range entries {
		fmt.Fprintf(table, "%s\t%s\t%s\n", entry.Name, entry.Settings.At("scope").Text, describe(entry))
	}
	return table.Flush()
}

func describe(entry loader.Entry) string {
	if entry.Replaces {
		return strings.TrimSpace(fmt.Sprintf("%s (from %s, in place of the built-in check)", entry.Description, entry.Position().File))
	}
	return entry.Description
}

func describeEntry(out io.Writer, entry loader.Entry) error {
	var messages yamltree.Messages
	var settings recipe.Settings
	if !yamltree.Decode(loader.Substitute(recipe.Merge(&messages, entry.Settings), entry.Values(nil, &messages)), &settings, &messages) {
		return messages.Errors()
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
		env = append(env, name+"="+settings.Env[name].Value)
	}

	table := newTable(out)
	fmt.Fprintf(table, "%s: %s\n\nDefaults\n", entry.Name, describe(entry))
	for _, row := range [][2]string{
		{"scope", string(settings.Scope)},
		{"launcher", string(settings.Launcher)},
		{"timeout", entry.Settings.At("timeout").Text},
		{"image", settings.Image},
		{"command", strings.Join(settings.Command, " ")},
		{"args", strings.Join(settings.Args, " ")},
		{"env", strings.Join(env, " ")},
		{"parser", settings.Parser},
		{"expect", strings.Join(settings.Expect, "; ")},
	} {
		if row[1] != "" {
			fmt.Fprintf(table, "  %s\t%s\n", row[0], row[1])
		}
	}
	if len(entry.Parameters) > 0 {
		fmt.Fprintln(table, "\nParameters, for `with`")
	}
	for _, name := range entry.ParameterNames() {
		parameter := entry.Parameters[name]
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", name, parameter.Type, parameter.Default, parameter.Description)
	}
	if format, found := formats.Describe(settings.Parser); found {
		fmt.Fprintln(table, "\nMetrics, for `expect`")
		for _, metric := range format.Metrics {
			fmt.Fprintf(table, "  %s\t%s\n", metric.Name, metric.Description)
		}
	}
	return table.Flush()
}
