package doctor

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestTryLeavesARunItsRack(t *testing.T) {
	nodes, err := sample.Fleet("nvl72-8racks")
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		api := fakeapi.New()
		patient := patientWith(t, api, "checks: [{use: gpu-inventory}]")
		patient.Nodes = nodes[:19]
		run := func(node fleet.Node) *lease.Hold {
			hold, err := lease.Holder{Cluster: api.Cluster, Identity: "runner", Labels: map[string]string{plan.LabelRun: "nightly", plan.LabelRunUID: "1"}}.Acquire(t.Context(), []string{subjectOf(node)}, func(error) {})
			require.NoError(t, err)
			return hold
		}
		first := run(nodes[0])
		trial := &trial{Patient: patient, say: t.Logf}
		trial.nodes = trial.candidates()
		node, release, err := trial.holdIdleNode(t.Context())
		require.NoError(t, err)
		assert.Equal(t, nodes[18].Name, node)
		release()

		second := run(nodes[18])
		for _, diagnosis := range patient.Try(t.Context(), t.Logf) {
			assert.Equal(t, Unknown, diagnosis.State, diagnosis)
		}
		for _, action := range api.Typed.Actions() {
			assert.False(t, action.Matches("create", "jobs"))
		}
		assert.NoError(t, errors.Join(first.Release(t.Context()), second.Release(t.Context())))
	})
}

func TestTheTrialPodRunsNothingOfTheCheckAndPushesNothingAside(t *testing.T) {
	nodes, err := sample.Fleet("nvl72-8racks")
	require.NoError(t, err)
	for value, kept := range map[int32]string{-100: "class", 1000: ""} {
		synctest.Test(t, func(t *testing.T) {
			api := fakeapi.New(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "class"}, Value: value})
			patient := patientWith(t, api, "checks: [{name: own, scope: node, image: i, command: [wipe], priorityClassName: class, initContainers: [{name: wipe, image: i}]}]")
			patient.Nodes = nodes[:1]
			trial := &trial{Patient: patient, say: t.Logf}
			trial.nodes = trial.candidates()
			ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
			defer interrupt()
			assert.Contains(t, trial.gpuPod(ctx)[0].Detail, "interrupted")

			var pods []corev1.PodSpec
			for _, action := range api.Typed.Actions() {
				if action.Matches("create", "jobs") {
					pods = append(pods, action.(clienttesting.CreateAction).GetObject().(*batchv1.Job).Spec.Template.Spec)
				}
			}
			require.Len(t, pods, 1)
			assert.Equal(t, kept, pods[0].PriorityClassName)
			assert.NotContains(t, pods[0].String(), "wipe")
			jobs, _ := api.BatchV1().Jobs(fakeapi.Namespace).List(t.Context(), metav1.ListOptions{})
			leases, _ := api.Leases().List(t.Context(), metav1.ListOptions{})
			assert.Equal(t, [2]int{}, [2]int{len(jobs.Items), len(leases.Items)})
			time.Sleep(time.Hour) // for the watch to end
		})
	}
}
