package store

import (
	"fmt"
	"math/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
)

// stock makes runs "0", "1", ... oldest first, each with a header and a passing and a failing log of so many MiB.
func stock(runs, logMiB int) []item {
	var items []item
	for i := range runs {
		run, created := fmt.Sprint(i), time.Unix(int64(i), 0)
		items = append(items,
			item{name: run + "-failing", runUID: run, kind: kindLogs, bytes: logMiB<<20 + 1, created: created},
			item{name: run + "-passing", runUID: run, kind: kindLogs, passed: true, bytes: logMiB<<20 + 1, created: created},
			item{name: run + "-header", runUID: run, kind: kindHeader, bytes: 1, created: created})
	}
	return items
}

func TestWhatIsPruned(t *testing.T) {
	pinned := stock(4, 0)
	pinned[2].baseline = true
	for name, test := range map[string]struct {
		items     []item
		retention Retention
		want      []string
		over      bool
	}{
		"nothing within the limits": {stock(3, 1), Retention{KeepRuns: 3, Current: "2"}, nil, false},
		"runs past the count":       {stock(3, 0), Retention{KeepRuns: 2, Current: "2"}, []string{"0-header", "0-failing", "0-passing"}, false},
		"never a baseline or a run with a Workflow": {
			pinned, Retention{KeepRuns: 1, Current: "3", Protected: map[string]bool{"1": true}}, []string{"2-header", "2-failing", "2-passing"}, false,
		},
		"never when nodes were last tested": {append(stock(1, 0), item{name: "sightings", kind: kindSightings, bytes: 1}), Retention{KeepRuns: 1, Current: "0"}, nil, false},
		"old passing logs first":            {stock(5, 15), Retention{KeepRuns: 30, Current: "4"}, []string{"0-passing", "1-passing"}, false},
		"then old failing logs": {
			stock(8, 15), Retention{KeepRuns: 30, Current: "7"},
			[]string{"0-passing", "1-passing", "2-passing", "3-passing", "4-passing", "5-passing", "6-passing", "0-failing"}, false,
		},
		"a run past its own limit": {stock(1, 20), Retention{KeepRuns: 30, Current: "0"}, []string{"0-passing"}, false},
		"too much that is protected": {
			stock(5, 15), Retention{KeepRuns: 30, Current: "4", Protected: map[string]bool{"0": true, "1": true, "2": true, "3": true}}, nil, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			doomed, excess := choose(test.items, test.retention)
			var names []string
			for _, it := range doomed {
				names = append(names, it.name)
			}
			assert.Equal(t, test.want, names)
			assert.Equal(t, test.over, excess > 0)
		})
	}
}

func TestPackedLogsFitAndKeepTheFailingEnd(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	var outputs []Output
	for node := range 18 {
		clip := logs.NewClip(256 << 10)
		for range 10_000 {
			fmt.Fprintf(clip, "%x%x\n", random.Uint64(), random.Uint64())
		}
		fmt.Fprintf(clip, "last words of %d\n", node)
		outputs = append(outputs, Output{Source: fmt.Sprint("node", node), Clip: clip, Passed: node != 11})
	}
	for _, room := range []int{slotBytes, 32 << 10, 1 << 10} {
		archive := pack(outputs, room)
		assert.LessOrEqual(t, len(archive), room)
		object := newObject(results.ID{}, kindLogs, "x", logsKey, archive)
		object.Annotations[annotationAttempt] = `{"step":"s","number":1}`
		unpacked, err := unpack(object)
		require.NoError(t, err)
		assert.Equal(t, "node11", unpacked[0].Source)
		assert.Regexp(t, "(?s)bytes were cut here.*last words of 11\n$", string(unpacked[0].Text))
		assert.Equal(t, room == 1<<10, unpacked[len(unpacked)-1].Source == "(cut)")
	}
}

func TestALaterFormatIsRefusedRatherThanMisread(t *testing.T) {
	object := newObject(results.ID{}, kindEnding, "x", recordKey, encode(results.Ending{Attempts: 2}))
	ending, err := decode[results.Ending](object)
	require.NoError(t, err)
	assert.Equal(t, 2, ending.Attempts)

	object.Labels[labelFormat] = "1"
	_, err = decode[results.Ending](object)
	require.NoError(t, err)

	object.Labels[labelFormat] = "3"
	_, err = decode[results.Ending](object)
	assert.ErrorContains(t, err, "use a newer seatrial")
}
