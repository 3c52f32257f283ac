package release

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

// An Entry is a file, or a folder if its name ends in a slash.
type Entry struct {
	Name    string
	Mode    int64
	Content []byte
}

// ReadEntries reads the files and folders that the patterns match, without hidden files and editors' backups.
func ReadEntries(files fs.FS, patterns ...string) ([]Entry, error) {
	var entries []Entry
	read := func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || strings.Contains("/"+path, "/.") || strings.HasSuffix(path, "~") {
			return err
		}
		content, err := fs.ReadFile(files, path)
		entries = append(entries, Entry{Name: path, Mode: 0o644, Content: content})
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

// WriteTar records one fixed time and no owner, so the same entries give the same bytes.
func WriteTar(w io.Writer, entries []Entry) error {
	modified := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) // some versions of tar warn about 1970
	archive := tar.NewWriter(w)
	for _, e := range entries {
		if err := archive.WriteHeader(&tar.Header{Name: e.Name, Mode: e.Mode, Size: int64(len(e.Content)), ModTime: modified}); err != nil {
			return err
		}
		if _, err := archive.Write(e.Content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// ReadTar is the inverse of WriteTar.
func ReadTar(r io.Reader) ([]Entry, error) {
	var entries []Entry
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{Name: header.Name, Mode: header.Mode, Content: content})
	}
}
