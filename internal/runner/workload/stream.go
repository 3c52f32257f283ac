package workload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/text"
)

// stream copies one container's log to a collector. It can be read any number of times:
// the kubelet's timestamps tell which lines it has had.
type stream struct {
	client         core.PodInterface
	pod, container string
	source         string
	to             *logs.Collector
	// onMarker is called when the agent says that the budget ran out, what the witness has seen, or that it has ended.
	onMarker func()

	lines             atomic.Int64
	timedOut, atEnd   atomic.Bool
	record            atomic.Pointer[witness.Record]
	latest            time.Time
	linesAtLatestTime int
}

// follow reads until the agent's last line or the end of the context, whatever breaks in between.
func (s *stream) follow(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_ = s.read(ctx, &corev1.PodLogOptions{Follow: true}) // catchUp reports what stays wrong
		return s.atEnd.Load(), nil
	})
}

// lastLines is how much of a log is fetched when following it fell short.
const lastLines = 5000

// catchUp fetches what following has not brought. printed is the agent's count of lines, or 0 if unknown.
func (s *stream) catchUp(ctx context.Context, printed int64) {
	if printed > 0 && s.lines.Load() >= printed {
		return
	}
	options := &corev1.PodLogOptions{}
	if s.lines.Load() > 0 || printed == 0 {
		options.TailLines = ptr.To[int64](lastLines)
	}
	var err error
	tries := 0
	_ = wait.PollUntilContextCancel(ctx, time.Second/2, true, func(ctx context.Context) (bool, error) {
		err, tries = s.read(ctx, options), tries+1
		return err == nil || tries == 3, nil
	})
	if missed := printed - s.lines.Load(); err != nil {
		s.to.Text(s.source, fmt.Sprintf("%sthe end of this log could not be read: %v", agent.MarkerPrefix, err))
	} else if missed > 0 {
		s.to.Text(s.source, fmt.Sprintf("%s%d of %d lines were cut: they came faster than they could be fetched", agent.MarkerPrefix, missed, printed))
	}
}

// readUnless takes what is there of a log, unless its container is among the unmasked.
func (s *stream) readUnless(ctx context.Context, unmasked []string) {
	if slices.Contains(unmasked, s.container) {
		s.to.Text(s.source, "[seatrial] the log of init container "+s.container+" is not kept: it can read a Secret, and no agent masks its output")
		return
	}
	s.catchUp(ctx, 0)
}

func (s *stream) read(ctx context.Context, options *corev1.PodLogOptions) error {
	options.Container, options.Timestamps = s.container, true
	body, err := s.client.GetLogs(s.pod, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	var pending []byte
	repeats := s.linesAtLatestTime
	err = text.EachLine(body, func(piece []byte, whole bool) {
		if pending = append(pending, piece...); !whole && len(pending) < 2*text.MaxLine {
			return
		}
		line := pending
		pending = pending[:0]
		stamp, text, _ := bytes.Cut(line, []byte(" "))
		var at time.Time
		switch err := at.UnmarshalText(stamp); {
		case err != nil:
			// The kubelet's own complaints, and the rest of a very long line, have no timestamp.
			s.to.Line(s.source, line)
		case at.Before(s.latest) && repeats > 0:
		case at.Equal(s.latest) && repeats > 0:
			repeats--
		default:
			repeats = 0
			s.take(at, text)
		}
	})
	// No later read will bring the rest of a last line that has no newline, as an init container may print it.
	if _, text, _ := bytes.Cut(pending, []byte(" ")); err == nil && !options.Follow && len(text) > 0 {
		s.to.Line(s.source, text)
	}
	return err
}

func (s *stream) take(at time.Time, text []byte) {
	if !at.Equal(s.latest) {
		s.latest, s.linesAtLatestTime = at, 0
	}
	s.linesAtLatestTime++
	packed, isRecord := bytes.CutPrefix(text, []byte(agent.MarkerRecord))
	switch line, ofWitness := bytes.CutPrefix(text, []byte(agent.MarkerWitness)); {
	case isRecord:
		s.record.Store(cmp.Or(agent.DecodeRecord(string(packed)), s.record.Load()))
	case ofWitness:
		s.to.Line(s.source+witness.LogSuffix, line)
	default:
		s.to.Line(s.source, text)
	}
	s.lines.Add(1)
	timedOut, atEnd := string(text) == agent.MarkerTimeout, bytes.HasPrefix(text, []byte(agent.MarkerEnd))
	s.atEnd.Store(atEnd)
	if timedOut {
		s.timedOut.Store(true)
	}
	if (timedOut || atEnd || isRecord) && s.onMarker != nil {
		s.onMarker()
	}
}
