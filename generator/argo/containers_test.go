package argo

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

func planWith(spec string) (plan.Plan, error) {
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: r}, spec: {gpu: gb300, checks: [{use: nccl-loopback}], " + spec + "}}"
	results, err := compile.Sources([]compile.Source{{Name: "r.yaml", Data: []byte(recipe)}}, compile.Options{})
	if err != nil {
		return plan.Plan{}, err
	}
	return results[0].Plan, nil
}

func TestEveryContainerOfARunnerIsSized(t *testing.T) {
	for spec, want := range map[string][]string{
		"":                           {"init 10m/1 64Mi/512Mi", "wait 10m/1 64Mi/512Mi", "main 10m/1 64Mi/2Gi"},
		"argo: {initlessPods: true}": {"supervisor 10m/1 64Mi/512Mi", "main 10m/1 64Mi/2Gi"},
		"argo: {initlessPods: true}, runner: {resources: {requests: {cpu: 2}, limits: {memory: 48Mi}}}": {"supervisor 2/2 48Mi/48Mi", "main 2/2 48Mi/48Mi"},
	} {
		p, err := planWith(spec)
		require.NoError(t, err)
		var patch corev1.PodSpec
		require.NoError(t, json.Unmarshal([]byte(WorkflowTemplate(p).GetTemplateByName("verdict").PodSpecPatch), &patch))
		var got []string
		for _, c := range slices.Concat(patch.InitContainers, patch.Containers) {
			requests, limits := c.Resources.Requests, c.Resources.Limits
			got = append(got, fmt.Sprintf("%s %s/%s %s/%s", c.Name, requests.Cpu(), limits.Cpu(), requests.Memory(), limits.Memory()))
		}
		assert.Equal(t, want, got, spec)
	}
}

func TestTheRecipeMayOptInAgain(t *testing.T) {
	p, err := planWith(`runner: {labels: {team: gpu, sidecar.istio.io/inject: "true"}}`)
	require.NoError(t, err)
	labels := WorkflowTemplate(p).Spec.PodMetadata.Labels
	assert.Subset(t, labels, map[string]string{"team": "gpu", "sidecar.istio.io/inject": "true", plan.LabelRecipe: "r"})
	assert.Equal(t, labels, RunnerPod(p).Labels)
}

func TestRunnerSettingsThatCannotWorkAreRefused(t *testing.T) {
	for spec, want := range map[string]string{
		`runner: {annotations: {note: "{{workflow.name}}"}}`:          "Argo would evaluate",
		`runner: {labels: {seatrial.dev/run: mine}}`:                  "reserved",
		`runner: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}`: "is above the limit",
		`runner: {resources: {limits: {nvidia.com/gpu: 1}}}`:          "a runner uses only",
		`runner: {runAsUser: 0}`:                                      "runner.runAsUser",
		`argo: {instanceID: "a; b"}`:                                  "argo.instanceID",
	} {
		_, err := planWith(spec)
		assert.ErrorContains(t, err, want, spec)
	}
}
