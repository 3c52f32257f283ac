package launch

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/argo"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func templateOf(t *testing.T, spec string) *wfv1.WorkflowTemplate {
	t.Helper()
	recipe := "{apiVersion: seatrial.dev/v1, kind: Recipe, metadata: {name: racks}, spec: {platform: onprem, gpu: gb300, checks: [{use: gpu-inventory}], " + spec + "}}"
	compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: "racks.yaml", Data: []byte(recipe)})
	require.NoError(t, err)
	return argo.WorkflowTemplate(compiled.Recipes[0].Plan)
}

func TestApplyChangesOnlyWhatNobodyElseReliesOn(t *testing.T) {
	template, earlier := templateOf(t, ""), templateOf(t, "runnerImage: mirror.test/runner:1")
	relabelled, foreign := template.DeepCopy(), earlier.DeepCopy()
	relabelled.Annotations, foreign.Labels = nil, nil
	for name, test := range map[string]struct {
		installed       *wfv1.WorkflowTemplate
		manager, fields string
		// scheduled is the template that a CronWorkflow runs.
		scheduled string
		change    Change
		refusal   string
	}{
		"none":                       {change: Created},
		"the same":                   {installed: template, change: Unchanged},
		"kubectl's":                  {installed: earlier, manager: "kubectl", fields: "f:spec", change: Configured},
		"other metadata":             {installed: relabelled, change: Configured},
		"labelled by another tool":   {installed: earlier, manager: "kyverno", fields: "f:metadata", change: Configured},
		"Helm's":                     {installed: earlier, manager: "helm", fields: "f:spec", refusal: `"helm" manages it`},
		"Helm's, with the same spec": {installed: relabelled, manager: "helm", fields: "f:spec", change: Unchanged},
		"scheduled":                  {installed: earlier, scheduled: "racks", refusal: "the CronWorkflow weekly runs it"},
		"another is scheduled":       {installed: earlier, scheduled: "llm", change: Configured},
		"scheduled, and the same":    {installed: template, scheduled: "racks", change: Unchanged},
		"not generated":              {installed: foreign, refusal: "Seatrial did not generate it"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api, applied := fakeapi.New(), false
				api.Untyped.PrependReactor("patch", "workflowtemplates", func(clienttesting.Action) (bool, runtime.Object, error) {
					applied = true
					return true, &unstructured.Unstructured{}, nil
				})
				if test.installed != nil {
					object, err := manifestOf(test.installed)
					require.NoError(t, err)
					object.SetNamespace(api.Namespace)
					if test.manager != "" {
						object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: test.manager, FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"` + test.fields + `":{}}`)}}})
					}
					require.NoError(t, api.Untyped.Tracker().Create(templates, object, api.Namespace))
					if test.scheduled != "" {
						schedule := &unstructured.Unstructured{}
						require.NoError(t, schedule.UnmarshalJSON([]byte(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "CronWorkflow", "metadata": {"name": "weekly", "namespace": "test"},
							"spec": {"workflowSpec": {"workflowTemplateRef": {"name": "`+test.scheduled+`"}}}}`)))
						require.NoError(t, api.Untyped.Tracker().Create(cronWorkflows, schedule, api.Namespace))
					}
				}
				change, err := Apply(t.Context(), api.Cluster, template)
				if test.refusal == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, test.refusal)
				}
				assert.Equal(t, test.change, change)
				assert.Equal(t, change == Created || change == Configured, applied)
			})
		})
	}
}

func TestALostAnswerStartsOneRun(t *testing.T) {
	template := templateOf(t, "argo: {instanceID: gpus}")
	synctest.Test(t, func(t *testing.T) {
		api, lost := fakeapi.New(), false
		api.Untyped.PrependReactor("create", "workflows", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if lost {
				return false, nil, nil
			}
			lost = true
			require.NoError(t, api.Untyped.Tracker().Create(fakeapi.Workflows, action.(clienttesting.CreateAction).GetObject(), api.Namespace))
			return true, nil, errors.New("connection reset")
		})
		submitted, err := Submit(t.Context(), api.Cluster, template, map[string]string{"nodes": "a,b"})
		require.NoError(t, err)

		all, err := api.Dynamic.Resource(fakeapi.Workflows).Namespace(api.Namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Len(t, all.Items, 1)
		assert.Equal(t, all.Items[0].GetName(), submitted.GetName())
		assert.Regexp(t, `^racks-\w{5}$`, submitted.GetName())
		assert.Equal(t, map[string]string{"workflows.argoproj.io/workflow-template": "racks", "workflows.argoproj.io/controller-instanceid": "gpus"}, submitted.GetLabels())
		assert.Equal(t, map[string]any{
			"workflowTemplateRef": map[string]any{"name": "racks"},
			"arguments":           map[string]any{"parameters": []any{map[string]any{"name": "nodes", "value": "a,b"}}},
		}, all.Items[0].Object["spec"])
	})
}

func TestTheNewestRunNeedNotHaveStarted(t *testing.T) {
	at := func(minute int64, name, key, value string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(60*minute, 0)), Labels: map[string]string{key: value}}
	}
	generated := []metav1.ObjectMeta{{Name: "racks"}, {Name: "nightly"}}
	workflows := []metav1.ObjectMeta{
		at(1, "ended", plan.LabelRecipe, "racks"), at(3, "submitted", labelTemplate, "racks"),
		at(2, "scheduled", labelSchedule, "nightly"), at(4, "training", labelTemplate, "llm"),
	}
	assert.Equal(t, "submitted", newestOf(workflows, generated, "").GetName())
	assert.Equal(t, "scheduled", newestOf(workflows, generated, "nightly").GetName())
	assert.Nil(t, newestOf(workflows, generated, "llm"))
}
