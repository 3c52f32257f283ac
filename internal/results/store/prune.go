package store

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
)

// What etcd is asked to hold, compressed.
const (
	MaxRunBytes    = 32 << 20
	maxRecipeBytes = 128 << 20
)

// Retention says what Prune must keep.
type Retention struct {
	Recipe   string
	KeepRuns int
	// Current is the run that is ending. Protected holds the UIDs of runs that must not be touched.
	Current   string
	Protected map[string]bool
}

// Prune brings the current run and its recipe within their limits. It returns the bytes by which
// the recipe is still over its limit because everything left is protected.
func (s *Store) Prune(ctx context.Context, retention Retention) (int, error) {
	items, err := s.inventory(ctx, labels.Set{plan.LabelRecipe: retention.Recipe})
	if err != nil {
		return 0, err
	}
	doomed, excess := choose(items, retention)
	return excess, s.removeItems(ctx, doomed)
}

// choose drops, in turn: the current run's logs past its limit, runs past the count,
// and then until the recipe fits, passing logs, other logs and whole runs, oldest first.
func choose(items []item, retention Retention) (doomed []item, excess int) {
	p := newPruning(items, retention)
	p.dropLogs(func(it item) bool { return it.runUID == retention.Current && p.sizes[it.runUID] > MaxRunBytes })
	for _, run := range p.runs[:max(0, len(p.runs)-retention.KeepRuns)] {
		p.dropRun(run)
	}
	p.dropLogs(func(it item) bool { return !p.protected[it.runUID] && p.total > maxRecipeBytes })
	for _, run := range p.runs {
		if p.total > maxRecipeBytes {
			p.dropRun(run)
		}
	}
	// Headers go first, so that a run that is half removed is never read as a run with gaps.
	slices.SortStableFunc(p.doomed, func(a, b item) int { return cmp.Compare(headerFirst(a), headerFirst(b)) })
	return p.doomed, max(0, p.total-maxRecipeBytes)
}

// pruning is a recipe's objects while some are being chosen for removal.
type pruning struct {
	// kept and runs are oldest first. sizes, by run, and total count what is kept.
	kept, doomed []item
	runs         []string
	sizes        map[string]int
	total        int
	protected    map[string]bool
}

func newPruning(items []item, retention Retention) *pruning {
	items = slices.DeleteFunc(items, func(it item) bool { return it.kind == kindSightings }) // they belong to no run
	slices.SortStableFunc(items, func(a, b item) int { return a.created.Compare(b.created) })
	p := &pruning{kept: items, sizes: map[string]int{}, protected: map[string]bool{retention.Current: true}}
	for _, it := range items {
		if p.sizes[it.runUID] == 0 {
			p.runs = append(p.runs, it.runUID)
		}
		p.sizes[it.runUID] += it.bytes
		p.total += it.bytes
		if it.baseline || retention.Protected[it.runUID] {
			p.protected[it.runUID] = true
		}
	}
	return p
}

// drop updates the sizes after each item, so that wanted can stop as soon as enough has gone.
func (p *pruning) drop(wanted func(item) bool) {
	p.kept = slices.DeleteFunc(p.kept, func(it item) bool {
		if !wanted(it) {
			return false
		}
		p.doomed = append(p.doomed, it)
		p.sizes[it.runUID] -= it.bytes
		p.total -= it.bytes
		return true
	})
}

func (p *pruning) dropLogs(wanted func(item) bool) {
	p.drop(func(it item) bool { return it.kind == kindLogs && it.passed && wanted(it) })
	p.drop(func(it item) bool { return it.kind == kindLogs && wanted(it) })
}

func (p *pruning) dropRun(run string) {
	p.drop(func(it item) bool { return it.runUID == run && !p.protected[run] })
}

func headerFirst(it item) int {
	if it.kind == kindHeader {
		return 0
	}
	return 1
}
