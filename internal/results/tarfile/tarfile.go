// Package tarfile writes and reads tar archives whose files fit in memory.
package tarfile

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"time"
)

// An Entry is a file, or a folder if its name ends in a slash.
type Entry struct {
	Name    string
	Mode    int64
	Content []byte
}

// Write records no owner, so the same entries and time give the same bytes.
func Write(w io.Writer, modified time.Time, entries []Entry) error {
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

// WriteGzip is Write, compressed.
func WriteGzip(w io.Writer, modified time.Time, entries []Entry) error {
	zipper := gzip.NewWriter(w)
	return errors.Join(Write(zipper, modified, entries), zipper.Close())
}

// Read is the inverse of Write.
func Read(r io.Reader) ([]Entry, error) {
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
