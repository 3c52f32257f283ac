//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

// bareRecipe writes a recipe with no hardware facts and one node check.
func (s *scenario) bareRecipe(target, behaviour string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "recipe.yaml")
	require.NoError(s.t, os.WriteFile(path, fmt.Appendf(nil, `apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: %s, namespace: %s}
spec:
  target: %s
  checks: [{name: smoke, scope: node, image: %s, command: [act, %s], %s}]
`, recipeName, s.namespace, target, standinImage, behaviour, s.mountFaults()), 0o644))
	return path
}

func TestIdleOnly(t *testing.T) {
	s := alone(t)
	recipe := s.bareRecipe("{nodes: [node1, node2], idleOnly: true, minCoverage: 50%, testedWithin: 1s}", "pass")
	assert.Contains(t, s.diagnosis(recipe)["rights"].Remedy, "idleOnly=true")
	s.upgradeChart("--set", "idleOnly=true")
	tenant := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "tenant"}, Spec: corev1.PodSpec{
		NodeName: "node2", TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{
			Name: "train", Image: standinImage, Command: []string{"sleep", "600"},
			Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{fleet.GPUResource: resource.MustParse("1")}},
		}},
	}}
	_, err := cluster.kube.CoreV1().Pods(s.namespace).Create(t.Context(), tenant, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Contains(t, command(t, cli, "plan", recipe, "--live"), "busy with pod "+s.namespace+"/tenant")
	s.applyGenerated(recipe, "--live")
	r := s.submit().finish()

	r.is(results.RunPassed, "busy with pod "+s.namespace+"/tenant")
	r.found("smoke", "node1", results.Passed)
	assert.Empty(t, r.output("smoke", "node2"))

	s.submit().finish().is(results.RunError, "untested for longer than target.testedWithin", "node2")
}

func TestPlanLive(t *testing.T) {
	s := shared(t)
	text := command(t, cli, "plan", s.bareRecipe("{expectNodes: 4}", "pass"), "--live")
	for _, phrase := range []string{"gb300 (detected)", "4 of 4 to test", rack1, rack2, "1 each of rdma/rail0"} {
		assert.Contains(t, text, phrase)
	}
	assert.NotContains(t, text, "WARNINGS")
}
