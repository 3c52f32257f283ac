package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/fleet"
)

func TestASurveyKnowsWhatItWasNotAskedFor(t *testing.T) {
	nodes := nodesOf(t, "nvl72-degraded")
	whole := take(t, nodes, outline())
	assert.Nil(t, whole.Unasked)

	first, second, third := whole.Racks[0], whole.Racks[1], whole.Racks[2]
	survey, err := fleet.Take(nodes, outline(), fleet.Narrowing{Racks: []string{second.Name}, Nodes: first.NodeNames()[:2]})
	require.NoError(t, err)
	assert.Equal(t, []string{third.Name}, survey.Unasked.Racks)
	assert.Subset(t, survey.Unasked.Nodes, first.NodeNames()[2:])
	assert.NotContains(t, survey.Unasked.Nodes, first.Nodes[0].Name)
	assert.NotContains(t, survey.Unasked.Nodes, second.Nodes[0].Name)
	assert.Len(t, survey.Unasked.Nodes, survey.Unasked.NodeCount)
}
