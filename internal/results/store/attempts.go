package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// gangsInPart keeps a ConfigMap well below its 1 MiB when one lane holds thousands of nodes.
const gangsInPart = 250

// attemptPart is an attempt with only some of its gangs. The first part is written last, and speaks for the whole.
type attemptPart struct {
	results.Attempt
	Part int `json:"part,omitempty"`
}

// PutAttempt stores or replaces an attempt.
func (s *Store) PutAttempt(ctx context.Context, header *results.Header, attempt results.Attempt) error {
	for part := max(0, len(attempt.Gangs)-1) / gangsInPart; part >= 0; part-- {
		if err := s.PutGang(ctx, header, attempt, part*gangsInPart); err != nil {
			return err
		}
	}
	return nil
}

// PutGang stores only the part of an attempt that holds one of its gangs.
// A part that is larger than the attempt's share of the run's room loses the curves of its passing gangs, and their series get coarser.
func (s *Store) PutGang(ctx context.Context, header *results.Header, attempt results.Attempt, gang int) error {
	part, parts := attemptPart{attempt, gang / gangsInPart}, 1+len(attempt.Gangs)/gangsInPart
	first := part.Part * gangsInPart
	part.Gangs = slices.Clone(attempt.Gangs[first:min(first+gangsInPart, len(attempt.Gangs))])
	check, _ := header.Outline.Check(attempt.Step)
	for points := witness.MostPoints; points >= fewestPoints && len(encode(part))*parts > shareOf(header); points /= 2 {
		for i := range part.Gangs {
			if part.Gangs[i].Verdict == results.Passed {
				part.Gangs[i] = coarser(part.Gangs[i], points, check)
			}
		}
	}
	key := attemptKey(attempt.AttemptID)
	if part.Part > 0 {
		key = append(key, strconv.Itoa(part.Part))
	}
	object := newRecord(header.ID, kindAttempt, part, key...)
	object.Labels[labelLane] = text.Hash(attempt.Lane)
	return s.put(ctx, object)
}

// fewestPoints still show a trend.
const fewestPoints = 6

func coarser(gang results.Gang, points int, check plan.Summary) results.Gang {
	if gang.Rounds != nil {
		gang.Rounds = gang.Rounds.Coarser(points, check)
	}
	gang.Curve, gang.Witnessed = nil, slices.Clone(gang.Witnessed)
	for i, seen := range gang.Witnessed {
		gang.Witnessed[i].Series = seen.Series.Within(points)
	}
	return gang
}

func attemptKey(id results.AttemptID) []string {
	return []string{id.Step, id.Lane, strconv.Itoa(id.Number)}
}

// joinParts gives whole attempts, in the order of step, lane and number.
func joinParts(parts []attemptPart) []results.Attempt {
	slices.SortFunc(parts, func(a, b attemptPart) int { return cmp.Or(compareAttempts(a.AttemptID, b.AttemptID), a.Part-b.Part) })
	var attempts []results.Attempt
	for _, part := range parts {
		if last := len(attempts) - 1; last >= 0 && attempts[last].AttemptID == part.AttemptID {
			attempts[last].Gangs = append(attempts[last].Gangs, part.Gangs...)
		} else {
			attempts = append(attempts, part.Attempt)
		}
	}
	return attempts
}

func compareAttempts(a, b results.AttemptID) int {
	return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Lane, b.Lane), cmp.Compare(a.Number, b.Number))
}
