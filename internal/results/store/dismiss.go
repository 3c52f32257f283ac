package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/text"
)

// Dismiss closes by hand a node's faults of one check, or all of them if that is empty. It is an error if there are none.
func (s *Store) Dismiss(ctx context.Context, node, check, reason string, now time.Time) (dismissed []results.Fault, err error) {
	ended, err := s.endedUnrecorded(ctx)
	if err != nil {
		return nil, err
	}
	_, err = s.UpdateTrays(ctx, func(records *record.Records) error {
		for _, run := range ended {
			if err := s.FoldRun(ctx, records, run.UID, nil); err != nil {
				return err
			}
		}
		trays := slices.DeleteFunc(records.Named(node), func(t *record.Tray) bool { return !t.Present() })
		var others []string
		dismissed = nil
		for _, tray := range trays {
			dismissed = append(dismissed, tray.Dismiss(check, reason, now)...)
			for _, fault := range tray.Faults {
				others = append(others, fault.Check)
			}
		}
		switch {
		case len(trays) == 0:
			return fmt.Errorf("no tray has the name %q in the records of namespace %s; check -n, and see `seatrial status`", node, s.cluster.Namespace)
		case dismissed != nil:
			return nil
		case others != nil:
			return fmt.Errorf("%s has no open fault of check %q, but of %s", node, check, text.Some(text.Distinct(others), 10))
		}
		return fmt.Errorf("%s has no open fault from a run that has ended", node)
	})
	return dismissed, err
}

// endedUnrecorded includes the runs that were terminated. One that is under way may yet move its blame, so it is kept out of the stored records.
func (s *Store) endedUnrecorded(ctx context.Context) ([]Unrecorded, error) {
	runs, err := s.UnrecordedRuns(ctx)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	running, err := s.cluster.RunningWorkflows(ctx, "")
	return slices.DeleteFunc(runs, func(run Unrecorded) bool { return running[run.UID] }), err
}
