package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/tools/release"
	"github.com/seatrial/seatrial/internal/version"
)

const checksumsFile = "SHA256SUMS"

var supportedPlatforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}

type dist struct {
	source  fs.FS
	folder  string
	image   release.Image
	compile release.Compiler
}

// build returns the checksums, which cover only what this build made: other commands write into the same folder.
func (d dist) build(ctx context.Context, platforms []string) (string, error) {
	for _, platform := range platforms {
		if !slices.Contains(supportedPlatforms, platform) {
			return "", fmt.Errorf("-platforms: %q is not one of %s", platform, strings.Join(supportedPlatforms, ", "))
		}
	}
	platforms = distinct(platforms)
	manual, err := release.ReadEntries(d.source, "*.md", "docs", "workflows/*.yaml", "workflows/*.json")
	if err != nil {
		return "", fmt.Errorf("%w; run this from the repository's root", err)
	}
	// A build that fails halfway must not look finished.
	if err := errors.Join(os.MkdirAll(d.folder, 0o777), os.RemoveAll(filepath.Join(d.folder, checksumsFile))); err != nil {
		return "", err
	}

	chart, err := d.writeChart()
	if err != nil {
		return "", err
	}
	image, err := d.writeImage(ctx, platforms)
	if err != nil {
		return "", err
	}
	made := []string{chart, image}
	for _, platform := range platforms {
		archive, err := d.writeCLI(ctx, platform, manual)
		if err != nil {
			return "", err
		}
		made = append(made, archive)
	}
	return d.writeChecksums(made)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// writeChart does what `helm package` does, without its timestamps.
func (d dist) writeChart() (string, error) {
	chart, err := fs.Sub(d.source, "charts/seatrial")
	if err != nil {
		return "", err
	}
	entries, err := release.ReadEntries(chart, "*")
	if err != nil {
		return "", fmt.Errorf("reading the chart: %w", err)
	}
	name := "seatrial-" + version.Version + ".tgz"
	return name, d.writeTarGz(name, "seatrial", entries)
}

func (d dist) writeImage(ctx context.Context, platforms []string) (string, error) {
	var onLinux []string
	for _, platform := range platforms {
		onLinux = append(onLinux, "linux/"+path.Base(platform))
	}
	name := "seatrial-runner-" + version.Version + ".tar"
	d.image.Platforms, d.image.Archive = distinct(onLinux), filepath.Join(d.folder, name)
	_, err := d.image.Build(ctx, d.compile)
	return name, err
}

func (d dist) writeCLI(ctx context.Context, platform string, manual []tarfile.Entry) (string, error) {
	system, arch, _ := strings.Cut(platform, "/")
	binary, err := d.compile(ctx, "seatrial", v1.Platform{OS: system, Architecture: arch})
	if err != nil {
		return "", err
	}
	top := strings.Join([]string{"seatrial", version.Version, system, arch}, "-")
	name := top + ".tar.gz"
	return name, d.writeTarGz(name, top, append([]tarfile.Entry{{Name: "seatrial", Mode: 0o755, Content: binary}}, manual...))
}

// writeTarGz writes an archive that unpacks into the one folder top.
func (d dist) writeTarGz(name, top string, entries []tarfile.Entry) error {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Name = top + "/" + entries[i].Name
	}
	var archive bytes.Buffer
	if err := tarfile.WriteGzip(&archive, release.Modified, entries); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(d.folder, name), archive.Bytes(), 0o666)
}

func (d dist) writeChecksums(names []string) (string, error) {
	var checksums strings.Builder
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(d.folder, name))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return checksums.String(), os.WriteFile(filepath.Join(d.folder, checksumsFile), []byte(checksums.String()), 0o666)
}
