package kernel

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	maxEvents     = 200
	maxEventBytes = 1024
	// firstUserPriority is the lowest priority whose facility is not the kernel's. User space cannot write a lower one.
	firstUserPriority = 8
)

// livePrefix is what syslog(2) puts before a message: its priority, and on most kernels its time and on some its caller.
var livePrefix = regexp.MustCompile(`^(<(\d{1,4})>)?(?:\[ *\d+\.\d+\])?(?:\[ *[TC]\d+\])? *`)

// ofLiveLine also returns the line without its priority.
func ofLiveLine(line string) (m message, event string, ok bool) {
	if !isMarked(line) {
		return message{}, "", false
	}
	line = strings.TrimSpace(line)
	prefix := livePrefix.FindStringSubmatch(line)
	if evidence.Integer(prefix[2]) >= firstUserPriority {
		return message{}, "", false
	}
	m, ok = recognise(line[len(prefix[0]):])
	return m, line[len(prefix[1]):], ok
}

// Recognises reports whether a source needs a line, as syslog(2) gives it.
func Recognises(line string) bool {
	_, _, ok := ofLiveLine(line)
	return ok
}

type source struct {
	account
	next   func(context.Context) ([]string, error)
	held   func() []witness.GPU
	events int
}

// NewSource follows a live log. next gives the lines that were logged since its last call.
// If it returns an error beside them, they count, and the source returns its reading beside that error.
// held gives the GPUs that the check holds, or none if they are unknown.
func NewSource(next func(context.Context) ([]string, error), held func() []witness.GPU) witness.Source {
	return &source{next: next, held: held}
}

// isNeighbours holds for an Xid of a GPU that other work holds, unless it shows a fault of this node.
func (s *source) isNeighbours(m message) bool {
	if !m.isXid || m.part.Address == "" || (m.code.Row().Blame == cause.Hardware && !m.effect) {
		return false
	}
	held := s.held()
	return len(held) > 0 && !slices.ContainsFunc(held, func(gpu witness.GPU) bool { return witness.SameDevice(gpu.Address, m.part.Address) })
}

func (s *source) Read(ctx context.Context) (witness.Reading, error) {
	lines, err := s.next(ctx)
	var events []string
	for _, line := range lines {
		if m, event, ok := ofLiveLine(line); ok && !s.isNeighbours(m) && (s.take(m) || s.events < maxEvents) {
			events = append(events, printable(event))
			s.events++
		}
	}
	account := s.summary()
	// The driver logs one for each channel of any process that is killed, as the agent does to what a command leaves behind.
	account.Metrics[witness.MetricXids] -= float64(s.cleanUps)
	return witness.Reading{Account: account, Events: events}, err
}

// printable keeps a line's spacing. An escape in a process's name must not swallow the rest of it.
func printable(line string) string {
	return strings.Clone(text.Printable(strings.ReplaceAll(line[:min(len(line), maxEventBytes)], "\x1b", "?")))
}
