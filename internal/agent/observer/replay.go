package observer

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// Replay watches a check of some length without waiting for it. Before each reading it sets elapsed, by which made-up sources answer.
func Replay(ctx context.Context, length time.Duration, elapsed *time.Duration, listener Listener, watched ...Watched) witness.Record {
	*elapsed = 0
	o := newObserver(listener, func() time.Time { return time.Time{}.Add(*elapsed) }, watched)
	for _, s := range o.sources {
		o.read(ctx, s, before)
	}
	for *elapsed = time.Second; *elapsed < length; *elapsed += time.Second {
		for _, s := range o.sources {
			if *elapsed%s.Every == 0 {
				o.read(ctx, s, during)
			}
		}
	}
	for _, s := range o.sources {
		o.read(ctx, s, after)
		close(s.done)
	}
	return o.Finish(ctx)
}
