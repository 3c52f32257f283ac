package agent

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

const (
	// shortestSecret keeps values such as "true" or "1024" from garbling a tool's table.
	shortestSecret    = 6
	largestSecretFile = 1 << 20
)

// secrets holds each line of every Secret value that the pod was given, longest first.
type secrets [][]byte

func secretsOf(env, paths []string) secrets {
	var found secrets
	add := func(value []byte) {
		for line := range bytes.Lines(value) {
			if line = bytes.TrimSpace(line); len(line) >= shortestSecret {
				found = append(found, line)
			}
		}
	}
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, EnvMaskPrefix) {
			add([]byte(value))
		}
	}
	for _, root := range paths {
		// A file that the agent cannot read, the command cannot print either.
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				value, _ := os.ReadFile(path)
				add(value[:min(len(value), largestSecretFile)])
			}
			return nil
		})
	}
	slices.SortFunc(found, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	return slices.CompactFunc(found, bytes.Equal)
}

func (s secrets) mask(line []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(line, secret) {
			line = bytes.ReplaceAll(line, secret, []byte("[secret]"))
		}
	}
	return line
}

// eachLine reads a command's output to its end. It never cuts a very long line within a secret, whose halves no mask would find.
func (s secrets) eachLine(output io.Reader, visit func(line []byte)) {
	var held []byte
	_ = text.EachLine(output, func(piece []byte, whole bool) { // a terminal ends in an error
		continues := !whole && len(piece) == text.MaxLine
		if len(held) > 0 {
			piece, held = append(held, piece...), nil
		}
		if continues && len(s) > 0 {
			cut := s.safeCut(piece)
			piece, held = piece[:cut], slices.Clone(piece[cut:])
		}
		visit(piece)
	})
	if len(held) > 0 {
		visit(held)
	}
}

// safeCut finds a place near the end of an unfinished line that lies in no secret, whether all of it has come or not.
func (s secrets) safeCut(line []byte) int {
	cut := max(0, len(line)-len(s[0]))
	for _, secret := range s {
		from := max(0, cut-len(secret)+1)
		if at := bytes.Index(line[from:], secret); at >= 0 {
			cut = min(cut, from+at)
		}
	}
	return cut
}
