package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/results/store"
)

// newCollector also keeps the whole logs as an artifact if the recipe asks. Argo's Retry reuses
// a pod's artifact key, so the file's name is the attempt's own.
func (r *runner) newCollector(header *results.Header, id results.AttemptID, suffix string, sources int) *logs.Collector {
	collector := logs.NewCollector(r.out, sources)
	if header.Outline.Results.Artifacts {
		name := fmt.Sprintf("%s.%s.attempt-%d%s.log", strings.Trim(id.Step, "()"), cmp.Or(id.Lane, "all"), id.Number, suffix)
		r.warn(errors.Join(os.MkdirAll(plan.ArtifactDir, 0o755), collector.KeepAll(filepath.Join(plan.ArtifactDir, name))))
	}
	return collector
}

func (r *runner) keepLogs(ctx context.Context, header *results.Header, id results.AttemptID, writer string, collector *logs.Collector, passing map[string]bool) error {
	r.warn(collector.Close())
	clips := collector.Clips()
	var outputs []store.Output
	for _, source := range slices.Sorted(maps.Keys(clips)) {
		if node, ofWitness := strings.CutSuffix(source, witness.LogSuffix); ofWitness && passing[node] {
			continue // the room is better spent on the tool's output
		}
		outputs = append(outputs, store.Output{Source: source, Clip: clips[source], Passed: passing[source]})
	}
	return r.store.PutLogs(ctx, header, id, writer, outputs)
}
