package fleet

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMajorityIgnoresOrderAndSilence(t *testing.T) {
	a, b, silent := &Node{GPU: "a100"}, &Node{GPU: "b200"}, &Node{}
	require.Equal(t, "b200", Detect([]*Node{a, b, b, silent, silent, silent}).GPU)
	require.Equal(t, Detect([]*Node{a, b}), Detect([]*Node{b, a}))
}

func TestChunksLeaveNothingOut(t *testing.T) {
	five := []int{1, 2, 3, 4, 5}
	require.Equal(t, [][]int{{1, 2}, {3, 4, 5}}, Chunks(five, 2, 2))
	require.Equal(t, [][]int{{1, 2}, {3, 4}, {5}}, Chunks(five, 2, 1))
	require.Equal(t, [][]int{five}, Chunks(five, 0, 2))
}
