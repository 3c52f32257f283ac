package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/platforms/detect"
)

func TestPartnersAreIdleRackMates(t *testing.T) {
	var nodes []fleet.Node
	for _, name := range []string{"a1", "a2", "a3", "a4", "a5", "a6", "a7", "b1"} {
		nodes = append(nodes, fleet.Node{
			Identity: fleet.Identity{Name: name}, Platform: detect.OnPrem, Ready: name != "a2", Cordoned: name == "a3" || name == "a7",
			Labels: map[string]string{fleet.CliqueLabel: name[:1]},
		})
	}
	nodes[0].Occupant = "team/job"
	nodes[3].Taints = []corev1.Taint{{Key: fleet.QuarantineTaint, Effect: corev1.TaintEffectNoSchedule}}
	outline := plan.Outline{Hardware: plan.Hardware{Platform: detect.OnPrem}, Target: plan.Target{Partners: 2, IncludeCordoned: true}}

	_, err := fleet.Take(nodes, outline, fleet.Narrowing{})
	require.ErrorContains(t, err, "-p nodes=")

	survey, err := fleet.Take(nodes, outline, fleet.Narrowing{Nodes: []string{"a7"}})
	require.NoError(t, err)
	assert.Equal(t, 1, survey.Targeted)
	require.Len(t, survey.Racks, 1)
	assert.Equal(t, []string{"a7", "a5", "a6"}, survey.Racks[0].NodeNames())
	assert.Equal(t, []string{"a5", "a6"}, survey.Racks[0].Partners)
}
