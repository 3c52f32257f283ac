package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/results/tarfile"
	"github.com/seatrial/seatrial/internal/version"
)

const checksumsFile = "SHA256SUMS"

var supportedPlatforms = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}

// modified is the time of every file in a release, so that the same source gives the same bytes. Some versions of tar warn about 1970.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type dist struct {
	source    fs.FS
	folder    string
	imageName string
	roots     string // a PEM file
	push      bool
	compile   func(program, system, arch string) ([]byte, error)
	// checksums cover only what this build has written: other commands write into the same folder.
	checksums []byte
}

func (d dist) build(platforms []string, imageOnly string) error {
	for _, platform := range platforms {
		if !slices.Contains(supportedPlatforms, platform) {
			return fmt.Errorf("-platforms: %q is not one of %s", platform, strings.Join(supportedPlatforms, ", "))
		}
	}
	if imageOnly != "" {
		return d.writeImage(imageOnly, platforms)
	}
	chartFolder, _ := fs.Sub(d.source, "charts/seatrial") // a valid path
	chart, noChart := readEntries(chartFolder, "*")
	manual, noManual := readEntries(d.source, "*.md", "docs", "workflows/*.yaml", "workflows/*.json")
	if err := errors.Join(noChart, noManual); err != nil {
		return fmt.Errorf("%w; run this from the repository's root", err)
	}
	// A build that fails halfway must not look finished.
	if err := os.RemoveAll(filepath.Join(d.folder, checksumsFile)); err != nil {
		return err
	}
	// This is what `helm package` writes, without its timestamps.
	if err := d.writeTarGz("seatrial-"+version.Version+".tgz", "seatrial", chart); err != nil {
		return err
	}
	if err := d.writeImage("seatrial-runner-"+version.Version+".tar", platforms); err != nil {
		return err
	}
	for _, platform := range distinct(platforms) {
		system, arch, _ := strings.Cut(platform, "/")
		binary, err := d.compile("seatrial", system, arch)
		if err != nil {
			return err
		}
		top := strings.Join([]string{"seatrial", version.Version, system, arch}, "-")
		if err := d.writeTarGz(top+".tar.gz", top, append([]tarfile.Entry{{Name: "seatrial", Mode: 0o755, Content: binary}}, manual...)); err != nil {
			return err
		}
	}
	return d.write(checksumsFile, d.checksums)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// writeTarGz writes an archive that unpacks into the one folder top.
func (d *dist) writeTarGz(name, top string, entries []tarfile.Entry) error {
	for i := range entries {
		entries[i].Name = path.Join(top, entries[i].Name)
	}
	var archive bytes.Buffer
	if err := tarfile.WriteGzip(&archive, modified, entries); err != nil {
		return err
	}
	return d.write(name, archive.Bytes())
}

func (d *dist) write(name string, data []byte) error {
	fmt.Println(filepath.Join(d.folder, name))
	d.checksums = fmt.Appendf(d.checksums, "%x  %s\n", sha256.Sum256(data), name)
	return errors.Join(os.MkdirAll(d.folder, 0o777), os.WriteFile(filepath.Join(d.folder, name), data, 0o666))
}

// readEntries reads the files and folders that the patterns match, without hidden files and editors' backups.
func readEntries(files fs.FS, patterns ...string) ([]tarfile.Entry, error) {
	var entries []tarfile.Entry
	read := func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || strings.Contains("/"+path, "/.") || strings.HasSuffix(path, "~") {
			return err
		}
		content, err := fs.ReadFile(files, path)
		entries = append(entries, tarfile.Entry{Name: path, Mode: 0o644, Content: content})
		return err
	}
	for _, pattern := range patterns {
		matches, _ := fs.Glob(files, pattern) // only a malformed pattern is an error
		if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		for _, match := range matches {
			if err := fs.WalkDir(files, match, read); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}
