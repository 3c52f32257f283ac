package main

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results/tarfile"
)

// buildImage returns the path of the archive, which is all that it may write.
func buildImage(t *testing.T, d dist) string {
	t.Helper()
	require.NoError(t, d.build([]string{"linux/amd64", "linux/arm64"}, "image.tar"))
	written, err := filepath.Glob(filepath.Join(d.folder, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(d.folder, "image.tar")}, written)
	return written[0]
}

func readTar(t *testing.T, r io.Reader) []tarfile.Entry {
	t.Helper()
	entries, err := tarfile.Read(r)
	require.NoError(t, err)
	return entries
}

// openArchive returns the archive's one image and the descriptor that names it.
func openArchive(t *testing.T, path string) (v1.ImageIndex, v1.Descriptor) {
	t.Helper()
	archive, err := os.ReadFile(path)
	require.NoError(t, err)
	dir := t.TempDir()
	for _, e := range readTar(t, bytes.NewReader(archive)) {
		file := filepath.Join(dir, e.Name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, e.Content, 0o644))
	}
	top, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	manifest, err := top.IndexManifest()
	require.NoError(t, err)
	require.Len(t, manifest.Manifests, 1)
	index, err := top.ImageIndex(manifest.Manifests[0].Digest)
	require.NoError(t, err)
	return index, manifest.Manifests[0]
}

func TestArchiveHoldsTheRunnerForEachPlatform(t *testing.T) {
	index, descriptor := openArchive(t, buildImage(t, testDist(t, time.Now())))
	require.NoError(t, validate.Index(index))
	require.Regexp(t, `^docker\.\w+/library/seatrial-runner:1\.2\.3$`, descriptor.Annotations["io.containerd.image.name"])
	manifest, err := index.IndexManifest()
	require.NoError(t, err)
	require.Len(t, manifest.Manifests, 2)
	for i, arch := range []string{"amd64", "arm64"} {
		require.Equal(t, "linux/"+arch, manifest.Manifests[i].Platform.String())
		image, err := index.Image(manifest.Manifests[i].Digest)
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		require.Equal(t, arch, config.Architecture)
		require.Equal(t, []string{"/seatrial-runner"}, config.Config.Entrypoint)
		require.Equal(t, "65532:65532", config.Config.User)
		require.Subset(t, readTar(t, mutate.Extract(image)), []tarfile.Entry{
			{Name: "seatrial-runner", Mode: 0o755, Content: []byte("seatrial-runner for linux/" + arch)},
			{Name: "etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Content: []byte("roots")},
			{Name: "tmp", Mode: 0o1777, Content: []byte{}},
		})
	}
}

func TestPushSendsWhatTheArchiveHolds(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	d := testDist(t, time.Now())
	d.imageName, d.push = server.Listener.Addr().String()+"/seatrial-runner:1.2.3", true
	archive := buildImage(t, d)

	tag, err := name.NewTag(d.imageName)
	require.NoError(t, err)
	pushed, err := remote.Head(tag)
	require.NoError(t, err)
	index, err := remote.Index(tag)
	require.NoError(t, err)
	require.NoError(t, validate.Index(index), "every layer of every platform arrived")
	_, archived := openArchive(t, archive)
	require.Equal(t, archived.Digest, pushed.Digest)
	require.Equal(t, d.imageName, archived.Annotations["io.containerd.image.name"])
}

func TestBadOptionsAreRefusedBeforeCompiling(t *testing.T) {
	for message, spoil := range map[string]func(*dist){
		"-name":                  func(d *dist) { d.imageName = "Not A Name" },
		"-ca-certificates":       func(d *dist) { d.roots += ".missing" },
		"includes your registry": func(d *dist) { d.push = true },
	} {
		d := testDist(t, time.Now())
		d.compile = func(_, _, _ string) ([]byte, error) { return nil, errors.New("compiled") }
		spoil(&d)
		require.ErrorContains(t, d.build([]string{"linux/amd64"}, "image.tar"), message)
		require.ErrorContains(t, d.build([]string{"linux/amd64", "arm64"}, "image.tar"), `"arm64" is not one of`)
	}
}
