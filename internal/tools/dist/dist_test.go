package main

import (
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/version"
)

// testDist builds from a small tree whose files have the given time. Each binary is the text "PROGRAM for PLATFORM".
func testDist(t *testing.T, modified time.Time) dist {
	t.Helper()
	source := fstest.MapFS{}
	for name := range strings.FieldsSeq(`README.md go.mod docs/a.md docs/a.md~ docs/.a.md.swp docs/images/a.png
		workflows/a.yaml workflows/a.json workflows/generated/a.yaml
		charts/seatrial/Chart.yaml charts/seatrial/templates/_a.tpl charts/seatrial/.hidden/a`) {
		source[name] = &fstest.MapFile{Data: []byte(name), ModTime: modified}
	}
	roots := filepath.Join(t.TempDir(), "roots.pem")
	require.NoError(t, os.WriteFile(roots, []byte("roots"), 0o666))
	return dist{
		source:    source,
		folder:    filepath.Join(t.TempDir(), "dist"),
		imageName: "seatrial-runner:1.2.3",
		roots:     roots,
		compile: func(program, system, arch string) ([]byte, error) {
			return fmt.Appendf(nil, "%s for %s/%s", program, system, arch), nil
		},
	}
}

// listArchive gives each entry as "MODE NAME: CONTENT".
func listArchive(t *testing.T, path string) []string {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	uncompressed, err := gzip.NewReader(file)
	require.NoError(t, err)
	entries, err := tarfile.Read(uncompressed)
	require.NoError(t, err)
	var list []string
	for _, e := range entries {
		list = append(list, fmt.Sprintf("%o %s: %s", e.Mode, e.Name, e.Content))
	}
	return list
}

func TestArchivesHoldWhatAUserNeeds(t *testing.T) {
	d := testDist(t, time.Now())
	err := d.build(supportedPlatforms, "")
	require.NoError(t, err)

	for _, platform := range supportedPlatforms {
		top := "seatrial-" + version.Version + "-" + strings.ReplaceAll(platform, "/", "-")
		want := []string{"755 " + top + "/seatrial: seatrial for " + platform}
		for _, name := range []string{"README.md", "docs/a.md", "docs/images/a.png", "workflows/a.yaml", "workflows/a.json"} {
			want = append(want, "644 "+top+"/"+name+": "+name)
		}
		require.Equal(t, want, listArchive(t, filepath.Join(d.folder, top+".tar.gz")))
	}
	require.Equal(t, []string{
		"644 seatrial/Chart.yaml: charts/seatrial/Chart.yaml",
		"644 seatrial/templates/_a.tpl: charts/seatrial/templates/_a.tpl",
	}, listArchive(t, filepath.Join(d.folder, "seatrial-"+version.Version+".tgz")))
}

func TestBuildIsReproducible(t *testing.T) {
	checksums := func(d dist, platforms ...string) string {
		require.NoError(t, d.build(platforms, ""))
		text, err := os.ReadFile(filepath.Join(d.folder, checksumsFile))
		require.NoError(t, err)
		return string(text)
	}
	first := checksums(testDist(t, time.Unix(1e9, 0)), "linux/amd64", "linux/arm64")
	second := checksums(testDist(t, time.Now()), "linux/arm64", "linux/amd64", "linux/arm64")
	require.Contains(t, first, "seatrial-runner-")
	require.Equal(t, first, second)
}

func TestChecksumsCoverOnlyThisBuild(t *testing.T) {
	d := testDist(t, time.Now())
	err := d.build(supportedPlatforms, "")
	require.NoError(t, err)
	foreign := filepath.Join(d.folder, "e2e-runner.tar")
	require.NoError(t, os.WriteFile(foreign, nil, 0o666))

	err = d.build([]string{"darwin/arm64"}, "")
	require.NoError(t, err)
	var want strings.Builder
	for _, pattern := range []string{"seatrial-%s.tgz", "seatrial-runner-%s.tar", "seatrial-%s-darwin-arm64.tar.gz"} {
		name := fmt.Sprintf(pattern, version.Version)
		data, err := os.ReadFile(filepath.Join(d.folder, name))
		require.NoError(t, err)
		fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(data), name)
	}
	checksums, err := os.ReadFile(filepath.Join(d.folder, checksumsFile))
	require.NoError(t, err)
	require.Equal(t, want.String(), string(checksums))
	require.FileExists(t, foreign)
}

func TestFailedBuildLeavesNoChecksums(t *testing.T) {
	d := testDist(t, time.Now())
	err := d.build(supportedPlatforms, "")
	require.NoError(t, err)

	d.compile = func(_, _, _ string) ([]byte, error) { return nil, errors.New("does not compile") }
	err = d.build(supportedPlatforms, "")
	require.ErrorContains(t, err, "does not compile")
	require.NoFileExists(t, filepath.Join(d.folder, checksumsFile))
}

func TestMistakesAreRefusedBeforeWriting(t *testing.T) {
	d := testDist(t, time.Now())
	err := d.build([]string{"linux/amd64", "macos/arm64"}, "")
	require.ErrorContains(t, err, `"macos/arm64" is not one of darwin/amd64`)

	d.source = fstest.MapFS{}
	err = d.build(supportedPlatforms, "")
	require.ErrorContains(t, err, "from the repository's root")
	require.NoDirExists(t, d.folder)
}
