//go:build install

package install

import (
	"debug/buildinfo"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/version"
)

// requireWorks runs a binary in an unrelated folder, on a recipe from `recipes`, and compares its output with that in `tree`.
func requireWorks(t *testing.T, binary, recipes, tree string) {
	t.Helper()
	const recipe = "nvl72-acceptance.yaml"
	folder := t.TempDir()
	write(t, folder, recipe, read(t, recipes, "workflows", recipe))
	require.Equal(t, read(t, tree, "workflows/generated", recipe), run(t, folder, binary, "generate", recipe))
	require.Contains(t, run(t, folder, binary, "--version"), "seatrial version "+version.Version)
	requireDemo(t, folder, binary)
}

// requireDemo runs a command line, with demo added, in a folder.
func requireDemo(t *testing.T, folder, program string, args ...string) {
	t.Helper()
	require.Contains(t, run(t, folder, program, append(args, "demo")...), "FAILED  made-up-demo: 3 bad trays")
	require.Contains(t, read(t, folder, "seatrial-demo.html"), "Xid 149")
}

func TestChecksumsVerify(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(dist, "seatrial*"))
	require.NoError(t, err)
	require.Len(t, files, 3, "an archive, the image and the chart")
	verified := run(t, dist, "sha256sum", "--strict", "-c", "SHA256SUMS")
	for _, file := range files {
		require.Contains(t, verified, filepath.Base(file)+": OK")
	}
}

func TestBinaryFromTheArchive(t *testing.T) {
	binary := filepath.Join(unpacked, "seatrial")
	requireWorks(t, binary, unpacked, repository)

	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	require.Subset(t, info.Settings, []debug.BuildSetting{{Key: "CGO_ENABLED", Value: "0"}, {Key: "-trimpath", Value: "true"}})
}

func TestRecipesInTheArchiveFindTheirSchema(t *testing.T) {
	recipes, err := filepath.Glob(filepath.Join(unpacked, "workflows/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, recipes)
	schema := run(t, unpacked, "./seatrial", "schema")
	for _, recipe := range recipes {
		firstLine, _, _ := strings.Cut(read(t, recipe), "\n")
		_, path, found := strings.Cut(firstLine, "$schema=")
		require.True(t, found, recipe)
		require.JSONEq(t, schema, read(t, filepath.Dir(recipe), path))
	}
}
