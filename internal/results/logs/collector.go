package logs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/text"
)

const (
	// echoBytes keeps the runner's own log short of the size at which the kubelet rotates it.
	echoBytes = 4 << 20
	// echoTailBytes is shared among the logs whose echo was cut.
	echoTailBytes = 256 << 10
	clipBytes     = 16 << 20
	smallestClip  = 2 << 10
	largestClip   = 2 << 20
)

// Collector takes the lines of many pods. It echoes them for Argo's UI, keeps the head and tail
// of each pod's, and can write them all to a file.
type Collector struct {
	clipSize int

	mu     sync.Mutex
	echo   io.Writer
	echoed int
	clips  map[string]*Clip
	unseen map[string]bool
	file   *os.File
	full   *bufio.Writer
}

// NewCollector shares a fixed amount of memory among so many sources.
func NewCollector(echo io.Writer, sources int) *Collector {
	size := min(largestClip, max(smallestClip, clipBytes/max(1, sources)))
	return &Collector{echo: echo, clipSize: size, clips: map[string]*Clip{}, unseen: map[string]bool{}}
}

// KeepAll also writes every line to a file, after its source's name.
func (c *Collector) KeepAll(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	c.file, c.full = file, bufio.NewWriter(file)
	return nil
}

// Line takes one line, without its newline.
func (c *Collector) Line(source string, line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clip := c.clips[source]
	if clip == nil {
		clip = NewClip(c.clipSize)
		c.clips[source] = clip
	}
	_, _ = clip.Write(line)
	_, _ = clip.Write([]byte{'\n'})
	if c.full != nil {
		_, _ = fmt.Fprintf(c.full, "[%s] %s\n", source, line) // Close reports the error
	}
	if c.echoed >= echoBytes {
		c.unseen[source] = true
		return
	}
	n, _ := fmt.Fprintf(c.echo, "[%s] %s\n", source, text.Printable(string(line)))
	if c.echoed += max(n, len(line)); c.echoed >= echoBytes {
		_, _ = fmt.Fprintln(c.echo, "[seatrial] too much output to show as it comes; the last lines follow at the end")
	}
}

// Text takes any number of lines.
func (c *Collector) Text(source, text string) {
	for line := range strings.Lines(text) {
		c.Line(source, []byte(strings.TrimSuffix(line, "\n")))
	}
}

// Clips returns what is kept, by source.
func (c *Collector) Clips() map[string]*Clip {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.clips)
}

// Close echoes the ends of the logs that were too long to echo whole, and finishes the file.
func (c *Collector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, source := range slices.Sorted(maps.Keys(c.unseen)) {
		for line := range strings.Lines(string(c.clips[source].Text(max(smallestClip/4, echoTailBytes/len(c.unseen))))) {
			_, _ = fmt.Fprintf(c.echo, "[%s] %s", source, text.Printable(line))
		}
	}
	if c.file == nil {
		return nil
	}
	full := c.full
	c.full = nil
	return errors.Join(full.Flush(), c.file.Close())
}
