package cli

import (
	"embed"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// The scripts hold every word that they offer. The library's own would run the half-typed command with a flag
// added, and after a "--" that flag is an operand, so the command would really run.
//
//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "Print the script that completes commands, flags and their values in a shell",
		ArgsUsage: strings.Join(shells, "|"),
		Description: `Put your shell's line in its start-up file. Pressing Tab runs nothing and reaches no cluster, so the names of runs
and of a site's own checks are not completed.

   source <(seatrial completion bash)   # ~/.bashrc
   source <(seatrial completion zsh)    # ~/.zshrc, after compinit
   seatrial completion fish | source    # ~/.config/fish/config.fish`,
		Action: printCompletion,
	}
}

func printCompletion(c *cli.Context) error {
	shell := c.Args().First()
	if c.NArg() != 1 {
		return usageErrorf(c, "completion needs one shell: %s", strings.Join(shells, ", "))
	}
	if !slices.Contains(shells, shell) {
		return usageErrorf(c, "%s", yamltree.Unknown("shell", shell, shells))
	}
	reference, err := Describe()
	if err != nil {
		return err
	}
	script, err := template.New(shell+".tmpl").Funcs(template.FuncMap{
		"words":  func(words []string) string { return strings.Join(words, " ") },
		"quoted": strings.NewReplacer(`'`, `'\''`).Replace,          // for between single quotes
		"spec":   strings.NewReplacer(":", `\:`, "]", `\]`).Replace, // for a part of a spec of zsh's _arguments
	}).ParseFS(completionScripts, "completion/"+shell+".tmpl")
	if err != nil {
		return err
	}
	return script.Execute(c.App.Writer, reference)
}
