//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

// through returns what a command of seatrial makes of a file's text.
func (s *scenario) through(verb, text string, flags ...string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "source.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(text), 0o644))
	return command(s.t, cli, append([]string{verb, file, "--platform", "onprem", "--gpu", "gb300", "--namespace", s.namespace}, flags...)...)
}

// runFile generates from a file's text, applies the template and runs it.
func (s *scenario) runFile(text string) *run {
	s.t.Helper()
	manifest := filepath.Join(s.t.TempDir(), "template.yaml")
	require.NoError(s.t, os.WriteFile(manifest, []byte(s.through("generate", text)), 0o644))
	command(s.t, "kubectl", "apply", "--filename", manifest)
	return s.submit().finish()
}

func TestCREFilesRun(t *testing.T) {
	const head = "apiVersion: nvcre.nvidia.com/v1alpha1\nmetadata: {name: " + recipeName + "}\nspec:\n  image: " + standinImage
	s := shared(t)
	r := s.runFile(head + `
  target: {nodeNames: [node1, node2]}
  mlnxPerNode: 0
  maxConcurrent: 1
  thresholds: {busBandwidthGBps: value >= 1}
  categories: [{domain: communication, variant: nccl-loopback-nvswitch}]
kind: Certification`)
	r.is(results.RunPassed)
	r.found("nccl-loopback-nvswitch", "node1", results.Passed)
	r.found("nccl-loopback-nvswitch", "node2", results.Passed)

	r = s.runFile(head + `
  target: {nodeNames: [node1]}
  mlnxPerNode: 0
  numNodes: 1
  framework: {exec: {command: [/config/run.sh], args: [fifty]}}
  config:
    inline:
      run.sh: |
        #!/bin/sh
        echo "ran $1 steps with $(cat /config/text)"
      text: "{{workflow.name}} $$"
kind: WorkloadRun`)
	r.is(results.RunPassed)
	r.kept("workload", "ran fifty steps with {{workflow.name}} $$")
	s.leavesNothing()
}

func TestAICRValidatorsKeepTheirContract(t *testing.T) {
	s := shared(t)
	recipe := s.through("convert", `apiVersion: aicr.run/v1
kind: RecipeResult
metadata: {appliedOverlays: [`+recipeName+`]}
validation:
  conformance: {checks: [pod-autoscaling, inference-gateway, gang-scheduling, dra-support]}
`, "--validator-service-account", "seatrial-probe")
	recipe = strings.ReplaceAll(recipe, "use: aicr-validator", `use: aicr-validator
      image: `+standinImage+`
      command: [validator]
      resources: null
      retries: 0`)
	r := s.runFile(recipe + "    - {name: gpus, scope: node, image: " + standinImage + ", command: [act, pass]}\n  target: {nodes: [node1]}\n")

	r.is(results.RunFailed)
	r.found("dra-support", results.NoNode, results.Passed)
	r.kept("dra-support", "RESULT: conformance dra-support has 5m")
	r.found("gang-scheduling", results.NoNode, results.Failed, "the PodGroup was never bound")
	r.found("inference-gateway", results.NoNode, results.Skipped, "no gateway is declared")
	r.found("pod-autoscaling", results.NoNode, results.Error, "panic: assignment to entry in nil map")
	require.Len(t, r.attempts(), 5)
	r.neverOverlapped(r.attempts())
	s.leavesNothing()
}
