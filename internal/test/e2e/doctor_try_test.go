//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/cli/doctor"
)

// Alone, because it needs an idle node, and a held pull blocks every other on it.
func TestDoctorTries(t *testing.T) {
	s := alone(t)
	recipe := func(more string) string {
		return s.recipeFile(onOneRack + "\nchecks: [{use: nccl-all-reduce, image: " + standinImage + "}" + more + "]")
	}
	s.applyObjects(`apiVersion: v1
kind: Pod
metadata: {name: tenant}
spec:
  nodeName: node1
  tolerations: [{operator: Exists}]
  terminationGracePeriodSeconds: 0
  containers: [{name: train, image: "lab.test/pause:1", resources: {limits: {nvidia.com/gpu: 1}}}]`)

	held := serveHeldImage(t)
	out := s.cli(1, "doctor", "--try", recipe(fmt.Sprintf(", {name: typo, scope: once, command: [x], image: %q}", held.name+"0")))
	assert.Regexp(t, "ok +image +"+standinImage+" on node2", out)
	assert.Regexp(t, "gap +image +"+held.name+"0 on any node: .*not found", out)
	assert.Regexp(t, "ok +GPU pod +the pod of nccl-all-reduce on node2 started", out)
	assert.Len(t, cluster.driver.domains(s.namespace), 1)

	full := s.diagnosis("--try", s.recipeFile(onOneNode+"\nchecks: [{use: gpu-inventory, image: "+standinImage+"}]"))
	assert.Equal(t, doctor.Unknown, full["GPU pod"].State)
	assert.Contains(t, full["busy nodes"].Detail, "node1 ("+s.namespace+"/tenant)")
	command(t, "kubectl", "delete", "--namespace", s.namespace, "pod/tenant")
	s.leavesNothing()

	interrupt := func(recipe string, when func()) string {
		var out bytes.Buffer
		cmd := exec.CommandContext(t.Context(), cli, "doctor", "--try", recipe)
		cmd.Stdout, cmd.Stderr = &out, &out
		require.NoError(t, cmd.Start())
		when()
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.EqualError(t, cmd.Wait(), "exit status 3", &out)
		return out.String()
	}
	out = interrupt(recipe(fmt.Sprintf(", {name: slow, scope: node, command: [x], image: %q}", held.name)), func() { held.awaitFetch(t) })
	assert.Regexp(t, "unknown +image +"+held.name+" on node.: interrupted", out)
	held.release()
	s.leavesNothing()

	const waits = "volumes: [{name: data, hostPath: {path: /absent, type: Directory}}], volumeMounts: [{name: data, mountPath: /data}]"
	out = interrupt(s.recipeFile(onOneNode+"\nchecks: [{use: gpu-inventory, image: "+standinImage+", "+waits+"}]"), func() {
		await(t, patience, func() error {
			if len(s.pods(labelCheck)) == 0 {
				return fmt.Errorf("%s has no GPU pod", s.namespace)
			}
			return nil
		})
	})
	assert.Regexp(t, "unknown +GPU pod .*: interrupted", out)
	s.leavesNothing()
}
