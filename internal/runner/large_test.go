package runner

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/results"
)

func TestALargeGangSelectsItsNodesAndNoOtherInFewTerms(t *testing.T) {
	staged(t, "\ntarget: {minCoverage: 50%}\nchecks: [{name: across, scope: fleet, command: [x]}]", func(s *stage) {
		all := []string{"n1", "n2", "n3", "n4"}
		for i := range 72 {
			all = append(all, fmt.Sprint("tray", i))
			s.addNode(all[4+i], fmt.Sprint("rack", i/18))
		}
		s.changeNode("n1", func(node *corev1.Node) { node.Labels[corev1.LabelHostname] = "other-than-its-name" })
		s.changeNode("n2", func(node *corev1.Node) { delete(node.Labels, corev1.LabelHostname) })
		s.changeNode("tray0", func(node *corev1.Node) { node.Spec.Unschedulable, node.Labels[corev1.LabelHostname] = true, "n3" })
		var gang atomic.Pointer[job]
		s.act = func(j job, _ string) *agent.Result { gang.Store(&j); return &agent.Result{} }
		s.is(s.submit(), results.RunPassed)

		require.Len(s.t, gang.Load().nodes, len(all)-1)
		required := gang.Load().pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		selector, err := nodeaffinity.NewNodeSelector(required)
		require.NoError(s.t, err)
		assert.ElementsMatch(s.t, gang.Load().nodes, slices.DeleteFunc(all, func(name string) bool { return !selector.Match(s.node(name)) }))
		assert.Len(s.t, required.NodeSelectorTerms, 3, "n2, n3 and the rest")
	})
}

// The server goes through every pod of the fleet for each such call.
func TestPodsAreSelectedNoMoreOftenForMoreTrays(t *testing.T) {
	selections := func(more int) (count int) {
		staged(t, "\nchecks: [{name: each, scope: node, command: [x]}]", func(s *stage) {
			for i := range more {
				s.addNode(fmt.Sprint("tray", i), "r1")
			}
			s.is(s.submit(), results.RunPassed)
			count = len(slices.DeleteFunc(s.api.Typed.Actions(), func(call clienttesting.Action) bool {
				return !call.Matches("list", "pods") && !call.Matches("delete-collection", "pods")
			}))
		})
		return count
	}
	assert.Equal(t, selections(0), selections(16))
}
