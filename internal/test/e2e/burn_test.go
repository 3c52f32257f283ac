//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
)

func TestTheBurnNamesASlowGPUAndAFlippedBit(t *testing.T) {
	s := shared(t)
	// With two GPUs a pod, only the rack's vote can tell which is wrong.
	s.install(onOneRack + `
checks:
  - {name: slow, use: gpu-burn, env: {STANDIN_FAULTS: slow-gpu-2@node2}}
  - {name: flipped, use: gpu-burn, scope: rack, env: {STANDIN_FAULTS: flip-gpu-3@node2}}
  - {name: always-wrong, use: gpu-burn, gpusPerNode: 2, env: {STANDIN_FAULTS: stuck-gpu-1@node2}}`)
	r := s.submit().finish()

	r.is(results.RunFailed, "12% below", "serial 1650022")
	assert.Equal(t, []string{"node2"}, r.badNodes())
	r.convicts("slow", "node2", cause.SlowGPU, cause.Investigate, "gpu 2")
	r.convicts("flipped", "node2", cause.ResultUnstable, cause.Replace, "gpu 3")
	r.convicts("always-wrong", "node2", cause.ResultDiffers, cause.Investigate, "gpu 1")
	for _, check := range []string{"slow", "flipped", "always-wrong"} {
		assert.Len(t, r.found(check, "node2", results.Failed).Causes, 1, check)
	}
	assert.InDelta(t, 1800, r.found("slow", "node1", results.Passed).Metrics["minTFLOPS"], 1)
	r.found("always-wrong", "node1", results.Passed)
	s.leavesNothing()
}

func TestABurnInOutlastsTheLossOfAPod(t *testing.T) {
	s := shared(t)
	// The second round waits, and is interrupted.
	s.install(onOneNode + `
checks:
  - name: soak
    scope: node
    computeDomain: false
    duration: 20s
    command: [sh, -c, 'echo >>/faults/rounds; if [ $(wc -l </faults/rounds) = 2 ]; then act wait; else sleep 8; fi']`)
	r := s.submit()
	r.awaitWaiting("soak")
	command(t, "kubectl", "delete", "pod", "--namespace", s.namespace, "--selector", labelCheck+"=soak,!"+labelWorkflow, "--wait=false")
	r.finish()

	r.is(results.RunPassed, "under load")
	r.tried("soak", results.Passed)
	rounds := r.found("soak", "node1", results.Passed).Rounds
	assert.Equal(t, 1, rounds.Interrupted)
	assert.GreaterOrEqual(t, rounds.Seconds, 20)
	assert.LessOrEqual(t, rounds.Passed, 3)
	s.leavesNothing()
}
