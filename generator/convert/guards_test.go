package convert_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func convertText(t *testing.T, text string, options convert.Options) (*convert.Recipe, *yamltree.Messages) {
	t.Helper()
	documents, mistakes := yamltree.Read("source.yaml", []byte(text))
	require.Empty(t, mistakes)
	messages := &yamltree.Messages{}
	return convert.Document(documents[0], options, convert.Flags{Platform: "onprem", GPU: "gb300"}, messages), messages
}

func TestAChartsSecretsStayOutOfTheRecipe(t *testing.T) {
	converted, messages := convertText(t, `apiVersion: aicr.run/v1
kind: RecipeResult
metadata: {appliedOverlays: [site]}
componentRefs:
  - name: store
    overrides:
      s3: {secretKey: hunter1, secret_key: hunter2, sshKey: hunter3, endpoint: "https://me:hunter4@s3.example.com", region: north}
      mirrors: ["https://hunter5@git.example.com"]
      env: [{name: NGC_KEY, value: hunter6}]
validation: {conformance: {checks: [dra-support]}}`, convert.Options{ValidatorServiceAccount: "admin"})
	require.Empty(t, messages.Errors())
	assert.NotContains(t, string(converted.Text), "hunter")
	assert.Contains(t, string(converted.Text), "north")
}

func TestAThresholdThatNoCheckReadsIsRefused(t *testing.T) {
	const source = `apiVersion: aicr.run/v1
kind: RecipeResult
metadata: {appliedOverlays: [site]}
validation:
  performance: {checks: [nccl-all-reduce-bw-net], constraints: [{name: nccl-all-reduce-bw, value: ">= 300"}]}`
	_, messages := convertText(t, source, convert.Options{})
	assert.ErrorContains(t, messages.Errors(), "no listed check reads")
	_, messages = convertText(t, source, convert.Options{SkipUnknown: true})
	assert.Empty(t, messages.Errors())
}

func TestAReferenceToAnotherLayersVariableIsRefused(t *testing.T) {
	_, messages := convertText(t, `apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: site}
spec:
  target: {nodeNames: [a]}
  env: [{name: HCA, value: mlx5_0}]
  categories: [{domain: communication, variant: nccl-all-reduce, options: {env: [{name: UCX_NET_DEVICES, value: "$(HCA)"}]}}]`, convert.Options{})
	assert.ErrorContains(t, messages.Errors(), "would fill in $(HCA)")
}

func TestABenchmarksParameterIsNoThreshold(t *testing.T) {
	for _, parameter := range []string{"nccl-benchmark-profile", "nccl-benchmark-runtime-ref", "inference-model"} {
		converted, messages := convertText(t, `apiVersion: aicr.run/v1
kind: RecipeResult
metadata: {appliedOverlays: [site]}
validation:
  performance:
    checks: [nccl-all-reduce-bw-nvls]
    constraints: [{name: `+parameter+`, value: gb200/oke}, {name: nccl-all-reduce-bw-nvls, value: ">= 650"}]`, convert.Options{})
		require.Empty(t, messages.Errors())
		assert.Contains(t, string(converted.Text), "busBandwidthGBps >= 585")
		assert.ErrorContains(t, yamltree.Errors(messages.Notices()), parameter+" is a parameter")
	}
}

func TestOnlyPinnedPlacementIsAccepted(t *testing.T) {
	for _, test := range []struct{ shared, own, refusal string }{
		{"Pinned", "null", ""},
		{"null", "Pinned", ""},
		{"Unpinned", "Pinned", ""},
		{"Unpinned", "null", "always pinned"},
		{"Pinned", "Unpinned", "always pinned"},
		{"Pined", "null", `did you mean "Pinned"`},
	} {
		converted, messages := convertText(t, `apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: site}
spec:
  target: {nodeNames: [a, b]}
  nodesPerJob: 2
  placement: `+test.shared+`
  categories: [{domain: communication, variant: nccl-all-reduce, options: {placement: `+test.own+`}}]`, convert.Options{})
		if test.refusal != "" {
			assert.ErrorContains(t, messages.Errors(), test.refusal, test)
			continue
		}
		require.Empty(t, messages.Errors(), test)
		assert.Contains(t, string(converted.Text), "nodesPerJob: 2")
	}
}
