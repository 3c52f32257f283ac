//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// restrictedContext is what docs/reference/clusters.md tells users to give their own steps.
const restrictedContext = `securityContext: {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, ` +
	`capabilities: {add: null, drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`

func (s *scenario) enforce(level string) {
	s.t.Helper()
	command(s.t, "kubectl", "label", "--overwrite", "namespace", s.namespace, "pod-security.kubernetes.io/enforce="+level)
}

func TestRestrictedNamespace(t *testing.T) {
	s := shared(t)
	s.enforce("restricted")
	own := "image: " + standinImage + `, command: ["true"], ` + restrictedContext
	s.installAsUser(onOneRack + `
results: {webhookSecret: absent}
setup: [{name: build, ` + own + `}]
teardown: [{name: destroy, ` + own + `}]
checks:
  - {use: rack-inventory, with: {traysPerRack: 2}}
  - {name: own, scope: rack, ` + own + `}
  - {use: gpu-inventory, image: ` + standinImage + `, retries: 0, startupTimeout: 1h}`)
	r := s.submit().finish()

	r.is(results.RunError)
	for _, step := range []string{"build", "rack-inventory", "destroy"} {
		r.found(step, results.NoNode, results.Passed)
	}
	r.found("own", "node1", results.Passed)
	r.found("gpu-inventory", "node1", results.Error, "refused", "PodSecurity", "IPC_LOCK")
	s.leavesNothing()
}

// A check would give up at the first refusal. A teardown that did would leak what setup made.
func TestTeardownOutwaitsARefusal(t *testing.T) {
	s := shared(t)
	s.install(onOneNode + onePassingCheck + `
teardown: [{name: destroy, image: ` + standinImage + `, command: [act, pass], retries: 0, priorityClassName: ` + s.namespace + `}]`)
	r := s.submit()
	await(t, patience, func() error {
		refusals, err := cluster.kube.CoreV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
		if err != nil {
			return err
		}
		// The Job's controller doubles its pause, so the fifth comes after the runner has first looked.
		if count := countOf(refusals.Items); count < 5 {
			require.Empty(t, r.runners(plan.RoleVerdict), "teardown gave up")
			return fmt.Errorf("teardown has been refused %d times", count)
		}
		return nil
	})
	command(t, "kubectl", "create", "priorityclass", s.namespace, "--value=0")
	t.Cleanup(func() { command(t, "kubectl", "delete", "priorityclass", s.namespace) })
	r.finish()

	r.is(results.RunPassed)
	r.tried("destroy", results.Passed)
	r.endsCleanly()
}

func countOf(events []corev1.Event) (count int32) {
	for i := range events {
		count += events[i].Count
	}
	return count
}

// The API server has the full schema of the lab's Argo, and `make e2e-argo4` changes which that is.
func TestArgoKnowsEveryField(t *testing.T) {
	s := shared(t)
	create := func(manifest string) (string, error) {
		kubectl := exec.CommandContext(t.Context(), "kubectl", "create", "--dry-run=server", "--validate=strict", "--namespace", s.namespace, "--filename", "-")
		kubectl.Stdin = strings.NewReader(strings.ReplaceAll(manifest, "\n  namespace: seatrial\n", "\n"))
		out, err := kubectl.CombinedOutput()
		return string(out), err
	}
	var all []string
	for _, pattern := range []string{"../../../workflows/generated/*.yaml", "../../../testdata/golden/*/template.yaml"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			manifest, err := os.ReadFile(path)
			require.NoError(t, err)
			all = append(all, string(manifest))
		}
	}
	// Argo 3.6's server has no schema, so its command line judges the fields.
	lint := func(manifest string) (string, error) {
		file := filepath.Join(t.TempDir(), "templates.yaml")
		require.NoError(t, os.WriteFile(file, []byte(manifest), 0o600))
		out, err := exec.CommandContext(t.Context(), "argo", "lint", "--offline", "--strict", "--kinds=workflowtemplates,cronworkflows", file).CombinedOutput()
		return string(out), err
	}
	for _, judge := range []func(string) (string, error){create, lint} {
		out, err := judge(strings.Join(all, "---\n"))
		assert.NoError(t, err, out)
	}
	misspelt := strings.Replace(all[0], "retryPolicy:", "retryPolice:", 1)
	byServer, _ := create(misspelt)
	byLint, _ := lint(misspelt)
	assert.Contains(t, byServer+byLint, "unknown field", "nothing checks the fields")
}
