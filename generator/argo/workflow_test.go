package argo

import (
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

const everyStage = `
apiVersion: seatrial.dev/v1
kind: Recipe
metadata: {name: "no", annotations: {note: " indented\nlines", time: "12:30"}}
spec:
  gpu: gb300
  runner: {nodeSelector: {pool: system}}
  results: {artifacts: true}
  setup: [{name: up, image: busybox, command: [up]}]
  checks:
    - {name: gate, scope: once, image: busybox, command: [probe]}
    - {name: leaf, scope: once, image: busybox, command: [probe], needs: [gate]}
    - {name: tray, use: nccl-loopback, needs: [gate], timeout: 1m, startupTimeout: 30s}
    - {name: cross, use: nccl-all-reduce, scope: fleet, needs: [tray], retryOn: [error, failed]}
  teardown: [{name: down, image: busybox, command: [down]}]
`

func build(t *testing.T, options compile.Options) *wfv1.WorkflowTemplate {
	t.Helper()
	results, err := compile.Sources([]compile.Source{{Name: "recipe.yaml", Data: []byte(everyStage)}}, options)
	require.NoError(t, err)
	return WorkflowTemplate(results[0].Plan)
}

func TestOnlyNeededOnceChecksGateDiscovery(t *testing.T) {
	depends := map[string]string{}
	for _, task := range build(t, compile.Options{}).GetTemplateByName(plan.MainEntrypoint).DAG.Tasks {
		depends[task.Name] = task.Depends
	}
	require.Equal(t, map[string]string{
		"start":       "",
		"setup-up":    "start.Succeeded",
		"check-gate":  "setup-up.Succeeded",
		"check-leaf":  "(check-gate.Succeeded || check-gate.Skipped) && setup-up.Succeeded",
		"discover":    "(check-gate.Succeeded || check-gate.Skipped) && setup-up.Succeeded",
		"racks":       "discover.Succeeded",
		"check-cross": "racks.Succeeded || racks.Failed || racks.Errored",
	}, depends)
}

func TestFailuresAreRetriedOnlyWhereAsked(t *testing.T) {
	template := build(t, compile.Options{})
	const notFinal = `lastRetry.exitCode != "4"`
	for name, want := range map[string]string{
		"setup-up": notFinal, "check-cross": notFinal, "check-tray": notFinal + ` && lastRetry.exitCode != "1"`,
	} {
		require.Equal(t, want, template.GetTemplateByName(name).RetryStrategy.Expression, name)
	}
}

func TestNothingCanHoldUpTheExitHandler(t *testing.T) {
	template := build(t, compile.Options{})
	handler := template.GetTemplateByName(template.Spec.OnExit)
	require.Nil(t, handler.RetryStrategy)
	var order []string
	for _, group := range handler.Steps {
		step := group.Steps[0]
		order = append(order, step.Name)
		require.Equal(t, step.Name != "verdict", step.ContinueOn != nil, step.Name)
		pod := template.GetTemplateByName(step.Template)
		require.Nil(t, pod.RetryStrategy)
		require.Empty(t, pod.NodeSelector)
		require.Nil(t, pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	require.Equal(t, []string{"capture", "teardown-down", "verdict"}, order)
	require.Empty(t, template.Spec.NodeSelector)
	require.Equal(t, map[string]string{"pool": "system"}, template.GetTemplateByName("check-tray").NodeSelector)
}

func TestOnlyTheFirstStepMayRunOnAnyNode(t *testing.T) {
	results, err := compile.Sources([]compile.Source{{Name: "recipe.yaml", Data: []byte(everyStage)}}, compile.Options{})
	require.NoError(t, err)
	withStart, without := results[0].Plan, results[0].Plan
	without.Setup, without.Checks = nil, without.Stages().Rack
	for first, p := range map[string]plan.Plan{"start": withStart, "discover": without} {
		template := WorkflowTemplate(p)
		require.Equal(t, template.GetTemplateByName("verdict").Affinity, template.GetTemplateByName(first).Affinity)
		require.Empty(t, template.GetTemplateByName(first).NodeSelector)
	}
	require.Equal(t, map[string]string{"pool": "system"}, WorkflowTemplate(withStart).GetTemplateByName("discover").NodeSelector)
}

func TestHeadroomIsAdded(t *testing.T) {
	for headroom, want := range map[plan.Headroom]int{{}: 1290 + 210, {RunnerStart: 10, Grace: 4, Margin: 6}: 1290 + 20} {
		pod := build(t, compile.Options{Headroom: headroom}).GetTemplateByName("check-tray")
		require.Equal(t, want, pod.ActiveDeadlineSeconds.IntValue())
	}
}

func TestYAMLLosesOnlyNoise(t *testing.T) {
	template := build(t, compile.Options{})
	manifest, err := YAML(template)
	require.NoError(t, err)
	var read wfv1.WorkflowTemplate
	require.NoError(t, yaml.UnmarshalStrict(manifest, &read))
	require.True(t, equality.Semantic.DeepEqual(template, &read))
	require.NotRegexp(t, `: null|(inputs|outputs|metadata|arguments): \{\}`, string(manifest))
}
