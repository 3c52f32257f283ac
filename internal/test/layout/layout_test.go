// Package layout holds the tree to the design in docs/architecture.md.
package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root   = "../../.."
	module = "github.com/seatrial/seatrial/"
)

// tiers lists folders from the top down. A package may import its own tier and those below.
var tiers = [][]string{
	{"cmd", "internal/test", "internal/tools"},
	{"internal/cli"},
	{"internal/runner", "internal/report"},
	{"generator", "internal/results", "internal/agent"},
	{"catalog", "workflows", "internal/fleet"},
	{"platforms", "internal/evidence"},
	{"internal/recipe", "internal/plan"},
	{"internal/kube", "internal/yamltree", "internal/text", "internal/version"},
}

// narrower names what some folders must not import, though their tier would let them.
var narrower = map[string][]string{
	"generator/argo": {"generator/compile", "generator/convert", "catalog", "platforms", "internal/fleet", "internal/recipe"},
	"generator":      {"internal/kube"},

	"internal/results/verdict": {"internal/kube", "internal/results/store"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

func tierOf(path string) int {
	return slices.IndexFunc(tiers, func(folders []string) bool { return withinAny(path, folders) })
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = root
	out, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(out), module+"internal/cli ")
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		assert.GreaterOrEqual(t, tierOf(importer), 0, "%s is in no tier", importer)
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			assert.False(t, ours && tierOf(imported) < tierOf(importer), "%s imports %s, which is above it", importer, imported)
			for folder, banned := range narrower {
				assert.False(t, ours && within(importer, folder) && withinAny(imported, banned), "%s must not import %s", importer, imported)
			}
		}
	}
}

func TestInternalHasFewFolders(t *testing.T) {
	folders, err := os.ReadDir(root + "/internal")
	require.NoError(t, err)
	assert.LessOrEqual(t, len(folders), 16)
}
