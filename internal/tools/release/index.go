package release

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/version"
)

const (
	// user is numeric so that the kubelet can verify runAsNonRoot.
	user      = "65532:65532"
	rootsPath = "etc/ssl/certs/ca-certificates.crt"
)

// A variant is the content of the image for one platform.
type variant struct {
	platform v1.Platform
	binary   []byte
	roots    []byte
}

func buildIndex(variants []variant) (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, v := range variants {
		image, err := v.image()
		if err != nil {
			return nil, fmt.Errorf("building the image for %s: %w", v.platform, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v.platform}})
	}
	return index, nil
}

func (v variant) image() (v1.Image, error) {
	var files bytes.Buffer
	err := tarfile.Write(&files, Modified, []tarfile.Entry{
		{Name: "etc/", Mode: 0o755},
		{Name: "etc/ssl/", Mode: 0o755},
		{Name: "etc/ssl/certs/", Mode: 0o755},
		{Name: rootsPath, Mode: 0o644, Content: v.roots},
		{Name: strings.TrimPrefix(plan.RunnerBinary, "/"), Mode: 0o755, Content: v.binary},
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
		OS:           v.platform.OS,
		Architecture: v.platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{plan.RunnerBinary},
			User:       user,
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
