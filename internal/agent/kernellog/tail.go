// Package kernellog follows the kernel's log from the start of a check. Reading it takes the capability SYSLOG,
// so a container of its own does that, and hands the agent only the lines that the witness recognises.
package kernellog

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/kernel"
)

// Next gives the recognised lines that were logged since its last call, and none on its first. Lines may come beside an error.
type Next func(context.Context) ([]string, error)

var errOverrun = errors.New("lines were overwritten or cleared before they could be read")

// markBytes of the log's end span several timestamps, so they occur only once.
const markBytes = 512

// follow keeps its place by the log's own text, which needs no clock.
func follow(snapshot func() ([]byte, error)) Next {
	var mark []byte
	begun := false
	return func(context.Context) (lines []string, err error) {
		log, err := snapshot()
		if err != nil {
			return nil, err
		}
		log = log[:bytes.LastIndexByte(log, '\n')+1]
		_, news, found := bytes.Cut(log, mark)
		switch {
		case !begun:
			news = nil
		case !found:
			news, err = log, errOverrun
		}
		begun, mark = true, bytes.Clone(log[max(0, len(log)-markBytes):])
		for line := range strings.Lines(string(news)) {
			if line = strings.TrimSuffix(line, "\n"); kernel.Recognises(line) {
				lines = append(lines, line)
			}
		}
		return lines, err
	}
}

// OfFile follows a file in place of the kernel's log. The command may be the one to create it.
func OfFile(path string) Next {
	return follow(func() ([]byte, error) {
		log, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil, nil
		}
		return log, err
	})
}
