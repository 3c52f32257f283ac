package release

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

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

func testImage(t *testing.T) Image {
	t.Helper()
	dir := t.TempDir()
	roots := filepath.Join(dir, "roots.pem")
	require.NoError(t, os.WriteFile(roots, []byte("roots"), 0o644))
	return Image{
		Name:      "seatrial-runner:1.2.3",
		Platforms: []string{"linux/amd64", "linux/arm64"},
		Roots:     roots,
		Archive:   filepath.Join(dir, "dist", "image.tar"),
	}
}

func compileName(_ context.Context, program string, platform v1.Platform) ([]byte, error) {
	return []byte(program + " for " + platform.Architecture), nil
}

func build(t *testing.T, image Image) {
	t.Helper()
	_, err := image.Build(t.Context(), compileName)
	require.NoError(t, err)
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
	spec := testImage(t)
	build(t, spec)

	index, descriptor := openArchive(t, spec.Archive)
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
			{Name: "seatrial-runner", Mode: 0o755, Content: []byte("seatrial-runner for " + arch)},
			{Name: "etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Content: []byte("roots")},
			{Name: "tmp", Mode: 0o1777, Content: []byte{}},
		})
	}
}

func TestArchiveIsReproducible(t *testing.T) {
	archive := func() []byte {
		spec := testImage(t)
		build(t, spec)
		data, err := os.ReadFile(spec.Archive)
		require.NoError(t, err)
		return data
	}
	first, second := archive(), archive()
	require.Equal(t, first, second)
}

func TestPushSendsWhatTheArchiveHolds(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	spec := testImage(t)
	spec.Name, spec.Push = server.Listener.Addr().String()+"/seatrial-runner:1.2.3", true
	build(t, spec)

	tag, err := name.NewTag(spec.Name)
	require.NoError(t, err)
	pushed, err := remote.Head(tag)
	require.NoError(t, err)
	index, err := remote.Index(tag)
	require.NoError(t, err)
	require.NoError(t, validate.Index(index), "every layer of every platform arrived")
	_, archived := openArchive(t, spec.Archive)
	require.Equal(t, archived.Digest, pushed.Digest)
	require.Equal(t, spec.Name, archived.Annotations["io.containerd.image.name"])
}

func TestBadOptionsAreRefusedBeforeCompiling(t *testing.T) {
	for message, spoil := range map[string]func(*Image){
		"-name":                  func(o *Image) { o.Name = "Not A Name" },
		"linux/ARCH":             func(o *Image) { o.Platforms = []string{"linux/amd64", "arm64"} },
		"-ca-certificates":       func(o *Image) { o.Roots += ".missing" },
		"includes your registry": func(o *Image) { o.Push = true },
	} {
		spec := testImage(t)
		spoil(&spec)
		_, err := spec.Build(t.Context(), func(context.Context, string, v1.Platform) ([]byte, error) {
			return nil, errors.New("compiled")
		})
		require.ErrorContains(t, err, message)
	}
}
