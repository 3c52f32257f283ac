//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

// labelPool lets a scenario choose the nodes that count as its fleet.
const labelPool = "lab.test/pool"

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

// changeNode applies a merge patch until the scenario ends.
func (s *scenario) changeNode(name, patch, undo string, subresource ...string) {
	s.t.Helper()
	apply := func(patch string) {
		_, err := cluster.kube.CoreV1().Nodes().Patch(context.Background(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
		require.NoError(s.t, err)
	}
	s.t.Cleanup(func() { apply(undo) })
	apply(patch)
}

func (s *scenario) joinPool(node string) {
	s.t.Helper()
	const patch = `{"metadata": {"labels": {%q: %s}}}`
	s.changeNode(node, fmt.Sprintf(patch, labelPool, `"a"`), fmt.Sprintf(patch, labelPool, "null"))
}

// waitingPod returns the pod of the waiting check, and lets the check pass.
func (r *run) waitingPod() corev1.PodSpec {
	r.t.Helper()
	r.awaitWaiting("smoke")
	pods := r.pods(labelCheck + "=smoke")
	require.Len(r.t, pods, 1)
	r.open()
	return pods[0].Spec
}

func TestNICIsDetected(t *testing.T) {
	s := shared(t)
	s.applyGenerated(s.bareRecipe("{nodes: [node1]}", "wait"), "--live")
	r := s.submit()
	requests := r.waitingPod().Containers[0].Resources.Requests

	for _, rail := range []corev1.ResourceName{"rdma/rail0", "rdma/rail1", "rdma/rail2", "rdma/rail3"} {
		assert.Equal(t, "1", new(requests[rail]).String(), rail)
	}
	r.finish().is(results.RunPassed)
}

func TestTwoNICCandidates(t *testing.T) {
	s := alone(t)
	const patch = `{"status": {"capacity": {"rdma/roce_rail": %s}, "allocatable": {"rdma/roce_rail": %[1]s}}}`
	s.changeNode("node1", fmt.Sprintf(patch, `"8"`), fmt.Sprintf(patch, "null"), "status")
	s.applyGenerated(s.bareRecipe("{nodes: [node1]}", "wait"), "--live")
	r := s.submit()
	pod := r.waitingPod()

	for name := range pod.Containers[0].Resources.Requests {
		assert.NotContains(t, name, "rdma/")
	}
	assert.Contains(t, pod.Tolerations, corev1.Toleration{Key: corev1.LabelArchStable, Operator: "Equal", Value: "arm64", Effect: "NoSchedule"})
	assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "NCCL_IB_PCI_RELAXED_ORDERING", Value: "1"})
	r.finish().is(results.RunPassed, "rdma/rail3, rdma/roce_rail", "set nicResource")
	events, err := cluster.kube.CoreV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=NICResourceDetection"})
	require.NoError(t, err)
	require.Len(t, events.Items, 1)
	assert.Contains(t, events.Items[0].Message, "rdma/rail3, rdma/roce_rail")
}

func TestNodeAddedAfterGenerate(t *testing.T) {
	s := shared(t)
	s.joinPool("node1")
	s.applyGenerated(s.bareRecipe("{nodeSelector: {"+labelPool+": a}}", "pass"), "--live")
	s.joinPool("node2")
	r := s.submit().finish()

	r.is(results.RunPassed)
	r.found("smoke", "node1", results.Passed)
	r.found("smoke", "node2", results.Passed)
}

func TestFleetNoLongerMatches(t *testing.T) {
	s := shared(t)
	then := filepath.Join(t.TempDir(), "nodes.json")
	nodes := strings.ReplaceAll(command(t, "kubectl", "get", "nodes", "--output", "json"), "NVIDIA-GB300", "NVIDIA-GB200")
	require.NoError(t, os.WriteFile(then, []byte(nodes), 0o644))
	s.applyGenerated(s.bareRecipe("{nodes: [node1]}", "pass"), "--nodes", then)
	r := s.submit().finish()

	r.is(results.RunError, "no longer matches", "gb300")
	assert.Empty(t, r.attempts("smoke"))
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
