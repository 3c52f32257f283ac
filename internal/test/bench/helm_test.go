package bench

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const acceptanceRecipe = "../../../workflows/nvl72-acceptance.yaml"

// BenchmarkAgainstHelm holds generate to the wall time of `helm template`.
func BenchmarkAgainstHelm(b *testing.B) {
	helm, err := exec.LookPath("helm")
	require.NoError(b, err, "this benchmark needs helm on PATH")
	seatrial := buildCLI(b)
	generate := func() string { return output(b, seatrial, "generate", acceptanceRecipe) }
	manifest := generate()
	chart := writeChart(b, manifest)
	template := func() string { return output(b, helm, "template", chart) }

	_, rendered, _ := strings.Cut(template(), "# Source: same/templates/manifest.yaml\n")
	require.Equal(b, strings.TrimSpace(manifest), strings.TrimSpace(rendered))

	requireRatio(b, 1, contender{"generate", func() { generate() }}, contender{"helm", func() { template() }})
}

// writeChart makes the chart that costs helm least: it has no values, and its one template copies a file.
func writeChart(b *testing.B, manifest string) string {
	b.Helper()
	folder := b.TempDir()
	require.NoError(b, os.CopyFS(folder, fstest.MapFS{
		"Chart.yaml":              {Data: []byte("{apiVersion: v2, name: same, version: 1.0.0}")},
		"manifest.yaml":           {Data: []byte(manifest)},
		"templates/manifest.yaml": {Data: []byte(`{{ .Files.Get "manifest.yaml" }}`)},
	}))
	return folder
}
