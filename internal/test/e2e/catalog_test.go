//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/results"
)

func TestGPUChecksReadWhatTheToolsPrint(t *testing.T) {
	s := shared(t)
	s.install(onOneRack + `
checks:
  - {use: gpu-inventory, with: {driverVersion: 580.95.05}, env: {STANDIN_FAULTS: ecc@node2}}
  - {name: mixed-drivers, use: gpu-inventory, env: {STANDIN_FAULTS: old-driver@node2}}
  - {use: dcgm-diag, env: {STANDIN_FAULTS: node-engine@node2 skip-targeted_power@node2}}
  - {use: nvbandwidth, env: {STANDIN_FAULTS: slow@node2}}
  - {name: across-trays, use: nvbandwidth, scope: rack, gpusPerNode: 2}
  - {name: over-nics, use: nccl-all-reduce, mnnvl: false, gpusPerNode: 1, env: {STANDIN_FAULTS: sockets@node2}}`)
	r := s.submit().finish()

	r.is(results.RunFailed)
	assert.Equal(t, "1650010,1650011,1650012,1650013", r.found("gpu-inventory", "node1", results.Passed).Facts["gpuSerials"])
	r.found("gpu-inventory", "node2", results.Failed, "ECC")
	r.found("mixed-drivers", "node2", results.Failed, "driverVersion is 570.1.01", "580.95.05")

	assert.InDelta(t, 7, r.found("dcgm-diag", "node1", results.Passed).Metrics["testsPassed"], 0)
	assert.Contains(t, r.output("dcgm-diag", "node1"), "\nno host engine answers")
	r.found("dcgm-diag", "node2", results.Failed, "targeted_power")
	assert.NotContains(t, r.output("dcgm-diag", "node2"), "\nno host engine answers")

	r.found("nvbandwidth", "node1", results.Passed)
	r.found("nvbandwidth", "node2", results.Failed, "385", "692")
	assert.InDelta(t, 12, r.found("across-trays", "node1", results.Passed).Metrics["cells"], 0)
	r.found("over-nics", "node1", results.Failed, "sockets")
	s.leavesNothing()
}

func TestTrainingStallsThenResumes(t *testing.T) {
	s := shared(t)
	s.createSecret("seatrial-source", map[string]string{"username": "reader", "password": "open-sesame"})
	const (
		mirror = "sourceRepo: 'https://mirror.lab.test/megatron.git'"
		small  = "resources: {requests: {cpu: 10m}, limits: {memory: 256Mi}}"
	)
	s.install(onOneRack + `
checks:
  - {use: nemotron5-8b, with: {` + mirror + `}, ` + small + `, expect: [avgTFLOPsPerGPU >= 800],
     stallTimeout: 10s, retryOn: [error, failed], env: {STANDIN_FAULTS: "stall@node1:1 stall@node2:1"},
     volumeMounts: [{name: faults, mountPath: /checkpoints}]}
  - {use: nemotron5-56b, with: {` + mirror + `}, ` + small + `, gpusPerNode: 16}
  - {name: too-few-gpus, use: nemotron5-56b, ` + small + `}
  - {name: no-mirror, use: nemotron5-8b, with: {sourceRepo: 'https://mirror.lab.test/other.git'}, ` + small + `, retries: 0}`)
	r := s.submit().finish()

	r.is(results.RunError)
	r.tried("nemotron5-8b", results.Failed, results.Passed)
	assert.Contains(t, r.found("nemotron5-8b", "node1", results.Passed).Earlier, "stallTimeout of 10s")
	r.kept("nemotron5-8b", "training 32 layers on 8 ranks, 1 in tensor parallel", "resuming after step 25")
	assert.InDelta(t, 880, r.found("nemotron5-56b", "node1", results.Passed).Metrics["avgTFLOPsPerGPU"], 0)
	r.kept("nemotron5-56b", "training 79 layers on 32 ranks, 4 in tensor parallel")
	r.found("too-few-gpus", "node1", results.NotEvaluated, "minNodes is 8")
	assert.Empty(t, r.output("too-few-gpus"), "something was scheduled")
	r.found("no-mirror", "node1", results.Error, "could not clone", "sourceRepo")
	s.leavesNothing()
}
