package store

import (
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// PutDigest stores or replaces a run's digest.
func (s *Store) PutDigest(ctx context.Context, digest *results.Digest) error {
	object := newRecord(digest.ID, kindDigest, digest)
	object.Labels[labelPassed] = strconv.FormatBool(digest.CanBeBaseline())
	return s.put(ctx, object)
}

// Digest returns nil for a run that has not stored one.
func (s *Store) Digest(ctx context.Context, runUID string) (*results.Digest, error) {
	return getRecord[results.Digest](ctx, s, runUID, kindDigest)
}

// RecentGreen reads the digests of a recipe's latest whole, green runs, apart from the run itself.
func (s *Store) RecentGreen(ctx context.Context, run results.ID, most int) ([]*results.Digest, error) {
	items, err := s.inventory(ctx, labels.Set{plan.LabelRecipe: run.Recipe, labelKind: string(kindDigest), labelPassed: "true"})
	if err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(it item) bool { return it.runUID == run.UID })
	slices.SortFunc(items, func(a, b item) int { return b.created.Compare(a.created) })
	var digests []*results.Digest
	for _, it := range items[:min(most, len(items))] {
		digest, err := s.Digest(ctx, it.runUID)
		if err != nil {
			return nil, err
		}
		if digest != nil { // another run may just have pruned it
			digests = append(digests, digest)
		}
	}
	return digests, nil
}

// pin is a recipe's baseline. That of several runs has their digest, since the first of them keeps its own, which is red.
type pin struct {
	results.ID
	Joined *results.Digest `json:"joined,omitempty"`
}

// Pin makes a run its recipe's baseline. The pin is a record of its own, named after the recipe:
// one write replaces the last pin, and no step of the run can undo it by storing its header again.
func (s *Store) Pin(ctx context.Context, digest *results.Digest) error {
	if err := s.PutDigest(ctx, digest); err != nil {
		return err
	}
	return s.putPin(ctx, pin{ID: digest.ID})
}

// PinJoined makes an acceptance run and its repairs the baseline, under the name of the first.
func (s *Store) PinJoined(ctx context.Context, joined *results.Digest) error {
	return s.putPin(ctx, pin{joined.ID, joined})
}

func (s *Store) putPin(ctx context.Context, p pin) error {
	object := newObject(p.ID, kindBaseline, objectName(p.Recipe, kindBaseline), recordKey, encode(p))
	object.Labels[labelBaseline] = "true"
	return s.put(ctx, object)
}

// Pinned returns nil for a recipe that has no baseline.
func (s *Store) Pinned(ctx context.Context, recipe string) (*results.ID, error) {
	return getRecord[results.ID](ctx, s, recipe, kindBaseline)
}

// Baseline reads the digest of what is pinned. It is nil if that is no longer stored.
func (s *Store) Baseline(ctx context.Context, recipe string) (*results.Digest, error) {
	pinned, err := getRecord[pin](ctx, s, recipe, kindBaseline)
	switch {
	case pinned == nil:
		return nil, err
	case pinned.Joined != nil:
		return pinned.Joined, nil
	}
	return s.Digest(ctx, pinned.UID)
}
