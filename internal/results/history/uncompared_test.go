package history_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/history"
)

func TestAGangOfAnOddSizeIsSaidToBeUncompared(t *testing.T) {
	rack := func(name string, nodes int) history.Measure {
		return history.Measure{Passed: true, Key: history.Key{Kind: results.Kind{Check: "nccl", GangNodes: nodes}, Subject: results.Subject{Rack: name}}}
	}
	alone := history.Uncompared([]history.Measure{rack("r1", 18), rack("r2", 18), rack("r3", 11)}, []*results.Digest{nil})
	require.Len(t, alone, 1)
	assert.Contains(t, alone[0], "r3")
}
