// Package observer is the witness at work in a pod: it reads each source before the command, at intervals and after it.
package observer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
)

// Watched is a source, with its name in reports and the time between its readings.
type Watched struct {
	witness.Source
	Name  string
	Every time.Duration
	// IsLog means that what a failed reading missed is gone, whereas a counter's next reading makes up for it.
	// A log is read last, since asking a sick GPU for its state is often what makes the driver log an Xid.
	IsLog bool
}

// Listener hears from an Observer, one call at a time.
type Listener struct {
	// Line takes a line for the witness's log.
	Line func(string)
	// Record takes the record so far whenever it has a new fault, and now and then, since the pod may not live to report.
	Record func(witness.Record)
	// Fault is called for a fault that a reading after the first shows.
	Fault func(cause.Cause)
}

const (
	recordEvery = 10 * time.Minute
	// patience bounds any reading. A sick NIC's counter blocks on its firmware, and no signal ends that.
	patience = plan.SMIPatience + 15
)

// Observer reads each source in a goroutine of its own, so that one which hangs holds up no other.
type Observer struct {
	listener Listener
	now      func() time.Time
	began    time.Time
	// End begins the last readings. It may be called more than once.
	End func()

	mu       sync.Mutex
	sources  []*source
	series   witness.Series
	tray     witness.Tray
	recorded time.Time
	faults   int
	closed   bool
}

// source is what is known of a Watched.
type source struct {
	Watched
	ending, done chan struct{}
	// stuck is set once a reading has outlasted the patience. The source is then still busy with it.
	stuck   error
	reading witness.Reading
	// answered means that the first reading succeeded, and unread is why the account has a gap.
	answered bool
	unread   error
}

func newObserver(listener Listener, now func() time.Time, watched []Watched) *Observer {
	o := &Observer{listener: listener, now: now, began: now()}
	o.End = sync.OnceFunc(func() { go o.end() })
	for _, w := range watched {
		o.sources = append(o.sources, &source{Watched: w, ending: make(chan struct{}), done: make(chan struct{})})
	}
	return o
}

func (o *Observer) elapsed() time.Duration { return o.now().Sub(o.began) }

// Start returns once every source has given its first reading, or the context has ended.
func Start(ctx context.Context, listener Listener, watched ...Watched) *Observer {
	o := newObserver(listener, time.Now, watched)
	begun := make(chan struct{}, len(watched))
	for _, s := range o.sources {
		go o.watch(context.WithoutCancel(ctx), s, begun)
	}
	for range watched {
		select {
		case <-begun:
		case <-ctx.Done():
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.publish(o.record())
	return o
}

func (o *Observer) end() {
	for _, logs := range []bool{false, true} {
		turn := slices.DeleteFunc(slices.Clone(o.sources), func(s *source) bool { return s.IsLog != logs })
		for _, s := range turn {
			close(s.ending)
		}
		for _, s := range turn {
			<-s.done
		}
	}
}

// The moments of a reading, as the log names them.
const (
	before = witness.BeforeLine
	during = ""
	after  = witness.AfterLine
)

func (o *Observer) watch(ctx context.Context, s *source, begun chan<- struct{}) {
	defer close(s.done)
	o.read(ctx, s, before)
	begun <- struct{}{}
	for {
		select {
		case <-time.After(s.Every):
			o.read(ctx, s, during)
		case <-s.ending:
			o.read(ctx, s, after)
			return
		}
	}
}

func (o *Observer) read(ctx context.Context, s *source, moment string) {
	reading, err := s.inTime(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	s.take(reading, err, moment)
	o.tray = o.tray.Updated(reading.Tray)
	for _, event := range reading.Events {
		o.listener.Line(witness.KernelLine + event)
	}
	for _, value := range reading.Values {
		if moment != during {
			o.listener.Line(moment + value)
		}
	}
	if moment == before {
		return
	}
	record := o.record()
	// The first reading and the last are of idle GPUs, whose low clocks would hide a real drop. The last still has the errors.
	if moment == during && reading.Gauges != (witness.Gauges{}) {
		o.series = o.series.With(witness.Point{Seconds: int(o.elapsed().Seconds()), Gauges: reading.Gauges, Errors: record.Errors()})
	}
	faults := record.Causes.With(record.Effects...)
	if len(faults) != o.faults || o.now().Sub(o.recorded) >= recordEvery {
		o.faults = len(faults)
		o.publish(record)
	}
	if len(s.reading.Causes)+len(s.reading.Effects) > 0 {
		o.listener.Fault(faults[0])
	}
}

func (s *source) inTime(ctx context.Context) (witness.Reading, error) {
	if s.stuck != nil {
		return witness.Reading{}, s.stuck
	}
	var reading witness.Reading
	ended := make(chan error, 1)
	go func() {
		var err error
		reading, err = s.guarded(ctx)
		ended <- err
	}()
	select {
	case err := <-ended:
		return reading, err
	case <-time.After(patience.Duration()):
		s.stuck = fmt.Errorf("a reading did not end within %s", patience)
		return witness.Reading{}, s.stuck
	}
}

// guarded keeps a bug in a source from ending the check that it watches.
func (s *source) guarded(ctx context.Context) (reading witness.Reading, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			err = fmt.Errorf("a bug in Seatrial: %v", bug)
		}
	}()
	return s.Read(ctx)
}

// take keeps the account of the last reading that had one, since a failed reading undoes no fault.
func (s *source) take(reading witness.Reading, err error, moment string) {
	if err == nil || len(reading.Causes)+len(reading.Effects)+len(reading.Metrics) > 0 {
		s.reading = reading
	}
	var hung cause.Cause
	switch {
	case err == nil:
		// Without a first reading, nothing is known of what rose before the second.
		if s.answered = s.answered || moment == before; s.answered && !s.IsLog {
			s.unread = nil
		}
	case errors.As(err, &hung):
		s.reading.Effects, s.unread = s.reading.Effects.With(hung), err
	case s.unread == nil:
		s.unread = err
	}
}

func (o *Observer) publish(record witness.Record) {
	o.recorded = o.now()
	o.listener.Record(record)
}

// Finish waits for the last readings, though not past the end of the context.
func (o *Observer) Finish(ctx context.Context) witness.Record {
	o.End()
	var late []*source
	for _, s := range o.sources {
		select {
		case <-s.done:
		case <-ctx.Done():
			late = append(late, s)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	for _, s := range late {
		select {
		case <-s.done:
		default:
			s.unread = errors.New("the pod was stopped before the last reading")
		}
	}
	if seconds := int(o.elapsed().Seconds()); len(o.series) > 0 {
		o.series = o.series.With(witness.Point{Seconds: seconds, Errors: o.record().Errors()})
	}
	record := o.record()
	for _, unread := range record.Unread {
		o.listener.Line(unread.Source + " went unread: " + unread.Why)
	}
	o.publish(record)
	return record
}
