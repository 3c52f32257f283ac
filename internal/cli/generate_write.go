package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// applyChanges makes every change or none.
func applyChanges(folder string, changes []change) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var swaps []swap
	for _, change := range changes {
		swap, err := stage(change)
		defer os.RemoveAll(swap.staging)
		if err != nil {
			return fmt.Errorf("cannot write %s, so nothing was changed: %w", change.path, err)
		}
		swaps = append(swaps, swap)
	}
	return commit(swaps)
}

// A swap is a change that one rename makes and another undoes. Its staging folder is beside its target, on the same file system.
type swap struct {
	change
	target, staging string
}

func (s swap) newFile() string { return filepath.Join(s.staging, "new") }
func (s swap) oldFile() string { return filepath.Join(s.staging, "old") }

func stage(c change) (s swap, err error) {
	s = swap{change: c, target: c.path}
	replaces := c.info != nil && c.want != nil
	if replaces {
		// A link stays a link.
		if s.target, err = filepath.EvalSymlinks(c.path); err != nil {
			return s, err
		}
	}
	if s.staging, err = os.MkdirTemp(filepath.Dir(s.target), ".seatrial-"); err != nil {
		return s, err
	}
	if err := os.WriteFile(s.newFile(), c.want, 0o666); err != nil || !replaces {
		return s, err
	}
	mode := c.info.Mode().Perm()
	return s, errors.Join(os.Chmod(s.newFile(), mode), os.WriteFile(s.oldFile(), c.have, mode), os.Chmod(s.oldFile(), mode))
}

func commit(swaps []swap) error {
	for i, swap := range swaps {
		if err := swap.do(); err != nil {
			err = fmt.Errorf("cannot write %s, so the other files are put back: %w", swap.path, err)
			for _, done := range slices.Backward(swaps[:i]) {
				err = errors.Join(err, done.undo())
			}
			return err
		}
	}
	return nil
}

func (s swap) do() error {
	if s.want == nil {
		return os.Rename(s.target, s.oldFile())
	}
	return os.Rename(s.newFile(), s.target)
}

func (s swap) undo() error {
	if s.info == nil {
		return os.Remove(s.target)
	}
	return os.Rename(s.oldFile(), s.target)
}
