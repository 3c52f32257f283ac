package report

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
	"github.com/seatrial/seatrial/internal/results/store"
)

// Past reads the digests of a recipe's latest runs that the filter takes, shrunk to racks and oldest first.
// It holds one whole digest at a time. A run that has stored none is judged as it stands.
func Past(ctx context.Context, from *store.Store, recipe string, most int, wanted func(results.Header) bool) ([]results.Digest, error) {
	headers, err := from.Headers(ctx, labels.Set{plan.LabelRecipe: recipe})
	if err != nil {
		return nil, err
	}
	headers = slices.DeleteFunc(headers, func(h results.Header) bool { return h.Parameters.TeardownOnly || !wanted(h) })
	var digests []results.Digest
	for _, header := range headers[max(0, len(headers)-most):] {
		digest, err := from.Digest(ctx, header.UID)
		if err == nil && digest == nil {
			var run *results.Run
			if run, err = from.LoadRun(ctx, &header); err == nil {
				digest = Of(run).Digest()
			}
		}
		if err != nil {
			return nil, fmt.Errorf("run %s: %w", header.Name, err)
		}
		digests = append(digests, history.ByRack(digest))
	}
	return digests, nil
}

// runsInChart is how far back a report looks.
const runsInChart = 29

// Before is Past for the runs that a report shows beside its own.
func Before(ctx context.Context, from *store.Store, run *results.Header) ([]results.Digest, error) {
	return Past(ctx, from, run.Recipe, runsInChart, func(h results.Header) bool { return h.Started.Before(run.Started) })
}
