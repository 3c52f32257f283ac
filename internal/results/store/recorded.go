package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// Unrecorded is a run of which the trays' records lack something: it is under way, was terminated, or is older than they are.
type Unrecorded struct {
	results.ID
	// marker is the name of the object that will say so no longer. A Retry adds attempts, which changes it.
	marker string
}

// runsHaving lists some kinds of object by run, for the runs that came as far as discovery, the oldest first.
func (s *Store) runsHaving(ctx context.Context, kinds ...kind) ([][]item, error) {
	items, err := s.itemsWhere(ctx, fmt.Sprintf("%s in (%s)", labelKind, strings.Join(text.Strings(append(kinds, kindSurvey)...), ",")))
	slices.SortStableFunc(items, func(a, b item) int { return a.created.Compare(b.created) })
	byRun := map[string][]item{}
	for _, it := range items {
		byRun[it.runUID] = append(byRun[it.runUID], it)
	}
	var runs [][]item
	for _, it := range items {
		if it.kind == kindSurvey {
			runs = append(runs, byRun[it.runUID])
		}
	}
	return runs, err
}

func count(items []item, what kind) (n int) {
	for _, it := range items {
		if it.kind == what {
			n++
		}
	}
	return n
}

// UnrecordedRuns lists those of all recipes, the oldest first.
func (s *Store) UnrecordedRuns(ctx context.Context) ([]Unrecorded, error) {
	runs, err := s.runsHaving(ctx, kindAttempt, kindRecorded)
	var unrecorded []Unrecorded
	for _, items := range runs {
		marker := objectName(items[0].runUID, kindRecorded, strconv.Itoa(count(items, kindAttempt)))
		if !slices.ContainsFunc(items, func(it item) bool { return it.name == marker }) {
			unrecorded = append(unrecorded, Unrecorded{results.ID{Name: items[0].run, UID: items[0].runUID, Recipe: items[0].recipe}, marker})
		}
	}
	return unrecorded, err
}

// MarkRecorded says that the records have taken in all that a run had stored when it was listed.
func (s *Store) MarkRecorded(ctx context.Context, run Unrecorded) error {
	if err := s.create(ctx, newObject(run.ID, kindRecorded, run.marker, recordKey, encode(run.ID))); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("marking run %s as recorded: %w", run.Name, err)
	}
	return nil
}

// FoldRun takes a stored run into records that have their Past. live holds, by cluster, the nodes that are at hand.
func (s *Store) FoldRun(ctx context.Context, records *record.Records, uid string, live map[string][]fleet.Node) error {
	header, err := s.Header(ctx, uid)
	var run *results.Run
	if err == nil && header != nil {
		if run, err = s.LoadRun(ctx, header); err == nil {
			header, err = s.Header(ctx, uid)
		}
	}
	// Another run is pruning it, header first. What is left of it would take back the faults that it found.
	if err == nil && header == nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w; to do without that run: kubectl delete configmaps -n %s -l %s=%s", err, s.cluster.Namespace, plan.LabelRunUID, uid)
	}
	records.Fold(run, verdict.Decide(run), live[header.Outline.Target.KubeconfigSecret])
	return nil
}

func (s *Store) missedVerdicts(ctx context.Context) (uids []string, err error) {
	runs, err := s.runsHaving(ctx, kindEnding, kindRecorded)
	for _, items := range runs {
		if count(items, kindEnding) > 0 && count(items, kindRecorded) == 0 {
			uids = append(uids, items[0].runUID)
		}
	}
	return uids, err
}

// Trays reads the records of all trays, with every run that has a verdict. It writes nothing.
func (s *Store) Trays(ctx context.Context, wanted Detail) (*record.Records, error) {
	missed, err := s.missedVerdicts(ctx)
	if err != nil {
		return nil, err
	}
	if len(missed) == 0 {
		return s.StoredTrays(ctx, wanted)
	}
	records, err := s.StoredTrays(ctx, Whole)
	for i := 0; i < len(missed) && err == nil; i++ {
		err = s.FoldRun(ctx, records, missed[i], nil)
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}
