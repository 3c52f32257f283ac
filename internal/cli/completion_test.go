package cli

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestCompletion presses Tab in each shell that is installed, and then Enter. In place of seatrial, a function prints
// the arguments that it got, so a Tab that ran the command would show as a line too many.
func TestCompletion(t *testing.T) {
	const standIn = `seatrial() { printf '<%s|%s>\n' ran "$*"; }`
	for shell, start := range map[string]struct{ flags, setup string }{
		"bash": {"--norc --noprofile -i", standIn},
		"zsh":  {"-f -i", "autoload compinit; compinit -u -D; " + standIn},
		"fish": {"--no-config -i", `function seatrial; printf '<%s|%s>\n' ran "$argv"; end`},
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			var script bytes.Buffer
			require.Zero(t, Main([]string{"seatrial", "completion", shell}, nil, &script, os.Stderr))
			folder := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(folder, "manifests"), 0o755))
			for _, name := range []string{"recipe.yaml", "my racks.yaml", "manual.txt", "nodes.json", "script"} {
				require.NoError(t, os.WriteFile(filepath.Join(folder, name), script.Bytes(), 0o644))
			}
			enter := startShell(t, folder, shell, strings.Fields(start.flags))
			require.Equal(t, "ready", enter(start.setup+"; source ./script; seatrial ready"))

			for typed, want := range map[string]string{
				"gen":                                 "generate",
				"--ver":                               "--version",
				"help doc":                            "help doctor",
				"completion z":                        "completion zsh",
				"generate rec":                        "generate recipe.yaml",
				"generate my":                         "generate my racks.yaml",
				"generate recipe.yaml --runner":       "generate recipe.yaml --runner-image",
				"generate recipe.yaml --gpu gb3":      "generate recipe.yaml --gpu gb300",
				"generate recipe.yaml --gpu=rt":       "generate recipe.yaml --gpu=rtxpro6000",
				"generate --platform onp":             "generate --platform onprem",
				"generate - --live rec":               "generate - --live recipe.yaml",
				"generate -- rec":                     "generate -- recipe.yaml",
				"generate recipe.yaml -o man":         "generate recipe.yaml -o manifests",
				"generate recipe.yaml -n rec":         "generate recipe.yaml -n rec",
				"plan recipe.yaml --nodes nod":        "plan recipe.yaml --nodes nodes.json",
				"plan recipe.yaml --nodes sample:hg":  "plan recipe.yaml --nodes sample:hgx-b200",
				"plan recipe.yaml --nodes=sample:aws": "plan recipe.yaml --nodes=sample:aws-h100",
				"plan recipe.yaml --format ht":        "plan recipe.yaml --format ht",
				"report @latest --format ht":          "report @latest --format html",
				"baseline @l":                         "baseline @latest",
				"history rec":                         "history rec",
				"history x < rec":                     "history x",
				"catalog dcg":                         "catalog dcgm-diag",
				"judge --expect 'a > 1' --parser meg": "judge --expect a > 1 --parser megatron",
				"judge --nodes sam":                   "judge --nodes sam",
			} {
				// Shells differ in whether a folder keeps its slash, and a flag its "=".
				assert.Equal(t, want, strings.TrimRight(enter("seatrial "+typed+"\t"), "/="), typed)
			}
		})
	}
}

// startShell returns a function that types a line into a shell, and waits for the stand-in's arguments.
func startShell(t *testing.T, folder, name string, flags []string) func(line string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	shell := exec.CommandContext(ctx, name, flags...)
	shell.Dir, shell.Env = folder, []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TERM=dumb"}
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 50, Cols: 200})
	require.NoError(t, err)
	t.Cleanup(func() {
		cancel()
		terminal.Close()
		_ = shell.Wait() // it was killed
	})

	screen, ran := bufio.NewScanner(terminal), regexp.MustCompile(`<ran\|(.*)>`)
	return func(line string) string {
		_, err := terminal.WriteString(line + "\n")
		require.NoError(t, err)
		var shown []string
		for screen.Scan() {
			if found := ran.FindStringSubmatch(screen.Text()); found != nil {
				return found[1]
			}
			shown = append(shown, screen.Text())
		}
		require.FailNow(t, "the shell ended", "after %q it showed %q", line, shown)
		return ""
	}
}
