//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

// provoking is a check whose tool passes, whatever its script provokes. The lab's nodes share one kernel, so its Xids go to a file.
func provoking(name, scope, script string, more ...string) string {
	return fmt.Sprintf("\n  - {name: %s, scope: %s, computeDomain: false, env: {WITNESS_KERNEL_LOG: /var/log/kern.log}, command: [sh, -c, '%s; act pass'], %s}",
		name, scope, script, strings.Join(more, ", "))
}

// convicts asserts that a check failed for one node's part alone.
func (r *run) convicts(check, node string, code cause.Code, action cause.Action, part string) cause.Part {
	r.t.Helper()
	finding := r.found(check, node, results.Failed)
	require.NotEmpty(r.t, finding.Causes)
	first := finding.Causes[0]
	assert.Equal(r.t, fmt.Sprint(code, " ", action, " ", part), fmt.Sprint(first.Code, " ", first.Action, " ", strings.TrimSpace(string(first.Part.Kind)+" "+first.Part.ID)), check)
	assert.Equal(r.t, []string{node}, finding.Causes.Nodes(), check)
	assert.Empty(r.t, finding.Isolation, check)
	return first.Part
}

func (r *run) badNodes() (names []string) {
	for _, node := range r.report.BadNodes {
		names = append(names, node.Node)
	}
	return names
}

func TestTheWitnessSeesWhatThePassingToolDoesNot(t *testing.T) {
	s := shared(t)
	const counters = "/sys/class/infiniband/mlx5_1/ports/1/counters"
	s.install(onOneRack + "\nchecks:" +
		provoking("ecc", "rack", "provoke node2 ecc", "isolate: true") +
		provoking("recoveries", "rack", "provoke node2 recoveries") +
		provoking("slowdown", "rack", "provoke node2 slowdown") +
		provoking("flap", "rack", "provoke node2 flap", "volumes: [{name: own, emptyDir: {}}]", "volumeMounts: [{name: own, mountPath: "+counters+"}]",
			"initContainers: [{name: copy, image: "+standinImage+", command: [sh, -c, 'cp "+counters+"/* /own'], volumeMounts: [{name: own, mountPath: /own}]}]"))
	r := s.submit().finish()

	r.is(results.RunFailed, "slot 22", "GPU 2", "serial 1650022", "Xid 48", "NVLink 11", "mlx5_1")
	assert.Equal(t, []string{"node2"}, r.badNodes())
	ecc := r.convicts("ecc", "node2", cause.GPUMemoryErrors, cause.ResetGPU, "gpu 2")
	assert.Equal(t, [2]string{"1650022", "4"}, [2]string{ecc.Serial, ecc.Module})
	r.convicts("recoveries", "node2", cause.NVLinkErrors, cause.InspectLink, "nvlink 2/11")
	r.convicts("slowdown", "node2", cause.GPUSlowdown, cause.Investigate, "gpu 1")
	flap := r.convicts("flap", "node2", cause.PortErrors, cause.InspectLink, "nic mlx5_1/1")
	assert.Equal(t, "0002:03:00.0", flap.Address)
	r.kept("ecc", "ecc is done", "kernel: ", "before: ", "after: ")
	assert.NotContains(t, r.output("ecc"), "fallen off the bus", "that was before the check")

	file := filepath.Join(t.TempDir(), "node2.tar.gz")
	s.cli(1, "report", r.name, "--node", "node2", "--bundle", file)
	evidence := command(t, "tar", "-xzOf", file)
	for _, phrase := range []string{"Xid (PCI:0018:06:00): 48", "1820000000001", "1650022", "40.45.1200", "before: ", "after: ", "ecc is done"} {
		assert.Contains(t, evidence, phrase)
	}
	assert.NotContains(t, evidence, "1650012", "a serial of node1")
	s.leavesNothing()
}

func TestAnNvidiaSMIThatHangsIsEvidence(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + "\nchecks:" + provoking("hang", "rack", "provoke node1 hang"))
	r := s.submit().finish()

	r.is(results.RunFailed, "slot 21", "nvidia-smi did not answer")
	r.convicts("hang", "node1", cause.GPUHung, cause.Reboot, "gpu")
	r.kept("hang", "hang is done")
	s.leavesNothing()
}

func TestAFatalEventEndsASoakAndNamesOneCulprit(t *testing.T) {
	s := shared(t)
	// The victims log first.
	s.install("\nchecks:" + provoking("soak", "fleet", "for n in 1 2 4; do provoke node$n victim; done; sleep 1; provoke node3 link-down; sleep 3600", "timeout: 2h", "isolate: true"))
	r := s.submit().finish()

	r.is(results.RunFailed, "slot 23", "NVLink 7", "3 other trays")
	r.convicts("soak", "node3", cause.NVLinkErrors, cause.InspectLink, "nvlink 1/7")
	assert.Equal(t, []string{"node3"}, r.badNodes())
	assert.ElementsMatch(t, []string{"node1", "node2", "node4"}, r.found("soak", "node1", results.Failed).Victims)
}

// Counters are read every 30 seconds, so only the reading that the pods take as they end has this fault.
func TestTheLastReadingOutlivesItsRunner(t *testing.T) {
	t.Parallel()
	for _, grace := range []int64{0, 30} {
		t.Run(fmt.Sprint("grace ", grace), func(t *testing.T) {
			s := shared(t)
			s.install(onOneRack + "\nchecks:" + provoking("held", "rack", `[ $SEATRIAL_ATTEMPT -gt 1 ] || provoke node2 recoveries; act wait-once`))
			r := s.submit()
			runner := r.awaitWaitingOn(2, "held")
			require.NoError(t, cluster.kube.CoreV1().Pods(s.namespace).Delete(t.Context(), runner, metav1.DeleteOptions{GracePeriodSeconds: &grace}))
			r.finish()

			r.is(results.RunFailed, "NVLink 11")
			r.convicts("held", "node2", cause.NVLinkErrors, cause.InspectLink, "nvlink 2/11")
			assert.Equal(t, []string{"node2"}, r.badNodes())
			r.kept("held", "held is waiting", "after: ")
			s.leavesNothing()
		})
	}
}

func TestZeroXidsAndTheFarEnd(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + "\nchecks:" +
		provoking("buggy", "rack", "provoke node1 application") +
		provoking("contract", "rack", "provoke node1 application", "expect: [xids == 0]") +
		provoking("switch", "node", "provoke node1 far-end; provoke node2 far-end"))
	r := s.submit().finish()

	r.is(results.RunFailed, "switch")
	assert.InDelta(t, 1, r.found("buggy", "node1", results.Passed).Metrics[witness.MetricXids], 0)
	r.found("contract", "node1", results.Failed, "xids is 1, expected xids == 0")
	assert.Equal(t, []cause.Code{cause.SwitchFault}, r.found("switch", "node2", results.Failed).Causes.Codes())
	assert.NotContains(t, r.badNodes(), "node2")
}

// This reads the machine's own log, through the sidecar.
func TestTheKernelLogIsReadWithoutGivingTheCommandTheRight(t *testing.T) {
	s := shared(t)
	restricted, err := os.ReadFile("/proc/sys/kernel/dmesg_restrict")
	require.NoError(t, err)
	denied := "! dmesg"
	if strings.TrimSpace(string(restricted)) == "0" {
		denied = "true" // this machine lets anyone read it
	}
	const lacksSyslog = `[ $((0x$(sed -n "s/CapBnd:.//p" /proc/self/status) >> 34 & 1)) = 0 ]`
	s.install(onOneNode + `
checks:
  - {name: root, scope: node, witness: required, expect: [xids == 0], command: [sh, -c, '` + denied + ` && ` + lacksSyslog + ` && [ -x /.seatrial/bin/seatrial-runner ] && ! ls /.seatrial/bin/*.sock']}
  - {name: user, scope: node, witness: required, securityContext: {runAsUser: 1000}, command: [act, pass]}
  - {name: less, scope: node, securityContext: {capabilities: {add: null}}, command: [act, pass]}`)
	r := s.submit().finish()

	r.is(results.RunPassed, "the kernel log went unread in less")
	assert.Equal(t, map[string]float64{"xids": 0, "nvlinkErrors": 0, "nicErrors": 0, "correctedEccErrors": 0, "throttledSeconds": 0, "minTempMargin": 48},
		r.found("root", "node1", results.Passed).Metrics)
	assert.NotContains(t, r.found("less", "node1", results.Passed).Metrics, witness.MetricXids)
	tray := r.stored.Trays()["node1"]
	assert.Equal(t, [3]string{"1820000000001", "21", "11"}, [3]string{tray.RackSerial, tray.Slot, tray.Index})
	assert.Len(t, tray.GPUs, 4)
	assert.Len(t, tray.NICs, 6)
}

func TestAPolicyAgainstSyslogCostsOnlyTheKernelLog(t *testing.T) {
	s := shared(t)
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, fmt.Appendf(nil, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: '!object.spec.?initContainers.orValue([]).exists(c, "SYSLOG" in c.?securityContext.?capabilities.?add.orValue([]))'
      message: no SYSLOG here
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, s.namespace), 0o600))
	command(t, "kubectl", "apply", "--filename", policy)
	t.Cleanup(func() { command(t, "kubectl", "delete", "--filename", policy) })
	s.install(onOneNode + `
checks:
  - {name: optional, scope: node, command: [act, pass]}
  - {name: required, scope: node, witness: required, retries: 0, command: [act, pass]}`)
	r := s.submit().finish()

	r.is(results.RunError, "the kernel log went unread in optional")
	r.found("optional", "node1", results.Passed)
	r.found("required", "node1", results.Error, "no SYSLOG here")
	s.leavesNothing()
}
