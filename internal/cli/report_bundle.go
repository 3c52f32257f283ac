package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/results/bundle"
)

func readBundle(path string) (*bundle.Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	saved, err := bundle.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

func saveBundle(path string, saved *bundle.Bundle) error { return replaceBundle(path, saved.Write) }

// saveDossier never takes the place of a whole run, which may be the only copy.
func saveDossier(path string, dossier *bundle.Dossier) error {
	if mayHoldBundle(path) && holdsRun(path) {
		return fmt.Errorf("%s holds a whole run, so one node's evidence does not replace it; give --bundle another name", path)
	}
	return replaceBundle(path, dossier.Write)
}

func holdsRun(path string) bool {
	_, err := readBundle(path)
	return err == nil
}

// replaceBundle replaces only an earlier bundle, and only with a whole one.
func replaceBundle(path string, write func(io.Writer) error) error {
	if !mayHoldBundle(path) {
		return fmt.Errorf("%s is not a bundle, so it is not replaced; give --bundle another name", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".seatrial-")
	if err == nil {
		defer os.Remove(file.Name())
		err = errors.Join(write(file), file.Close())
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// mayHoldBundle reports whether a path is free, an empty file, or a bundle, even a damaged one.
func mayHoldBundle(path string) bool {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return true
	case !info.Mode().IsRegular():
		return false
	case info.Size() == 0:
		return true
	}
	_, err = readBundle(path)
	_, unreadable := errors.AsType[*fs.PathError](err)
	return !unreadable && !errors.Is(err, bundle.ErrNotBundle)
}

// namesBundle tells a bundle's path from a Workflow's name.
func namesBundle(operand string) bool {
	info, err := os.Stat(operand)
	return (err == nil && !info.IsDir()) || strings.ContainsRune(operand, filepath.Separator) || strings.HasSuffix(operand, ".tar.gz")
}
