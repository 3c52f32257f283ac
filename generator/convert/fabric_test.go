package convert_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/generator/compile"
)

func TestASourceChoosesItsFabric(t *testing.T) {
	const (
		cre           = "apiVersion: nvcre.nvidia.com/v1alpha1\nmetadata: {name: site}\n"
		certification = cre + "kind: Certification\nspec:\n  categories: [{domain: communication, variant: nccl-all-reduce}]\n"
		workloadRun   = cre + "kind: WorkloadRun\nspec:\n  image: x\n  numNodes: 2\n  framework: {exec: {command: [x]}}\n"
		aicr          = "apiVersion: aicr.run/v1beta2\nkind: RecipeResult\ncriteria: {service: eks}\nvalidation: {performance: {checks: [nccl-all-reduce-bw]}}\n"
	)
	for _, test := range []struct {
		source, platform string
		roce             bool
	}{
		{source: certification + "  fabric: efa"},
		{source: certification + "  fabric: roce", platform: "aws", roce: true},
		{source: workloadRun + "  fabric: efa"},
		{source: workloadRun + "  fabric: roce", platform: "aws", roce: true},
		{source: aicr},
		{source: aicr + "metadata: {selectedProfile: {name: gpuStack, fabric: roce}}", roce: true},
		{source: aicr + "componentRefs: [{name: aws-net-dra}]", roce: true},
		{source: aicr + "componentRefs: [{name: aws-net-dra, overrides: {install: false}}]"},
	} {
		options := compile.Options{Platform: test.platform, GPU: "gb300"}
		workload := compiled(t, []compile.Source{{Name: "source.yaml", Data: []byte(test.source)}}, options).Checks[0].Workload
		_, efa := workload.Resources.Limits["vpc.amazonaws.com/efa"]
		assert.Equal(t, []bool{!test.roce, test.roce}, []bool{efa, len(workload.Claims) == 1}, test.source)
	}
}
