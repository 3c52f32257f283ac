package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/generator"
)

const (
	formatManifests  = "manifests"
	formatHelmValues = "helm-values"
)

func generateCommand() *cli.Command {
	return &cli.Command{
		Name:      "generate",
		Usage:     "Compile recipes into Argo WorkflowTemplates",
		ArgsUsage: "RECIPE...",
		Description: `Needs no cluster, and the same input always gives the same bytes. "-" is standard input.

   seatrial generate acceptance.yaml | kubectl apply --server-side -f -
   seatrial generate acceptance.yaml --live | kubectl apply --server-side -f -
   seatrial generate recipes/*.yaml --gpu gb300 -o manifests
   seatrial generate recipes/*.yaml --gpu gb300 -o manifests --check
   seatrial generate recipes/*.yaml --format helm-values > workflows.yaml`,
		Flags: append(compileFlags(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write NAME.yaml for each recipe into `DIR`, not to standard output"},
			formatFlag(formatManifests, formatHelmValues),
			&cli.BoolFlag{Name: "check", Usage: "with -o, write nothing, and exit 1 with a diff if the files are out of date"},
			&cli.BoolFlag{Name: "prune", Usage: "with -o, remove generated files that none of these recipes makes"},
		),
		Action: generate,
	}
}

func generate(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "generate needs a recipe file, or - for standard input")
	}
	folder := c.String("output")
	toStdout := folder == "" || folder == "-"
	for _, flag := range []string{"check", "prune"} {
		if toStdout && c.Bool(flag) {
			return usageErrorf(c, "--%s needs -o DIR, the folder that holds the generated files", flag)
		}
	}
	compiled, _, err := compileRecipes(c)
	if err != nil {
		return err
	}
	files := compiled.Files
	encode := joinManifests
	if c.String("format") == formatHelmValues {
		encode = helmValues
	}
	if toStdout {
		data, err := encode(files...)
		if err == nil {
			_, err = c.App.Writer.Write(data)
		}
		return err
	}
	for i := range files {
		if files[i].Data, err = encode(files[i]); err != nil {
			return err
		}
	}
	return generateInto(c, folder, files)
}

func joinManifests(files ...generator.File) ([]byte, error) {
	var manifests [][]byte
	for _, file := range files {
		manifests = append(manifests, file.Data)
	}
	return bytes.Join(manifests, []byte("---\n")), nil
}

func generateInto(c *cli.Context, folder string, files []generator.File) error {
	changes, orphans, err := compareFolder(folder, files)
	if err != nil {
		return err
	}
	for _, orphan := range orphans {
		switch format := c.String("format"); {
		case !isWholeOutput(orphan, format):
			printNotice(c, orphan.path+" holds generated text, but is not as -o writes a file in the format "+format+
				", so --prune leaves it; if it is out of use, delete it")
		case c.Bool("prune"):
			changes = append(changes, orphan)
		default: // not a fault, since another command may generate into the same folder
			printNotice(c, orphan.path+" was generated from none of these recipes; if its recipe is gone, "+
				"delete it or use --prune, or it will still be deployed")
		}
	}
	if c.Bool("check") {
		return showChanges(c, folder, changes)
	}
	_, absent := os.Stat(folder)
	if err := applyChanges(folder, changes); err != nil {
		return err
	}
	if absent != nil && looksLikeFormatOrFile(folder) {
		printNotice(c, "made the folder "+folder+": -o names a folder, not a format or a file; without -o, the YAML goes to standard output")
	}
	for _, change := range changes {
		if change.want == nil {
			printNotice(c, "removed "+change.path)
		}
	}
	return nil
}

// looksLikeFormatOrFile knows what -o means to kubectl and to compilers.
func looksLikeFormatOrFile(folder string) bool {
	formats := []string{".yaml", ".yml", ".json"}
	return slices.Contains(formats, "."+folder) || slices.Contains(formats, filepath.Ext(folder))
}

func showChanges(c *cli.Context, folder string, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		if _, err := c.App.Writer.Write(change.diff()); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s is out of date; to update it, run the same command without --check", folder)
}

func printNotice(c *cli.Context, notice string) { fmt.Fprintln(c.App.ErrWriter, "notice:", notice) }
