//go:build unix

package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator"
)

// inGeneratedFolder moves to a new folder that holds the recipes a.yaml and b.yaml, and their manifests in out.
// It gives up root's rights, which no file mode stops.
func inGeneratedFolder(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o777))
	t.Chdir(dir)
	if os.Geteuid() == 0 {
		const nobody = 65534
		require.NoError(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	for _, name := range []string{"a", "b"} {
		text := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: %s}, spec: {platform: onprem, gpu: h100, checks: [{use: nccl-loopback-nvswitch}]}}"
		require.NoError(t, os.WriteFile(name+".yaml", fmt.Appendf(nil, text, name), 0o666))
	}
	code, output := generateBoth()
	require.Equal(t, exitOK, code, output)
}

func generateBoth(flags ...string) (code int, output string) {
	var out strings.Builder
	code = Main(append([]string{"seatrial", "generate", "a.yaml", "b.yaml", "-o", "out"}, flags...), nil, &out, &out)
	return code, out.String()
}

// folderState gives the mode and content of everything under the current folder.
func folderState(t *testing.T) map[string]string {
	t.Helper()
	state := map[string]string{}
	require.NoError(t, filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		state[path] = info.Mode().String()
		if info.Mode().IsRegular() {
			state[path] += string(contentOf(t, path))
		}
		return nil
	}))
	return state
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func moveBehindLink(t *testing.T, path, to string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o777))
	require.NoError(t, os.Rename(path, to))
	require.NoError(t, os.Symlink(filepath.Join("..", to), path))
}

func makeReadOnly(t *testing.T, folder string) {
	t.Helper()
	require.NoError(t, os.Chmod(folder, 0o555))
	t.Cleanup(func() { require.NoError(t, os.Chmod(folder, 0o755)) })
}

func TestFailedGenerateChangesNothing(t *testing.T) {
	for message, spoil := range map[string]func(*testing.T){
		"b.yaml:1:": func(t *testing.T) {
			require.NoError(t, os.WriteFile("b.yaml", bytes.ReplaceAll(contentOf(t, "b.yaml"), []byte("nccl"), []byte("x")), 0o666))
		},
		`is also named "a"`: func(t *testing.T) {
			require.NoError(t, os.WriteFile("b.yaml", contentOf(t, "a.yaml"), 0o666))
		},
		"out/b.yaml is not a file": func(t *testing.T) {
			require.NoError(t, os.Remove("out/b.yaml"))
			require.NoError(t, os.Mkdir("out/b.yaml", 0o777))
		},
		"out/b.yaml was not generated": func(t *testing.T) {
			require.NoError(t, os.WriteFile("out/b.yaml", contentOf(t, "b.yaml"), 0o666))
		},
		"cannot write out/a.yaml, so nothing was changed": func(t *testing.T) { makeReadOnly(t, "out") },
		"cannot write out/b.yaml, so nothing was changed": func(t *testing.T) {
			moveBehindLink(t, "out/b.yaml", "elsewhere/b.yaml")
			makeReadOnly(t, "elsewhere")
		},
		"out/b.yaml is a link to ../elsewhere/b.yaml, which does not exist": func(t *testing.T) {
			moveBehindLink(t, "out/b.yaml", "elsewhere/b.yaml")
			require.NoError(t, os.Remove("elsewhere/b.yaml"))
		},
		"out/b.yaml is a link, and writing it would replace out/gone.yaml": func(t *testing.T) {
			require.NoError(t, os.Remove("out/b.yaml"))
			require.NoError(t, os.Symlink("gone.yaml", "out/b.yaml"))
		},
		"out/a.yaml is a link, and writing it would replace out/gone.yaml": func(t *testing.T) {
			moveBehindLink(t, "out/gone.yaml", "elsewhere/gone.yaml")
			require.NoError(t, os.Remove("out/a.yaml"))
			require.NoError(t, os.Symlink("gone.yaml", "out/a.yaml"))
		},
		"out/b.yaml is a link, and writing it would replace out/a.yaml": func(t *testing.T) {
			require.NoError(t, os.Remove("out/b.yaml"))
			require.NoError(t, os.Symlink("a.yaml", "out/b.yaml"))
		},
	} {
		t.Run(strings.ReplaceAll(message, "/", " "), func(t *testing.T) {
			inGeneratedFolder(t)
			require.NoError(t, os.WriteFile("out/gone.yaml", contentOf(t, "out/a.yaml"), 0o666))
			spoil(t)
			before := folderState(t)
			code, output := generateBoth("--namespace", "other", "--prune")
			require.Equal(t, exitFailed, code)
			require.Contains(t, output, message)
			require.Equal(t, before, folderState(t))
		})
	}
}

func TestGenerateKeepsLinksAndModes(t *testing.T) {
	inGeneratedFolder(t)
	moveBehindLink(t, "out/a.yaml", "elsewhere/a.yaml")
	moveBehindLink(t, "out/b.yaml", "out/below/b.yaml")
	require.NoError(t, os.Chmod("elsewhere/a.yaml", 0o400))

	code, output := generateBoth("--namespace", "other", "--prune")
	require.Equal(t, exitOK, code, output)
	state := folderState(t)
	require.Regexp(t, `^L`, state["out/a.yaml"])
	require.Regexp(t, `^L`, state["out/b.yaml"])
	require.Regexp(t, `(?s)^-r--------.*namespace: other`, state["elsewhere/a.yaml"])
	require.Contains(t, state["out/below/b.yaml"], "namespace: other")
}

func TestPruneRemovesOnlyWholeOutputs(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: q}\n"
	generated := func(name, format string) string {
		recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: " + name +
			"}, spec: {gpu: h100, schedule: {cron: 0 2 * * *}, checks: [{use: nccl-loopback-nvswitch}]}}"
		var out, notices strings.Builder
		require.Equal(t, exitOK, Main([]string{"seatrial", "generate", "-", "--format", format}, strings.NewReader(recipe), &out, &notices), &notices)
		return out.String()
	}
	for format, otherFormat := range map[string]string{formatManifests: formatHelmValues, formatHelmValues: formatManifests} {
		whole := generated("q", format)
		for name, file := range map[string]struct {
			text   string
			pruned bool
		}{
			"as written":        {whole, true},
			"from Windows":      {"\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), true},
			"over a MiB":        {strings.Replace(whole, "\n", "\n# "+strings.Repeat("x", 1<<20)+"\n", 1), format == formatManifests},
			"another recipe's":  {text: generated("r", format)},
			"another format":    {text: generated("q", otherFormat)},
			"two recipes":       {text: whole + "---\n" + generated("r", format)},
			"a value appended":  {text: whole + "labelNodes: true\n"},
			"an object added":   {text: whole + "--- # ours\n" + configMap},
			"a note added":      {text: whole + "---\n# ours\n"},
			"no longer YAML":    {text: whole + "}\n"},
			"only a first line": {text: generatedMark + "\n" + configMap},
		} {
			t.Run(format+" "+name, func(t *testing.T) {
				inGeneratedFolder(t)
				require.NoError(t, os.WriteFile("out/q.yaml", []byte(file.text), 0o666))
				code, output := generateBoth("--prune", "--format", format)
				require.Equal(t, exitOK, code, output)
				if file.pruned {
					require.NoFileExists(t, "out/q.yaml")
					return
				}
				require.Equal(t, file.text, string(contentOf(t, "out/q.yaml")))
				require.Regexp(t, `notice: out/q.yaml .* --prune leaves it`, output)
			})
		}
	}
}

func TestCurrentFilesAreNotRewritten(t *testing.T) {
	inGeneratedFolder(t)
	fromWindows := "\ufeff" + strings.ReplaceAll(string(contentOf(t, "out/b.yaml")), "\n", "\r\n")
	require.NoError(t, os.WriteFile("out/b.yaml", []byte(fromWindows), 0o666))
	longAgo := time.Unix(1e9, 0)
	paths := []string{"out/a.yaml", "out/b.yaml"}
	for _, path := range paths {
		require.NoError(t, os.Chtimes(path, longAgo, longAgo))
	}

	for _, flags := range [][]string{{"--check"}, nil} {
		code, output := generateBoth(flags...)
		require.Equal(t, exitOK, code, output)
		require.Empty(t, output)
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.True(t, info.ModTime().Equal(longAgo), path)
	}

	code, output := generateBoth("--check", "--namespace", "other")
	require.Equal(t, exitFailed, code)
	require.NotRegexp(t, `(?m)^-[^-]`, output, "line ends are no part of the diff")
}

func TestHelmValuesHoldAnyNameAndText(t *testing.T) {
	texts := []string{"a: b\n", "a: |\n  space \n\ttab\n", "a: é🙂\u2028x\u0085y\n", "a: 1\n---\nb: |+\n  c\n\n"}
	for _, name := range []string{"a", "no", "y", "on", "null", "123", "1e3", "0x1f", "0o7", "2026-01-01"} {
		for _, text := range texts {
			text = generatedMark + "\n" + text
			data, err := helmValues(generator.File{Name: name + ".yaml", Data: []byte(text)})
			require.NoError(t, err)
			var values struct{ Workflows map[string]string }
			require.NoError(t, yaml.Unmarshal(data, &values), "Helm reads values with this library")
			require.Equal(t, map[string]string{name: text}, values.Workflows)
		}
	}
}
