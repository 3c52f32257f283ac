package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

func TestNoSpeedCarriesOverAGPUSwap(t *testing.T) {
	measure := func(gpus string, value float64) []Measure {
		return []Measure{{Key: Key{Subject: results.Subject{Node: "a", Hardware: "tray", GPUSet: gpus}}, Value: value, Passed: true}}
	}
	for sets, drifts := range map[[2]string]int{{"old", "old"}: 1, {"old", "new"}: 0, {"", "new"}: 1, {"old", ""}: 1} {
		past := &results.Digest{Verdict: results.RunPassed}
		Record(past, measure(sets[0], 900))
		assert.Len(t, Drift(measure(sets[1], 700), past, nil, 0.05), drifts, sets)
		assert.Len(t, Drift(measure(sets[1], 700), nil, []*results.Digest{past}, 0.05), drifts, sets)
	}
}

func TestNoOffenceCarriesOverAGPUSwap(t *testing.T) {
	var digests []results.Digest
	for i, gpus := range []string{"", "old", "new"} {
		offence := results.Offence{Subject: results.Subject{Node: "a", GPUSet: gpus}}
		digests = append(digests, results.Digest{ID: results.ID{Name: string(rune('1' + i))}, Offences: []results.Offence{offence}})
	}
	offenders := offendersOf(digests)
	require.Len(t, offenders, 1)
	assert.Equal(t, []string{"1", "2"}, offenders[0].Runs)
}
