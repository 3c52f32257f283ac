package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// ErrNoRun is returned for a run of which nothing is stored.
var ErrNoRun = errors.New("no such run is stored")

// PutHeader stores or replaces a run's header.
func (s *Store) PutHeader(ctx context.Context, header *results.Header) error {
	return s.put(ctx, newRecord(header.ID, kindHeader, header))
}

// Header returns nil for a run that has not stored one.
func (s *Store) Header(ctx context.Context, runUID string) (*results.Header, error) {
	return getRecord[results.Header](ctx, s, runUID, kindHeader)
}

// Headers lists the runs that carry the given labels, oldest first.
func (s *Store) Headers(ctx context.Context, having labels.Set) ([]results.Header, error) {
	var headers []results.Header
	err := s.each(ctx, labels.Merge(having, labels.Set{labelKind: string(kindHeader)}).String(), collect(&headers))
	slices.SortFunc(headers, func(a, b results.Header) int { return a.Started.Compare(b.Started) })
	return headers, err
}

// PutSurvey stores what discovery found. The survey goes last: where it exists, so do its lanes.
func (s *Store) PutSurvey(ctx context.Context, run results.ID, survey *fleet.Survey, lanes []fleet.Lane) error {
	// An interrupted discovery may have left lanes of a different fleet.
	if err := s.remove(ctx, labels.Set{plan.LabelRunUID: run.UID, labelKind: string(kindLane)}); err != nil {
		return err
	}
	for _, lane := range lanes {
		if err := s.put(ctx, newRecord(run, kindLane, lane, lane.Name)); err != nil {
			return err
		}
	}
	return s.put(ctx, newRecord(run, kindSurvey, survey))
}

// PutCapture stores or replaces what the exit handler saw.
func (s *Store) PutCapture(ctx context.Context, run results.ID, capture *results.Capture) error {
	return s.put(ctx, newRecord(run, kindCapture, capture))
}

// PutEnding stores or replaces how the run ended.
func (s *Store) PutEnding(ctx context.Context, run results.ID, ending *results.Ending) error {
	return s.put(ctx, newRecord(run, kindEnding, ending))
}

// Ending returns nil for a run whose verdict step has never stored one.
func (s *Store) Ending(ctx context.Context, runUID string) (*results.Ending, error) {
	return getRecord[results.Ending](ctx, s, runUID, kindEnding)
}

// PutLoss stores the sentence that tells of a runner pod's loss.
func (s *Store) PutLoss(ctx context.Context, run results.ID, podUID, loss string) error {
	return s.put(ctx, newRecord(run, kindLoss, loss, podUID))
}

// LoadLane reads only what a runner of one lane needs. The lane "" holds the once, fleet, setup and teardown steps.
func (s *Store) LoadLane(ctx context.Context, header *results.Header, name string) (*results.Run, error) {
	run := &results.Run{Header: *header}
	selector := labels.Set{plan.LabelRunUID: header.UID, labelKind: string(kindAttempt), labelLane: text.Hash(name)}
	var parts []attemptPart
	err := s.each(ctx, selector.String(), collect(&parts))
	if run.Attempts = joinParts(parts); err != nil || name == "" {
		return run, err
	}
	lane, err := getRecord[fleet.Lane](ctx, s, header.UID, kindLane, name)
	if err != nil {
		return nil, err
	}
	if lane != nil {
		run.Lanes = []fleet.Lane{*lane}
		run.Survey, err = getRecord[fleet.Survey](ctx, s, header.UID, kindSurvey)
	}
	return run, err
}

// Load reads the latest run of a Workflow name.
func (s *Store) Load(ctx context.Context, name string) (*results.Run, error) {
	headers, err := s.Headers(ctx, labels.Set{plan.LabelRun: name})
	if err != nil {
		return nil, err
	}
	if len(headers) == 0 {
		return nil, fmt.Errorf("%s in namespace %s: %w", name, s.cluster.Namespace, ErrNoRun)
	}
	return s.LoadRun(ctx, &headers[len(headers)-1])
}

// LoadRun reads all of a run but its logs.
func (s *Store) LoadRun(ctx context.Context, header *results.Header) (*results.Run, error) {
	return assemble(header, func(visit func(*corev1.ConfigMap) error) error { return s.each(ctx, RecordsOf(header.UID), visit) })
}

// RecordsOf selects the ConfigMaps that hold all of a run but its logs.
func RecordsOf(runUID string) string {
	return fmt.Sprintf("%s=%s,%s,%s notin (%s,%s)", plan.LabelRunUID, runUID, labelKind, labelKind, kindLogs, kindDigest)
}

// RunIn is LoadRun for whoever watches RecordsOf. It returns nil for a run that has stored no header.
func RunIn(records []*corev1.ConfigMap) (*results.Run, error) {
	at := slices.IndexFunc(records, func(object *corev1.ConfigMap) bool { return kind(object.Labels[labelKind]) == kindHeader })
	if at < 0 {
		return nil, nil
	}
	header, err := decode[results.Header](records[at])
	if err != nil {
		return nil, err
	}
	return assemble(header, func(visit func(*corev1.ConfigMap) error) error {
		for _, object := range records {
			if err := visit(object); err != nil {
				return err
			}
		}
		return nil
	})
}

func assemble(header *results.Header, each func(visit func(*corev1.ConfigMap) error) error) (*results.Run, error) {
	run := &results.Run{Header: *header}
	var parts []attemptPart
	err := each(func(object *corev1.ConfigMap) (err error) {
		switch kind(object.Labels[labelKind]) {
		case kindSurvey:
			run.Survey, err = decode[fleet.Survey](object)
		case kindLane:
			err = collect(&run.Lanes)(object)
		case kindAttempt:
			err = collect(&parts)(object)
		case kindCapture:
			run.Capture, err = decode[results.Capture](object)
		case kindEnding:
			run.Ending, err = decode[results.Ending](object)
		case kindLoss:
			err = collect(&run.Losses)(object)
		case kindHeader, kindLogs, kindDigest, kindBaseline, kindSightings, kindTrays, kindRecorded:
		}
		return err
	})
	slices.SortFunc(run.Lanes, func(a, b fleet.Lane) int { return cmp.Compare(a.Name, b.Name) })
	run.Attempts = joinParts(parts)
	run.Migrate()
	return run, err
}

func collect[T any](records *[]T) func(*corev1.ConfigMap) error {
	return func(object *corev1.ConfigMap) error {
		record, err := decode[T](object)
		if err == nil {
			*records = append(*records, *record)
		}
		return err
	}
}
