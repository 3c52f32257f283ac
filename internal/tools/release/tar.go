package release

import (
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/results/tarfile"
)

// Modified is the time of every file in a release, so that the same source gives the same bytes. Some versions of tar warn about 1970.
var Modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// ReadEntries reads the files and folders that the patterns match, without hidden files and editors' backups.
func ReadEntries(files fs.FS, patterns ...string) ([]tarfile.Entry, error) {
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
		matches, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, err
		}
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
