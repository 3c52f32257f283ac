package docs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/seatrial/seatrial/internal/cli"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

// otherPrograms may stand in an example, and are never run. The list is there so that a misspelt seatrial fails.
var otherPrograms = strings.Fields(`aicr argo cat cd chmod cp crane ctr dcgmi docker echo git go grep helm install jq kubectl lab less
	mkdir mv oc printf read sha256sum shasum skopeo source ssh-keygen sudo tar`)

// borrowed are the files that examples name, and those of the checkout that stand in for them. The rest are in testdata.
var borrowed = map[string]string{
	"recipe.yaml":             "workflows/nvl72-acceptance.yaml",
	"acceptance.yaml":         "workflows/nvl72-acceptance.yaml",
	"burn-in.yaml":            "workflows/nvl72-burn-in.yaml",
	"nightly.yaml":            "workflows/nvl72-nightly.yaml",
	"repair.yaml":             "workflows/nvl72-repair.yaml",
	"recipes/acceptance.yaml": "workflows/nvl72-acceptance.yaml",
	"recipes/nightly.yaml":    "workflows/nvl72-nightly.yaml",
	"certification.yaml":      "testdata/convert/onprem-gb300-nccl/source.yaml",
	"aicr-recipe.yaml":        "testdata/convert/aicr-gb300/source.yaml",
	"printed-by/aicr":         "testdata/convert/aicr-gb300/source.yaml",
}

// scratch is the working folder of one page's examples.
type scratch struct {
	checkout  string
	makefile  string
	commands  []cli.Command
	variables []string
}

func newScratch(t *testing.T) *scratch {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(checkout, name))
		require.NoError(t, err)
		return data
	}
	files := txtar.Parse(read("internal/test/docs/testdata/files.txtar"))
	for name, source := range borrowed {
		files.Files = append(files.Files, txtar.File{Name: name, Data: read(source)})
	}
	var green bytes.Buffer
	require.NoError(t, (&bundle.Bundle{Run: sample.Green(1, 2, 1)}).Write(&green))
	files.Files = append(files.Files, txtar.File{Name: "run.tar.gz", Data: green.Bytes()})
	folder := t.TempDir()
	require.NoError(t, txtar.Write(files, folder))
	require.NoError(t, os.CopyFS(filepath.Join(folder, "workflows"), os.DirFS(filepath.Join(checkout, "workflows"))))
	t.Chdir(folder)

	// With no kubeconfig, client-go would fall back on the cluster that the test's own pod is in.
	t.Setenv("KUBECONFIG", filepath.Join(folder, "no-kubeconfig"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")

	reference, err := cli.Describe()
	require.NoError(t, err)
	return &scratch{checkout: checkout, makefile: string(read("Makefile")), commands: reference.Commands}
}

var saysExit = regexp.MustCompile(`\bexits (?:with )?(\d)\b`)

// tryScript takes a script's commands in the order written, whatever joins them, and gives each the output of the
// one before. It returns the outcome of the last. Where a page shows that, the exit code need not be 0.
func (s *scratch) tryScript(text string, outputShown bool) (outcome, error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return outcome{}, err
	}
	var last outcome
	var mistakes []error
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				value, err := expand.Literal(s.expansion(), node.Value)
				s.variables, mistakes = append(s.variables, node.Name.Value+"="+value), append(mistakes, err)
			}
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				last, err = s.run(call, node.Redirs, last.stdout)
				line, want := strings.Split(text, "\n")[node.End().Line()-1], 0
				if said := saysExit.FindStringSubmatch(line); said != nil {
					want, _ = strconv.Atoi(said[1])
				} else if outputShown {
					want = last.code
				}
				if last.isOurs && last.code != want && !strings.Contains(last.stderr, "seatrial: cannot reach a cluster") {
					err = fmt.Errorf("%s: exited with %d, not %d: %s", line, last.code, want, last.stderr)
				}
				mistakes = append(mistakes, err)
			}
		}
		return true
	})
	return last, errors.Join(mistakes...)
}

// expansion leaves what is inside $(…) and <(…) to the walk, which comes to it next.
func (s *scratch) expansion() *expand.Config {
	folder, _ := os.Getwd()
	return &expand.Config{
		Env:       expand.ListEnviron(append([]string{"PWD=" + folder, "HOME=" + folder}, s.variables...)...),
		ReadDir2:  os.ReadDir,
		CmdSubst:  func(out io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(out, "output"); return err },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "pipe", nil },
	}
}

type outcome struct {
	isOurs         bool
	code           int
	stdout, stderr string
}

func (s *scratch) run(call *syntax.CallExpr, redirections []*syntax.Redirect, stdin string) (outcome, error) {
	args, err := expand.Fields(s.expansion(), call.Args...)
	if err != nil || len(args) == 0 {
		return outcome{}, cmp.Or(err, errors.New("a command has no name"))
	}
	if len(args) > 2 && args[0] == "go" && args[1] == "run" && path.Base(args[2]) == "seatrial" {
		args = args[2:]
	}
	var result outcome
	switch program := path.Base(args[0]); {
	case program == "seatrial":
		var stdout, stderr bytes.Buffer
		code := cli.Main(args, strings.NewReader(stdin), &stdout, &stderr)
		result = outcome{true, code, stdout.String(), stderr.String()}
	case program == "make":
		return result, s.checkTargets(args[1:])
	case slices.Contains(otherPrograms, program):
		printed, _ := os.ReadFile("printed-by/" + program) // most print nothing that an example reads
		result.stdout = string(printed)
	default:
		return result, fmt.Errorf("%s is no program that the examples are known to use; if it is right, add it to otherPrograms", program)
	}
	for _, redirection := range redirections {
		// Only a file of the scratch folder is written.
		if name := redirection.Word.Lit(); redirection.Op == syntax.RdrOut && redirection.N == nil && filepath.IsLocal(name) {
			err, result.stdout = save(name, result.stdout), ""
		}
	}
	return result, err
}

func save(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
}

func (s *scratch) checkTargets(args []string) error {
	for _, target := range args {
		if !strings.Contains(target, "=") && !regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(target)+`:`).MatchString(s.makefile) {
			return fmt.Errorf("the Makefile has no target %s", target)
		}
	}
	return nil
}

// checkMention checks the names in a command that a sentence mentions. Its operands stand for anything, so it is not run.
func (s *scratch) checkMention(text string) error {
	before, _, _ := strings.Cut(text, " | ")
	words := strings.Fields(before)
	switch {
	case len(words) > 1 && words[0] == "make":
		return s.checkTargets(words[1:])
	case len(words) < 2 || words[0] != "seatrial" || slices.Contains([]string{"--help", "--version", "help"}, words[1]):
		return nil
	}
	i := slices.IndexFunc(s.commands, func(command cli.Command) bool { return command.Name == words[1] })
	if i < 0 {
		return fmt.Errorf("seatrial has no command %s", words[1])
	}
	for _, word := range words[2:] {
		word, _, _ = strings.Cut(word, "=")
		named := func(flag cli.Flag) bool { return word == "--"+flag.Name || word == "-"+flag.Short }
		if len(word) > 1 && word[0] == '-' && word != "--help" && !slices.ContainsFunc(s.commands[i].Flags, named) {
			return fmt.Errorf("seatrial %s has no flag %s", words[1], word)
		}
	}
	return nil
}
