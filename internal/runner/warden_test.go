package runner

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const noNodeFits = "0/4 nodes are available"

// watched is a run past discovery, whose warden is on n1. The test plays Argo's pods.
type watched struct {
	*stage
	warden *runner
	ended  chan ending
}

func watching(t *testing.T, test func(watched)) {
	t.Helper()
	staged(t, "\nchecks: [{name: burn, scope: node, command: [burn]}]", func(s *stage) {
		s.run, s.endings = results.ID{Name: "trial-1", UID: "run-1", Recipe: "trial"}, map[string]ending{}
		s.putWorkflow(false)
		require.Zero(s.t, s.pod(plan.RoleDiscover, s.plan.FrameTask(plan.RoleDiscover), "discover"))
		s.t.Setenv(plan.EnvNode, "n1")
		w := watched{s, &runner{
			task: plan.Task{Margin: plan.DefaultHeadroom.Margin}, run: results.ID{Name: s.run.Name, UID: s.run.UID},
			pod: "first", home: s.api.Cluster, store: s.store, out: &s.said, finishing: s.t.Context(),
		}, make(chan ending, 1)}
		ctx, cancel := context.WithCancel(s.t.Context())
		defer cancel()
		go func() { w.ended <- w.warden.watch(ctx) }()
		time.Sleep(time.Second) // so that the test never acts at the instant of a look
		test(w)
	})
}

// addRunner makes a pod of the run, which is unschedulable if it has no node.
func (w watched) addRunner(name, node string, changes ...func(*corev1.Pod)) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: fakeapi.Namespace, UID: types.UID(name),
			Labels: map[string]string{labelWorkflow: w.run.Name}, Annotations: map[string]string{annotationNodeID: name + "-id"},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "wait"}, {Name: mainContainer, Image: "runner:1"}}},
	}
	if node == "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: noNodeFits}}
	}
	for _, change := range changes {
		change(pod)
	}
	require.NoError(w.t, w.api.Typed.Tracker().Add(pod))
}

func onExit(pod *corev1.Pod) { pod.Labels[labelOnExit] = "true" }

func (w watched) removeRunner(name string) {
	require.NoError(w.t, w.api.Typed.Tracker().Delete(podResource, fakeapi.Namespace, name))
}

func (w watched) exists(pod string) bool {
	_, err := w.api.Typed.Tracker().Get(podResource, fakeapi.Namespace, pod)
	return err == nil
}

func (w watched) setReady(status corev1.ConditionStatus, nodes ...string) {
	for _, name := range nodes {
		w.changeNode(name, func(node *corev1.Node) { node.Status.Conditions[0].Status = status })
	}
}

func (w watched) interruption() string {
	workflow, err := w.warden.workflow(w.t.Context())
	require.NoError(w.t, err)
	return workflow.interruption().String()
}

func (w watched) exitHandler() *report.Report {
	w.t.Setenv(plan.EnvWorkflowStatus, "Failed")
	w.t.Setenv(plan.EnvCaptureStatus, results.PhaseSucceeded)
	w.pod(plan.RoleCapture, w.plan.FrameTask(plan.RoleCapture), "capture")
	w.pod(plan.RoleVerdict, w.plan.FrameTask(plan.RoleVerdict), "verdict")
	return report.Of(w.stored())
}

func TestWardenRemovesRunnersFromADeadNode(t *testing.T) {
	watching(t, func(w watched) {
		w.addRunner("check", "n2")
		w.addRunner("exit", "n2", onExit)
		w.addRunner("elsewhere", "n3")
		w.addRunner("of-another-run", "n2", func(pod *corev1.Pod) { pod.Labels[labelWorkflow] = "trial-2" })
		w.setReady(corev1.ConditionUnknown, "n2")
		time.Sleep(2 * time.Minute)
		assert.True(w.t, w.exists("check"))
		time.Sleep(15 * time.Second)
		for pod, stays := range map[string]bool{"check": false, "exit": false, "elsewhere": true, "of-another-run": true} {
			assert.Equal(w.t, stays, w.exists(pod), pod)
		}
		var patched []string
		for _, action := range w.api.Untyped.Actions() {
			if patch, ok := action.(clienttesting.PatchAction); ok {
				patched = append(patched, patch.GetResource().Resource+"/"+patch.GetName())
			}
		}
		assert.ElementsMatch(w.t, []string{"workflowtaskresults/check-id", "workflowtaskresults/exit-id"}, patched)

		w.setReady(corev1.ConditionTrue, "n2")
		judged := w.exitHandler()
		w.is(judged, results.RunError, "the runner check was lost with its node n2")
		assert.Empty(w.t, judged.BadNodes)
		unprunable, err := w.api.CoreV1().ConfigMaps(fakeapi.Namespace).List(w.t.Context(), metav1.ListOptions{LabelSelector: plan.LabelRecipe + "!=trial,seatrial.dev/record!=trays"})
		require.NoError(w.t, err)
		assert.Empty(w.t, unprunable.Items)
	})
}

func TestWardenDoesNotWaitForADeletedNode(t *testing.T) {
	watching(t, func(w watched) {
		w.addRunner("check", "deleted")
		time.Sleep(15 * time.Second)
		assert.False(w.t, w.exists("check"))
	})
}

func TestWardenSparesRunnersThatMayBeAlive(t *testing.T) {
	for name, events := range map[string]func(watched){
		"a node that comes back, again and again": func(w watched) {
			for range 5 {
				w.setReady(corev1.ConditionUnknown, "n2")
				time.Sleep(100 * time.Second)
				w.setReady(corev1.ConditionTrue, "n2")
				time.Sleep(20 * time.Second)
			}
		},
		"every node looks dead": func(w watched) {
			w.setReady(corev1.ConditionUnknown, "n1", "n2")
			time.Sleep(time.Hour)
		},
		"an outage hides whether it came back": func(w watched) {
			w.setReady(corev1.ConditionUnknown, "n2")
			time.Sleep(time.Minute)
			w.dead.Store(true)
			time.Sleep(10 * time.Minute)
			w.dead.Store(false)
			time.Sleep(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			watching(t, func(w watched) {
				w.addRunner("check", "n2")
				events(w)
				assert.True(w.t, w.exists("check"))
				assert.Empty(w.t, w.interruption())
			})
		})
	}
}

func TestWardenStopsARunThatCannotGoOn(t *testing.T) {
	watching(t, func(w watched) {
		w.addRunner("waiting", "")
		w.addRunner("working", "n2")
		time.Sleep(time.Hour)
		w.removeRunner("working")
		time.Sleep(10 * time.Minute)
		assert.Empty(w.t, w.interruption())
		time.Sleep(15 * time.Second)
		w.is(w.exitHandler(), results.RunError, "the runner waiting could not be scheduled for 10m: "+noNodeFits)

		// After a Retry, the reason is not that of an operator's stop.
		w.removeRunner("waiting")
		require.NoError(w.t, w.warden.patch(w.t.Context(), workflows, w.run.Name, types.MergePatchType, `{"status": {"startedAt": "2000-01-02T00:00:00Z"}}`))
		assert.Equal(w.t, "the workflow was stopped", w.interruption())
	})
}

// The scheduler may do this to a pod that tolerates every taint.
func TestWardenStopsARunWhoseRunnerIsAlwaysPutOnADeadNode(t *testing.T) {
	watching(t, func(w watched) {
		w.setReady(corev1.ConditionUnknown, "n2")
		for range 22 {
			if !w.exists("check") {
				w.addRunner("check", "n2")
			}
			time.Sleep(30 * time.Second)
		}
		assert.Contains(w.t, w.interruption(), "its node n2 is not Ready")
	})
}

func TestWardenLetsRunnersWait(t *testing.T) {
	for name, events := range map[string]func(watched){
		"each for an autoscaler": func(w watched) {
			for _, name := range []string{"first", "second"} {
				w.addRunner(name, "")
				time.Sleep(9 * time.Minute)
				w.removeRunner(name)
			}
		},
		"for a mutex, with no pod": func(watched) {},
		"at a scheduling gate": func(w watched) {
			w.addRunner("gated", "", func(pod *corev1.Pod) { pod.Status.Conditions[0].Reason = corev1.PodReasonSchedulingGated })
		},
		"in the exit handler": func(w watched) { w.addRunner("teardown", "", onExit) },
	} {
		t.Run(name, func(t *testing.T) {
			watching(t, func(w watched) {
				events(w)
				time.Sleep(time.Hour)
				assert.Empty(w.t, w.interruption())
			})
		})
	}
}

func TestWardenDoesNotTurnATerminationIntoAStop(t *testing.T) {
	watching(t, func(w watched) {
		w.addRunner("waiting", "")
		require.NoError(w.t, w.warden.patch(w.t.Context(), workflows, w.run.Name, types.MergePatchType, `{"spec": {"shutdown": "Terminate"}}`))
		time.Sleep(time.Hour)
		assert.Equal(w.t, "the workflow was terminated", w.interruption())
	})
}

func TestWardenLastsAsLongAsTheRun(t *testing.T) {
	watching(t, func(w watched) {
		w.api.Typed.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, w.api.Typed.Tracker().Create(action.GetResource(), action.(clienttesting.CreateAction).GetObject(), fakeapi.Namespace)
		})
		w.addRunner("first", "n2", func(pod *corev1.Pod) {
			pod.Spec.NodeSelector, pod.Spec.Tolerations = map[string]string{"pool": "system"}, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
		step := *w.warden
		do := func(role plan.Role) (*corev1.PodSpec, error) {
			step.withWarden(w.t.Context(), role, func(context.Context) ending { return passed("") })
			job, err := w.api.BatchV1().Jobs(fakeapi.Namespace).Get(w.t.Context(), step.wardenName(), metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			return &job.Spec.Template.Spec, nil
		}

		pod, err := do(plan.RoleDiscover)
		require.NoError(w.t, err)
		assert.Equal(w.t, "runner:1", pod.Containers[0].Image)
		assert.Empty(w.t, pod.NodeSelector)
		assert.Len(w.t, pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 1)
		assert.NotNil(w.t, pod.Tolerations[0].TolerationSeconds)
		require.NoError(w.t, json.Unmarshal([]byte(pod.Containers[0].Env[0].Value), &step.task))
		_, err = step.stepFor(plan.RoleWarden)
		assert.NoError(w.t, err)

		_, err = do(plan.RoleVerdict)
		assert.True(w.t, apierrors.IsNotFound(err))

		// A Retry, which is then terminated.
		_, err = do(plan.RoleCheck)
		require.NoError(w.t, err)
		w.removeRunner("first")
		w.putWorkflow(true)
		assert.Zero(w.t, (<-w.ended).code)
		w.leavesNothing()
	})
}
