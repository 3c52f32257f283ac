package sample

import (
	"context"
	"errors"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

// Store stores a run as its steps would have, but leaves the trays' records as they are.
func Store(ctx context.Context, in *store.Store, run *results.Run) error {
	failures := []error{in.PutHeader(ctx, &run.Header), in.PutSurvey(ctx, run.Header.ID, run.Survey, run.Lanes)}
	for _, attempt := range run.Attempts {
		failures = append(failures, in.PutAttempt(ctx, &run.Header, attempt))
	}
	if run.Ending != nil {
		failures = append(failures, in.PutCapture(ctx, run.Header.ID, run.Capture), in.PutEnding(ctx, run.Header.ID, run.Ending))
	}
	return errors.Join(failures...)
}
