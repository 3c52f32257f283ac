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

	"github.com/seatrial/seatrial/internal/results"
)

// applyObjects creates objects in the scenario's namespace, and returns the file that holds them.
func (s *scenario) applyObjects(documents ...string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "objects.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(strings.Join(documents, "\n---\n")), 0o644))
	command(s.t, "kubectl", "apply", "--namespace", s.namespace, "--filename", file)
	return file
}

// idleWorkload is a Deployment or DaemonSet whose pod does nothing, on the named node.
func idleWorkload(kind, name, node string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s, labels: {app.kubernetes.io/version: v25.3.4}}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      nodeSelector: {kubernetes.io/hostname: %s}
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      containers: [{name: idle, image: "lab.test/pause:1", imagePullPolicy: Never}]`, kind, name, node)
}

// standInCRD has no status subresource, so that an object is created with its status.
func standInCRD(group, version, kind, plural string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		group, version, kind, plural)
}

// No other scenario reads the cluster-scoped kinds that this one adds.
func TestClusterChecksPass(t *testing.T) {
	s := shared(t)
	crds := s.applyObjects(
		standInCRD("nvidia.com", "v1", "ClusterPolicy", "clusterpolicies"),
		standInCRD("skyhook.nvidia.com", "v1alpha1", "Skyhook", "skyhooks"))
	t.Cleanup(func() { command(t, "kubectl", "delete", "--filename", crds) })
	command(t, "kubectl", "wait", "--for=condition=Established", "--filename", crds)
	s.applyObjects(
		"apiVersion: nvidia.com/v1\nkind: ClusterPolicy\nmetadata: {name: cluster-policy}\nstatus: {state: ready}",
		"apiVersion: skyhook.nvidia.com/v1alpha1\nkind: Skyhook\nmetadata: {name: tuning}\nstatus: {status: complete}",
		idleWorkload("Deployment", "gpu-operator", "node1"),
		idleWorkload("DaemonSet", "nvidia-dra-kubelet-plugin", "node2"))
	s.installAsUser(strings.ReplaceAll(`
checks:
  - use: expected-resources
    timeout: 2m
    with:
      namespaces: [HERE]
      resources: [{kind: DaemonSet, namespace: HERE, name: nvidia-dra-kubelet-plugin}]
      asserts:
        - kind: Deployment
          metadata: {namespace: HERE, name: gpu-operator}
          status:
            (conditions[?type == 'Available']): [{status: "True"}]
        - error: {resource: {kind: Pod, metadata: {namespace: HERE, labels: {app: gpu-operator}}, status: {phase: Pending}}}
  - {use: gpu-readiness, timeout: 2m, with: {steadyFor: 5s, operatorNamespace: HERE}}
  - use: constraints
    with:
      operatorNamespace: HERE
      constraints:
        - {name: kubernetes, value: ">= 1.30"}
        - {name: gpuOperator, value: "== 25.3.4"}
        - {name: kernel, value: "< 2", severity: warning, remediation: "keep ${racks} {{as}} $(is)"}
  - {use: rack-inventory, with: {traysPerRack: 2, racks: 2}}`, "HERE", s.namespace))
	r := s.submit().finish()

	r.is(results.RunPassed)
	for _, check := range []string{"expected-resources", "gpu-readiness", "constraints", "rack-inventory"} {
		r.found(check, results.NoNode, results.Passed)
	}
	r.kept("expected-resources", "SEATRIAL_END 4 in all")
	r.kept("gpu-readiness", "passed node tuning: tuning: complete", "allocatable on 4 nodes", "SEATRIAL_END 5 in all")
	r.kept("constraints", "warning kernel < 2: found ", "keep ${racks} {{as}} $(is)")
}

func TestClusterChecksFail(t *testing.T) {
	s := shared(t)
	s.applyObjects(idleWorkload("DaemonSet", "nowhere", "no-such-node"))
	s.installAsUser(strings.ReplaceAll(`
checks:
  - use: expected-resources
    with:
      resources:
        - {kind: DaemonSet, namespace: HERE, name: nowhere}
        - {kind: Service, namespace: HERE, name: missing}
      asserts:
        - {apiVersion: v1, kind: Namespace, metadata: {name: HERE}, status: {phase: Terminating}}
        - error: {resource: {apiVersion: v1, kind: Pood}}
  - use: constraints
    with:
      constraints: [{name: kubernetes, value: "< 1.20"}, {name: kernel, value: "< 2", severity: warning}]
  - {use: rack-inventory, with: {racks: 3}}`, "HERE", s.namespace))
	r := s.submit().finish()

	r.is(results.RunFailed)
	r.found("expected-resources", results.NoNode, results.Failed,
		"nowhere: 0 of 0 pods", "missing: not found", `status.phase is "Active"`, "does not serve this kind")
	assert.Less(t, r.found("expected-resources", results.NoNode, results.Failed).Seconds, 120.0, "it waited for a kind that the cluster lacks")
	r.kept("expected-resources", "waiting: Service "+s.namespace+"/missing: not found")
	assert.NotContains(t, r.found("constraints", results.NoNode, results.Failed, "kubernetes < 1.20: found v1.").Reason, "kernel")
	r.kept("constraints", "warning kernel < 2")
	r.found("rack-inventory", results.NoNode, results.Failed, "2 racks, expected 3", rack1+": 2 trays, expected 18 (node1, node2)")
}

func TestClusterChecksOutOfTimeOrRights(t *testing.T) {
	s := shared(t)
	// At the probe's 20 calls a second, a budget of 9s reaches about half of these.
	namespaces := "missing, " + strings.Repeat("default, ", 400) + "kube-system"
	s.installAsUser(`
checks:
  - {name: halfway, use: expected-resources, timeout: 12s, with: {namespaces: [` + namespaces + `]}}
  - {name: unsteady, use: gpu-readiness, timeout: 12s, with: {probes: [rdma]}}
  - name: forbidden
    use: expected-resources
    retries: 0
    with: {resources: [{kind: ConfigMap, namespace: default, name: kube-root-ca.crt}]}`)
	r := s.submit().finish()

	assert.NotEqual(t, results.Passed, r.report.Verdict)
	r.found("halfway", results.NoNode, results.Failed, "Namespace missing: not found", "not evaluated: budget exhausted")
	r.kept("halfway", "Namespace kube-system: not evaluated: budget exhausted", "SEATRIAL_END 402 in all")
	r.found("unsteady", results.NoNode, results.Failed, "RDMA resource: not evaluated: budget exhausted; steady for")
	r.found("forbidden", results.NoNode, results.Error, "forbidden", "probe.extraRules")
	r.beatKubernetes()
}
