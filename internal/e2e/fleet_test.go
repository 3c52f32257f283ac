//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/doctor"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	cli = "../../bin/seatrial"
	// labelPool lets a scenario choose the nodes that count as its fleet.
	labelPool = "lab.test/pool"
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

func (s *scenario) installDetected(recipe string, flags ...string) {
	s.t.Helper()
	folder := s.t.TempDir()
	command(s.t, cli, append([]string{"generate", recipe, "-o", folder}, flags...)...)
	command(s.t, "kubectl", "apply", "--filename", folder)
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
	s.installDetected(s.bareRecipe("{nodes: [node1]}", "wait"), "--live")
	r := s.submit()
	nics := r.waitingPod().Containers[0].Resources.Requests["rdma/ib"]

	assert.EqualValues(t, 8, nics.Value())
	r.finish().is(results.Passed)
}

func TestTwoNICCandidates(t *testing.T) {
	s := alone(t)
	const patch = `{"status": {"capacity": {"rdma/roce": %s}, "allocatable": {"rdma/roce": %[1]s}}}`
	s.changeNode("node1", fmt.Sprintf(patch, `"8"`), fmt.Sprintf(patch, "null"), "status")
	s.installDetected(s.bareRecipe("{nodes: [node1]}", "wait"), "--live")
	r := s.submit()
	pod := r.waitingPod()

	for name := range pod.Containers[0].Resources.Requests {
		assert.NotContains(t, name, "rdma/")
	}
	assert.Contains(t, pod.Tolerations, corev1.Toleration{Key: corev1.LabelArchStable, Operator: "Equal", Value: "arm64", Effect: "NoSchedule"})
	assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "NCCL_IB_PCI_RELAXED_ORDERING", Value: "1"})
	r.finish().is(results.Passed, "rdma/ib and rdma/roce", "set nicResource")
	events, err := cluster.kube.CoreV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=NICResourceDetection"})
	require.NoError(t, err)
	require.Len(t, events.Items, 1)
	assert.Contains(t, events.Items[0].Message, "rdma/ib and rdma/roce")
}

func TestNodeAddedAfterGenerate(t *testing.T) {
	s := shared(t)
	s.joinPool("node1")
	s.installDetected(s.bareRecipe("{nodeSelector: {"+labelPool+": a}}", "pass"), "--live")
	s.joinPool("node2")
	r := s.submit().finish()

	r.is(results.Passed)
	r.found("smoke", "node1", results.Passed)
	r.found("smoke", "node2", results.Passed)
}

func TestFleetNoLongerMatches(t *testing.T) {
	s := shared(t)
	then := filepath.Join(t.TempDir(), "nodes.json")
	nodes := strings.ReplaceAll(command(t, "kubectl", "get", "nodes", "--output", "json"), "NVIDIA-GB300", "NVIDIA-GB200")
	require.NoError(t, os.WriteFile(then, []byte(nodes), 0o644))
	s.installDetected(s.bareRecipe("{nodes: [node1]}", "pass"), "--nodes", then)
	r := s.submit().finish()

	r.is(results.Error, "no longer matches", "gb300")
	assert.Empty(t, r.attempts("smoke"))
}

func TestIdleOnly(t *testing.T) {
	s := alone(t)
	recipe := s.bareRecipe("{nodes: [node1, node2], idleOnly: true, minCoverage: 50%}", "pass")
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
	s.installDetected(recipe, "--live")
	r := s.submit().finish()

	r.is(results.Passed, "busy with pod "+s.namespace+"/tenant")
	r.found("smoke", "node1", results.Passed)
	assert.Empty(t, r.output("smoke", "node2"))
}

func TestPlanLive(t *testing.T) {
	s := shared(t)
	text := command(t, cli, "plan", s.bareRecipe("{expectNodes: 4}", "pass"), "--live")
	for _, phrase := range []string{"gb300 (detected)", "4 of 4 to test", rack1, rack2, "8 of rdma/ib would be requested"} {
		assert.Contains(t, text, phrase)
	}
	assert.NotContains(t, text, "WARNINGS")
}

// diagnosis returns the doctor's findings by subject, and asserts that its exit code agrees with them.
func (s *scenario) diagnosis(args ...string) map[string]doctor.Finding {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), cli, append([]string{"doctor", "--namespace", s.namespace, "--format", "json"}, args...)...)
	out, err := cmd.Output()
	var findings []doctor.Finding
	require.NoError(s.t, json.Unmarshal(out, &findings), "doctor: %v", err)
	bySubject := map[string]doctor.Finding{}
	for _, finding := range findings {
		bySubject[finding.Subject] = finding
	}
	// The lab runs Argo's controller outside the cluster, so at best its version is unknown.
	assert.Equal(s.t, doctor.Unknown, bySubject["Argo's controller"].State)
	code := 3
	if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.State == doctor.Gap }) {
		code = 1
	}
	assert.Equal(s.t, code, cmd.ProcessState.ExitCode())
	return bySubject
}

func TestDoctorWithAndWithoutTheChart(t *testing.T) {
	s := shared(t)
	with := s.diagnosis()
	for _, subject := range []string{"Argo's resources", "service account", "rights", "GPUs", "ComputeDomain", "environments"} {
		assert.Equal(t, doctor.OK, with[subject].State, "%s: %s", subject, with[subject].Detail)
	}
	repair, nightly := s.diagnosis("../../workflows/nvl72-repair.yaml"), s.diagnosis("../../workflows/nvl72-nightly.yaml")
	assert.Contains(t, repair["rights"].Remedy, "idleOnly=true")
	assert.Contains(t, nightly["priority class"].Remedy, "nightlyPriorityClass=true")
	assert.Equal(t, doctor.OK, s.diagnosis("../../workflows/nvl72-acceptance.yaml")["a step's account"].State)

	command(t, "helm", "uninstall", "seatrial", "--namespace", s.namespace)
	without := s.diagnosis()
	for _, subject := range []string{"service account", "rights"} {
		assert.Equal(t, doctor.Gap, without[subject].State, subject)
		assert.Contains(t, without[subject].Remedy, "helm upgrade --install")
	}
}

func TestDoctorFindsALeakedEnvironment(t *testing.T) {
	s := shared(t)
	s.install(withSetup + withTeardown + "\nchecks: [{name: smoke, scope: once, command: [act, pass]}]")
	r := s.submit("-p", "keep-environment=true").finish()

	finding := s.diagnosis()["environments"]
	assert.Equal(t, doctor.Gap, finding.State)
	assert.Contains(t, finding.Detail, r.name)
	assert.Equal(t, r.stored.Header.TeardownCommand(), finding.Remedy)
}
