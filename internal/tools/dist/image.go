package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/version"
)

const rootsPath = "etc/ssl/certs/ca-certificates.crt"

// writeImage builds the runner's image for the platforms' architectures, and pushes it if asked to.
func (d *dist) writeImage(file string, platforms []string) error {
	tag, err := name.NewTag(d.imageName)
	if err != nil {
		return fmt.Errorf("-name: %w", err)
	}
	if d.push && !strings.Contains(d.imageName, "/") {
		return fmt.Errorf("cannot push %s: give a name that includes your registry", d.imageName)
	}
	var architectures []string
	for _, platform := range platforms {
		architectures = append(architectures, path.Base(platform))
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arch := range distinct(architectures) {
		image, err := d.image(arch)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	if err := d.writeLayout(file, tag, index); err != nil {
		return err
	}
	if d.push {
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", d.imageName, err)
		}
	}
	digest, err := index.Digest()
	fmt.Printf("%s@%s\n", d.imageName, digest)
	return err
}

func (d *dist) image(arch string) (v1.Image, error) {
	roots, err := os.ReadFile(d.roots)
	if err != nil {
		return nil, fmt.Errorf("-ca-certificates: %w", err)
	}
	binary, err := d.compile("seatrial-runner", "linux", arch)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	err = tarfile.Write(&files, modified, []tarfile.Entry{
		{Name: "etc/", Mode: 0o755},
		{Name: "etc/ssl/", Mode: 0o755},
		{Name: "etc/ssl/certs/", Mode: 0o755},
		{Name: rootsPath, Mode: 0o644, Content: roots},
		{Name: strings.TrimPrefix(plan.RunnerBinary, "/"), Mode: 0o755, Content: binary},
		{Name: "tmp/", Mode: 0o1777},
	})
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{plan.RunnerBinary},
			User:       "65532:65532", // numeric, so that the kubelet can verify runAsNonRoot
			Labels: map[string]string{
				"org.opencontainers.image.title":   "seatrial-runner",
				"org.opencontainers.image.version": version.Version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// writeLayout writes an OCI layout as one tar file, which ctr, skopeo and podman can load.
func (d *dist) writeLayout(file string, tag name.Tag, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "seatrial-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeletName := tag.Name()
	if tag.RegistryStr() == name.DefaultRegistry { // containerd completes a short name differently
		kubeletName = strings.TrimPrefix(kubeletName, "index.")
	}
	names := map[string]string{"io.containerd.image.name": kubeletName, "org.opencontainers.image.ref.name": tag.TagStr()}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})); err != nil {
		return err
	}
	entries, err := readEntries(os.DirFS(dir), "*")
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := tarfile.Write(&archive, modified, entries); err != nil {
		return err
	}
	return d.write(file, archive.Bytes())
}
