//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/quarantine"
)

// installNamed is installAsUser for one of several recipes, whose checks get the stand-in image.
func (s *scenario) installNamed(name, spec string) {
	s.t.Helper()
	recipe := s.recipe(fmt.Sprintf("\ndefaults: {image: %s, %s}", standinImage, s.mountFaults()) + spec)
	path := filepath.Join(s.t.TempDir(), name+".yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(strings.Replace(recipe, "name: "+recipeName, "name: "+name, 1)), 0o644))
	s.applyGenerated(path)
}

// marksOf gives a node's other taints, whether it is quarantined, and its condition.
func (s *scenario) marksOf(name string) (others []corev1.Taint, quarantined bool, condition corev1.NodeCondition) {
	s.t.Helper()
	node, err := cluster.kube.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	for _, c := range node.Status.Conditions {
		if c.Type == quarantine.Condition {
			condition = c
		}
	}
	others = slices.DeleteFunc(slices.Clone(node.Spec.Taints), fleet.IsQuarantine)
	return others, len(others) < len(node.Spec.Taints), condition
}

func TestABadTrayFromAcceptanceToCertificate(t *testing.T) {
	const (
		oldSerial, newSerial = "1650022", "1790022" // of node2's GPU 2
		theTwo               = corev1.LabelHostname + " in (node1, node2)"
		checks               = "\nchecks: [{use: gpu-inventory}, {name: load, scope: node, needs: [gpu-inventory], loadsGPUs: true, command: [act, wait]}]"
	)
	s := alone(t)
	t.Cleanup(func() {
		_ = exec.Command("kubectl", "taint", "node", "node2", fleet.QuarantineTaint+"-").Run() // gone, unless the test failed
		command(t, "kubectl", "patch", "node", "node2", "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "SeatrialFault", "$patch": "delete"}]}}`)
	})
	s.upgradeChart("--set", "quarantine=true")
	s.installNamed("acceptance", onOneRack+checks+"\nresults: {quarantine: true}")
	s.installNamed("nightly", onOneRack+`
schedule: {cron: 0 2 29 2 *}
results: {quarantine: true}
checks: [{name: smoke, scope: node, witness: false, command: [act, pass]}]`)
	s.installNamed("repair", onOneRack+checks)
	taints, _, _ := s.marksOf("node2")

	t.Log("Acceptance finds a bad tray, and quarantines it while the run goes on.")
	s.setFaults("trays", "needs-reset@node2")
	accepted := s.submitTemplate("acceptance")
	accepted.awaitWaiting("load")
	_, quarantined, condition := s.marksOf("node2")
	require.True(t, quarantined)
	assert.Equal(t, corev1.ConditionTrue, condition.Status)
	assert.Contains(t, condition.Message, oldSerial)
	s.open()

	t.Log("A pod does not land on it.")
	s.applyObjects(`apiVersion: v1
kind: Pod
metadata: {name: tenant}
spec:
  nodeSelector: {kubernetes.io/hostname: node2}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}, {key: kubernetes.io/arch, operator: Exists}]
  terminationGracePeriodSeconds: 0
  containers: [{name: train, image: "lab.test/pause:1", resources: {limits: {nvidia.com/gpu: 4}}}]`)
	tenant := func() *corev1.Pod {
		pod, err := cluster.kube.CoreV1().Pods(s.namespace).Get(t.Context(), "tenant", metav1.GetOptions{})
		require.NoError(t, err)
		return pod
	}
	command(t, "kubectl", "wait", "--namespace", s.namespace, "--for=condition=PodScheduled=false", "--timeout=1m", "pod/tenant")
	s.mayChangeOnlyItsOwnMarks("node2")
	accepted.finish().is(results.RunFailed, "1 bad tray", oldSerial, "node2: quarantined")
	assert.Contains(t, s.cli(1, "certify", accepted.name), "NOT CERTIFIED")

	t.Log("A nightly that it passes still lists it, and lifts nothing.")
	nightly := s.submitTemplate("nightly").finish()
	nightly.is(results.RunPassed, "node2: quarantined", accepted.name)
	nightly.found("smoke", "node2", results.Passed)
	assert.Regexp(t, `node2.*quarantined`, s.cli(0, "status", "--selector", theTwo))

	t.Log("A repair run fails while it is bad.")
	tooSoon := s.submitTemplate("repair", "-p", "nodes=node2").finish()
	tooSoon.is(results.RunFailed, oldSerial, "node2: quarantined")
	assert.Contains(t, s.cli(1, "certify", accepted.name, tooSoon.name), "NOT CERTIFIED")
	assert.Empty(t, tenant().Spec.NodeName)

	t.Log("After the swap it passes, the taint goes, and the pod lands.")
	s.setFaults("trays", "swapped@node2")
	repaired := s.submitTemplate("repair", "-p", "nodes=node2").finish()
	repaired.is(results.RunPassed, "node2: no longer quarantined")
	others, quarantined, condition := s.marksOf("node2")
	assert.False(t, quarantined)
	assert.Equal(t, taints, others)
	assert.Equal(t, corev1.ConditionFalse, condition.Status)
	await(t, patience, func() error {
		if tenant().Spec.NodeName == "" {
			return errors.New("the tenant's pod is still Pending")
		}
		return nil
	})
	assert.Regexp(t, `(?s)Warning +Quarantined .*Normal +QuarantineLifted `, command(t, "kubectl", "describe", "node", "node2"))

	t.Log("One certificate, and the tray's history, have both serials.")
	document := s.cli(0, "certify", accepted.name, tooSoon.name, repaired.name, "--format", "json")
	var certificate struct{ Certified bool }
	require.NoError(t, json.Unmarshal([]byte(document), &certificate))
	assert.True(t, certificate.Certified)
	for _, text := range []string{document, s.cli(0, "history", "--node", "node2")} {
		assert.Contains(t, text, oldSerial)
		assert.Contains(t, text, newSerial)
	}
	assert.Contains(t, s.cli(0, "status", "--selector", theTwo), "2 of 2 trays good")
	assert.Contains(t, s.cli(1, "baseline", accepted.name, tooSoon.name), "until they can be certified")
	assert.Contains(t, s.cli(0, "baseline", accepted.name, tooSoon.name, repaired.name), "with its repairs, is now the baseline of recipe acceptance")
}

// mayChangeOnlyItsOwnMarks tries the chart's admission policy with dry runs as the runner's account.
func (s *scenario) mayChangeOnlyItsOwnMarks(node string) {
	s.t.Helper()
	config := rest.CopyConfig(cluster.config)
	config.Impersonate.UserName = "system:serviceaccount:" + s.namespace + ":seatrial"
	// kubectl would first read the status, which the account may not.
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Patch(s.t.Context(), node, types.StrategicMergePatchType,
		[]byte(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, "status")
	assert.ErrorContains(s.t, err, "no condition but its own")
	for refusal, args := range map[string][]string{
		"":                       {"label", "node", node, "seatrial.dev/nightly=passed"},
		"no taint but its own":   {"taint", "node", node, "repair:NoExecute"},
		"only the labels":        {"label", "node", node, fleet.CliqueLabel + "-"},
		"nothing else of a node": {"patch", "node", node, "--patch", `{"spec": {"unschedulable": true}}`},
	} {
		out, err := exec.CommandContext(s.t.Context(), "kubectl", append(args, "--dry-run=server", "--as", config.Impersonate.UserName)...).CombinedOutput()
		assert.Equal(s.t, refusal != "", err != nil, "%v: %s", args, out)
		assert.Contains(s.t, string(out), refusal)
	}
}
