package agent

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/text"
)

const lastLineBytes = 200

// output carries what commands print to the pod's log and the parser, a whole line at a time,
// so that standard error cannot land in the middle of a table's row.
type output struct {
	stdout, stderr *os.File
	readers        sync.WaitGroup
	secrets        secrets
	passed         chan struct{}

	mu       sync.Mutex
	log      io.Writer
	parser   evidence.Parser
	lines    int64
	last     []byte
	untested string
	crash    string // the first line of a Go crash
	buffer   []byte
	cleanups []func()
}

func newOutput(log io.Writer, secrets secrets) (*output, error) {
	o := &output{log: log, secrets: secrets, passed: make(chan struct{}, 2)}
	for _, end := range []**os.File{&o.stdout, &o.stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, fmt.Errorf("making a pipe: %w", err)
		}
		*end = writer
		o.readers.Go(func() {
			defer reader.Close()
			secrets.eachLine(reader, o.line)
		})
	}
	return o, nil
}

func (o *output) parseWith(parser evidence.Parser) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.parser = parser
}

// onFinish registers what must end before the pipes can close.
func (o *output) onFinish(cleanup func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cleanups = append(o.cleanups, cleanup)
}

func (o *output) line(line []byte) {
	if unfinished, found := bytes.CutSuffix(line, []byte(barrier)); found {
		if len(unfinished) > 0 {
			o.line(unfinished)
		}
		select {
		case o.passed <- struct{}{}:
		default:
		}
		return
	}
	line = o.secrets.mask(line)
	o.mu.Lock()
	defer o.mu.Unlock()
	if reason, found := bytes.CutPrefix(line, []byte(untestedPrefix)); found {
		o.untested = text.Line(string(reason), lastLineBytes)
	}
	if o.crash == "" && isGoCrash(line) {
		o.crash = text.Line(string(line), lastLineBytes)
	}
	if o.parser != nil {
		o.parser.Line(bytes.TrimSuffix(line, []byte("\r")))
	}
	if trimmed := bytes.Trim(line, " \t\r-=#*"); len(trimmed) > 0 {
		o.last = append(o.last[:0], trimmed[:min(len(trimmed), 2*lastLineBytes)]...)
	}
	o.write(line)
}

// parseOnly takes lines that are in another pod's log.
func (o *output) parseOnly(lines [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range lines {
		if o.parser != nil {
			o.parser.Line(o.secrets.mask(line))
		}
	}
}

// show adds evidence of the agent's own to the log, so that a saved log is judged as the run was.
func (o *output) show(lines []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range lines {
		o.parser.Line([]byte(line))
		o.write([]byte(line))
	}
}

func (o *output) write(line []byte) {
	o.buffer = append(append(o.buffer[:0], line...), '\n')
	_, _ = o.log.Write(o.buffer) // the verdict does not depend on the log
	o.lines++
}

// note adds a line of the agent's own, which the parser does not see.
func (o *output) note(content string) {
	o.noteWhole(text.Line(o.mask(content), 2000))
}

func (o *output) noteWhole(content string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write([]byte(content))
}

// barrier is a line that no tool prints. Once it has come through a pipe, so has all before it.
const barrier = "\x00seatrial-barrier"

// excuse is the reason that an ended command gave after untestedPrefix, if it gave one.
func (o *output) excuse() string {
	for _, pipe := range []*os.File{o.stdout, o.stderr} {
		if _, err := pipe.WriteString(barrier + "\n"); err == nil {
			select {
			case <-o.passed:
			case <-time.After(settle): // the barrier fell across the pieces of a very long line
			}
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.untested
}

func (o *output) count() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lines
}

func (o *output) mask(text string) string { return string(o.secrets.mask([]byte(text))) }

// finish waits for the last lines, but no longer than patience: a daemon may hold the pipes open.
func (o *output) finish(patience time.Duration) (*evidence.Evidence, string) {
	o.mu.Lock()
	cleanups := slices.Clone(o.cleanups)
	o.mu.Unlock()
	for _, cleanup := range cleanups {
		cleanup()
	}
	_, _ = o.stdout.Close(), o.stderr.Close()
	waitAtMost(&o.readers, patience)
	o.mu.Lock()
	defer o.mu.Unlock()
	lastLine := text.Line(string(o.last), lastLineBytes)
	if o.parser == nil {
		return nil, lastLine
	}
	shown := o.parser.Finish()
	o.parser = nil
	return &shown, lastLine
}
