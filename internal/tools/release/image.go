package release

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/seatrial/seatrial/internal/version"
)

// Image says how to build the runner's image, and where to put it.
type Image struct {
	Name      string
	Platforms []string
	Roots     string // a PEM file
	Archive   string
	Push      bool
}

// AddFlags declares the flags that every command which builds the image takes.
func (i *Image) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&i.Name, "name", "seatrial-runner:"+version.Version, "the image's name and tag")
	flags.StringVar(&i.Roots, "ca-certificates", "/"+rootsPath, "the PEM file of authorities that the image trusts")
}

// Build writes the archive, pushes the image if asked to, and returns its digest.
func (i *Image) Build(ctx context.Context, compile Compiler) (v1.Hash, error) {
	tag, err := name.NewTag(i.Name)
	if err != nil {
		return v1.Hash{}, fmt.Errorf("-name: %w", err)
	}
	if i.Push && !strings.Contains(i.Name, "/") {
		return v1.Hash{}, fmt.Errorf("cannot push %s: give a name that includes your registry", i.Name)
	}
	variants, err := i.variants(ctx, compile)
	if err != nil {
		return v1.Hash{}, err
	}
	index, err := buildIndex(variants)
	if err != nil {
		return v1.Hash{}, err
	}
	if err := writeArchive(i.Archive, tag, index); err != nil {
		return v1.Hash{}, fmt.Errorf("writing %s: %w", i.Archive, err)
	}
	if i.Push {
		err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		if err != nil {
			return v1.Hash{}, fmt.Errorf("pushing %s: %w", i.Name, err)
		}
	}
	return index.Digest()
}

func (i *Image) variants(ctx context.Context, compile Compiler) ([]variant, error) {
	roots, err := os.ReadFile(i.Roots)
	if err != nil {
		return nil, fmt.Errorf("-ca-certificates: %w", err)
	}
	var variants []variant
	for _, text := range i.Platforms {
		arch, isLinux := strings.CutPrefix(text, "linux/")
		if !isLinux || arch == "" {
			return nil, fmt.Errorf("-platforms: %q is not of the form linux/ARCH", text)
		}
		variants = append(variants, variant{platform: v1.Platform{OS: "linux", Architecture: arch}, roots: roots})
	}
	for n := range variants {
		if variants[n].binary, err = compile(ctx, "seatrial-runner", variants[n].platform); err != nil {
			return nil, err
		}
	}
	return variants, nil
}
