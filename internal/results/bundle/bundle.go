// Package bundle saves a run's results and logs as one archive, which needs no cluster to read.
// A Dossier is the archive of one node alone.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/tarfile"
)

// format is the version of the archive, which is that of the results in it.
const format = results.Version

const (
	manifestName = "bundle.json"
	// mostBytes is far above what the store's 32 MiB for a run unpack to.
	mostBytes = 2 << 30
)

// ErrNotBundle is returned for a file of another kind.
var ErrNotBundle = errors.New("it is not a bundle; make one with `seatrial report RUN --bundle FILE`")

// Bundle is all that a report is made from.
type Bundle struct {
	Run *results.Run
	// Past holds the recipe's earlier runs by rack, oldest first.
	Past []results.Digest
	Logs []store.Log
}

// manifest is the archive's first file. The logs follow in its order.
type manifest struct {
	Format int              `json:"format"`
	Run    *results.Run     `json:"run"`
	Past   []results.Digest `json:"past,omitempty"`
	Logs   []logEntry       `json:"logs,omitempty"`
}

type logEntry struct {
	results.AttemptID
	Source string `json:"source"`
	File   string `json:"file"`
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

func logName(i int, log store.Log) string {
	return fmt.Sprintf("logs/%.200s.log", unsafeInName.ReplaceAllString(fmt.Sprintf("%05d.%s.%d.%s", i+1, log.Step, log.Number, log.Source), "_"))
}

// Write writes a gzipped tar archive, with each log as a file of its own.
func (b *Bundle) Write(out io.Writer) error {
	index := manifest{Format: format, Run: b.Run, Past: b.Past}
	for i, log := range b.Logs {
		index.Logs = append(index.Logs, logEntry{log.AttemptID, log.Source, logName(i, log)})
	}
	encoded, err := json.Marshal(index)
	if err != nil {
		return err
	}
	entries := []tarfile.Entry{{Name: manifestName, Mode: 0o644, Content: encoded}}
	for i, log := range b.Logs {
		entries = append(entries, tarfile.Entry{Name: index.Logs[i].File, Mode: 0o644, Content: log.Text})
	}
	return tarfile.WriteGzip(out, b.Run.Header.Started, entries)
}

// Read refuses an archive that is cut short or damaged, since a gap could hide a failure.
func Read(in io.Reader) (*Bundle, error) {
	unzipped, err := gzip.NewReader(in)
	if err != nil {
		return nil, ErrNotBundle
	}
	limited := &io.LimitedReader{R: unzipped, N: mostBytes}
	archive := tar.NewReader(limited)
	switch first, err := archive.Next(); {
	case err == nil && first.Name == dossierName:
		return nil, ErrOneNode
	case err != nil || first.Name != manifestName:
		return nil, ErrNotBundle
	}
	var index manifest
	err = json.NewDecoder(archive).Decode(&index)
	switch {
	case index.Format > format:
		return nil, fmt.Errorf("it has format %d, and this release reads format %d; use a newer seatrial", index.Format, format)
	case err != nil:
		return nil, damaged(err)
	case index.Format < 1 || index.Run == nil:
		return nil, ErrNotBundle
	}
	index.Run.Migrate()
	bundle := &Bundle{Run: index.Run, Past: index.Past}
	for _, entry := range index.Logs {
		file, err := archive.Next()
		if err != nil || file.Name != entry.File {
			return nil, damaged(fmt.Errorf("it lacks %q", entry.File))
		}
		text, err := io.ReadAll(archive)
		if err != nil {
			return nil, damaged(err)
		}
		bundle.Logs = append(bundle.Logs, store.Log{AttemptID: entry.AttemptID, Source: entry.Source, Text: text})
	}
	// gzip's checksum comes at the very end.
	if _, err := io.Copy(io.Discard, limited); err != nil {
		return nil, damaged(err)
	}
	return bundle, nil
}

func damaged(err error) error {
	return fmt.Errorf("the bundle is damaged (%w); copy or save it again", err)
}
