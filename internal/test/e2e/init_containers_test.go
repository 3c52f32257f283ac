//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

func TestAFailedInitContainersLogIsKept(t *testing.T) {
	s := shared(t)
	value := rand.Text()
	s.createSecret("site", map[string]string{"PASSWORD": value})
	s.install(onOneNode + `
checks:
  - name: plain
    scope: node
    retries: 0
    command: [act, pass]
    initContainers: [{name: fetch, image: ` + standinImage + `, command: [sh, -c, 'echo fetching; printf "%s denied" access; exit 1']}]
  - name: secret
    scope: node
    retries: 0
    command: [act, pass]
    initContainers:
      - {name: login, image: ` + standinImage + `, command: [sh, -c, 'echo $PASSWORD; exit 1'], envFrom: [{secretRef: {name: site}}]}`)
	r := s.submit().finish()

	r.is(results.RunError)
	r.found("plain", "node1", results.Error, "init container fetch")
	assert.Contains(t, r.output("plain", "node1"), "fetching\naccess denied\n")
	r.kept("secret", "the log of init container login is not kept")
	assert.NotContains(t, r.output("secret")+s.argo("logs", r.name), value)
	s.leavesNothing()
}

// The Job stands for that of a runner which died before it read the logs.
func TestAFailedInitContainersLogIsSalvaged(t *testing.T) {
	s := shared(t)
	value := rand.Text()
	s.createSecret("site", map[string]string{"PASSWORD": value})
	api, err := kube.Connect(cluster.config, s.namespace)
	require.NoError(t, err)
	for gang, test := range map[string]struct{ envFrom, want string }{
		"plain":  {"[]", "access denied"},
		"secret": {"[{secretRef: {name: site}}]", "the log of init container fetch is not kept"},
	} {
		s.applyObjects(fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %[1]s, labels: {seatrial.dev/gang: %[1]s}, annotations: {seatrial.dev/attempt: "{}"}}
spec:
  backoffLimit: 0
  template:
    metadata: {labels: {seatrial.dev/gang: %[1]s}}
    spec:
      nodeName: node1
      restartPolicy: Never
      initContainers: [{name: fetch, image: %[2]q, command: [sh, -c, 'echo $PASSWORD access denied; exit 1'], envFrom: %[3]s}]
      containers: [{name: check, image: %[2]q}]`, gang, standinImage, test.envFrom))
		command(t, "kubectl", "wait", "--namespace", s.namespace, "--for=condition=Failed", "--timeout=5m", "job/"+gang)
		standing, err := workload.FindStanding(t.Context(), api, "seatrial.dev/gang="+gang)
		require.NoError(t, err)
		require.Len(t, standing, 1)
		collected := logs.NewCollector(io.Discard, 1)
		_, err = workload.Salvage(t.Context(), standing, collected)
		require.NoError(t, err)

		require.Contains(t, collected.Clips(), "node1")
		kept := string(collected.Clips()["node1"].Text(1 << 10))
		assert.Contains(t, kept, test.want)
		assert.NotContains(t, kept, value)
	}
}
