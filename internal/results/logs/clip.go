// Package logs keeps the head and tail of output that may be of any length.
package logs

import (
	"bytes"
	"fmt"
	"sync"
)

// Clip is a writer that keeps a quarter of its size from the start and the rest from the end.
// It is safe for concurrent use.
type Clip struct {
	mu         sync.Mutex
	size       int
	head, tail []byte
	total      int64
}

// NewClip makes a Clip that keeps size bytes.
func NewClip(size int) *Clip { return &Clip{size: size} }

// Write never fails.
func (c *Clip) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	toHead := min(len(p), c.size/4-len(c.head))
	c.head = append(c.head, p[:toHead]...)
	c.tail = append(c.tail, p[toHead:]...)
	// Dropping in large steps keeps the cost of a byte constant.
	if keep := c.size - c.size/4; len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	}
	return len(p), nil
}

// Text returns at most limit bytes of the output, and between head and tail a line that says what was cut.
func (c *Clip) Text(limit int) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit = min(limit, c.size)
	kept := append(bytes.Clone(c.head), c.tail...)
	if c.total <= int64(limit) {
		return kept
	}
	head, tail := kept[:limit/4], kept[len(kept)-(limit-limit/4):]
	if end := bytes.LastIndexByte(head, '\n'); end >= 0 {
		head = head[:end+1]
	}
	if start := bytes.IndexByte(tail, '\n'); start >= 0 && start < len(tail)/2 {
		tail = tail[start+1:]
	}
	cut := c.total - int64(len(head)+len(tail))
	return fmt.Appendf(nil, "%s\n[seatrial] %d of %d bytes were cut here\n%s", bytes.TrimSuffix(head, []byte("\n")), cut, c.total, tail)
}
