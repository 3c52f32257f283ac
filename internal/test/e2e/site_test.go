//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

// The lab's nodes share one host name, which MPI would take for one host, so the gang runs a plain command.
func TestGangOnTheHostNetworkWithARuntimeClass(t *testing.T) {
	s := shared(t)
	class := `{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "` + s.namespace + `"}, "handler": "runc"}`
	require.NoError(t, cluster.kube.NodeV1().RESTClient().Post().Resource("runtimeclasses").
		SetHeader("Content-Type", "application/json").Body([]byte(class)).Do(t.Context()).Error())
	t.Cleanup(func() { command(t, "kubectl", "delete", "runtimeclass", s.namespace) })
	s.install(onOneRack + `
checks:
  - name: on-host
    scope: rack
    hostNetwork: true
    runtimeClassName: ` + s.namespace + `
    command: [sh, -c, 'echo "$SEATRIAL_NODE follows $PET_MASTER_ADDR" && act wait']`)
	r := s.submit()
	r.awaitWaitingOn(2, "on-host")
	pods := r.pods(labelCheck + "=on-host")
	require.Len(t, pods, 2)
	leader := ""
	for i := range pods {
		assert.Equal(t, &s.namespace, pods[i].Spec.RuntimeClassName)
		if pods[i].Annotations["batch.kubernetes.io/job-completion-index"] == "0" {
			leader = pods[i].Status.HostIP
		}
	}
	r.open()
	r.finish().is(results.RunPassed)

	r.kept("on-host", "node1 follows "+leader+"\n", "node2 follows "+leader+"\n")
	domains := cluster.driver.domains(s.namespace)
	require.Len(t, domains, 1)
	assert.Equal(t, 2, domains[0].Spec.NumNodes)
	s.leavesNothing()
}
