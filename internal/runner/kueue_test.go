package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const (
	pending      = "conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 4 more needed}]"
	inadmissible = "conditions: [{type: QuotaReserved, status: 'False', reason: Inadmissible, message: its class is not mapped}]"
)

func admittedAfter(seconds int) string {
	return fmt.Sprintf("conditions: [{type: Admitted, status: 'True', lastTransitionTime: %q}]", time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339))
}

func evictedFor(reason string) string {
	return "conditions: [{type: Evicted, status: 'True', reason: " + reason + ", message: so be it}]"
}

func (s *stage) addKueueObject(text string) {
	object := &unstructured.Unstructured{}
	assert.NoError(s.t, yaml.Unmarshal([]byte("{apiVersion: kueue.x-k8s.io/v1beta2, "+text+"}"), object))
	assert.NoError(s.t, s.api.Untyped.Tracker().Add(object))
}

// queueOn suspends the Jobs that reach a node, and gives each a Workload with the status, if there is one.
// They get pods only if hold is set.
func (s *stage) queueOn(node, status string, hold func(*corev1.Pod)) {
	s.addKueueObject("kind: LocalQueue, metadata: {name: trials, namespace: " + fakeapi.Namespace + "}")
	queued := func(pod *corev1.PodSpec) bool { return strings.Contains(pod.Affinity.String(), "["+node+"]") }
	s.hold = func(pod *corev1.Pod) bool {
		if !queued(&pod.Spec) {
			return false
		}
		hold(pod)
		return true
	}
	s.api.Typed.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		job := action.(clienttesting.CreateAction).GetObject().(*batchv1.Job).DeepCopy()
		if !queued(&job.Spec.Template.Spec) {
			return false, nil, nil
		}
		job.Namespace, job.UID, job.Spec.Suspend = fakeapi.Namespace, types.UID(job.Name), new(true)
		if status != "" {
			s.addKueueObject(fmt.Sprintf("kind: Workload, metadata: {name: %s, namespace: %s, creationTimestamp: '1970-01-01T00:00:00Z', labels: {%s: %[1]s}}, spec: {queueName: trials}, status: {%[4]s}",
				job.Name, job.Namespace, kueue.LabelJob, status))
		}
		if hold != nil {
			_, _, _ = s.startPods(action)
		}
		return true, job, s.api.Typed.Tracker().Add(job)
	})
}

// ofLast ends only a gang's second pod, so that the runner removes none before the stage has made both.
func ofLast(fate func(*corev1.Pod)) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		if strings.HasSuffix(pod.Name, "-1") {
			fate(pod)
		}
	}
}

var deleted = ofLast(func(pod *corev1.Pod) {
	pod.DeletionTimestamp = new(metav1.Now())
	stopped := &agent.Result{Own: &agent.Fault{Cause: agent.Stopped, Node: pod.Spec.NodeName, Detail: "it was told to stop"}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: stopped.Encode(4096)}}}}
})

func unplaced(pod *corev1.Pod) {
	pod.Spec.NodeName = ""
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no room, in a scheduler's own words"}}
}

func TestWhatAQueueDoesBlamesNoTray(t *testing.T) {
	for name, c := range map[string]struct {
		status string
		hold   func(*corev1.Pod)
		code   cause.Code
		says   string
		// yields says that idleOnly leaves the gang out.
		yields bool
	}{
		"never admitted":    {pending, nil, cause.NotAdmitted, "not admitted within its startupTimeout of 10m: queued in trials: 4 more needed", true},
		"admitted too late": {admittedAfter(590), func(*corev1.Pod) {}, cause.NotAdmitted, "queued for 9m50s", true},
		"admitted at once":  {admittedAfter(1), unplaced, cause.PodNotStarted, "no room", false},
		"inadmissible":      {inadmissible, nil, cause.QueueUnusable, "cannot start: Kueue cannot admit it to trials: its class is not mapped", false},
		"Kueue is down":     {"", nil, cause.PodNotStarted, "Kueue has made no Workload", false},
		"preempted":         {evictedFor("Preempted"), deleted, cause.NodeBusy, "Kueue preempted it: so be it", true},
		"preempted and admitted again": {"schedulingStats: {evictions: [{reason: Preempted}]}, conditions: [{type: Evicted, status: 'False', message: 'Previously: so be it'}]",
			deleted, cause.NodeBusy, "Kueue preempted it: so be it", true},
		"its queue is drained": {evictedFor("ClusterQueueStopped"), deleted, cause.PodLost, "Kueue evicted it: ClusterQueueStopped", false},
		"deleted by hand":      {admittedAfter(1), deleted, cause.PodLost, "its pod was deleted", false},
		"Kueue stops waiting for its pods": {evictedFor("PodsReadyTimeout"), func(pod *corev1.Pod) {
			unplaced(pod)
			ofLast(func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) })(pod)
		},
			cause.PodNotStarted, "not started within Kueue's waitForPodsReady timeout on n3, n4: Unschedulable: no room", false},
		"a flavor that the nodes lack": {admittedAfter(1), func(pod *corev1.Pod) { unplaced(pod); pod.Spec.NodeSelector = map[string]string{"pool": "other"} },
			cause.QueueUnusable, "pool=other", false},
	} {
		for _, idleOnly := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", idleOnly), func(t *testing.T) {
				staged(t, fmt.Sprintf("\ntarget: {idleOnly: %t, minCoverage: 50%%}\nchecks: [{name: load, scope: rack, command: [load], isolate: true, retries: 0}]", idleOnly), func(s *stage) {
					s.queueOn("n3", c.status, c.hold)
					r := s.submit()
					if idleOnly && c.yields {
						s.is(r, results.RunPassed, "2 of 4")
						assert.Equal(s.t, "n1n2 passed; n3n4 left out", s.tried("load"))
					} else {
						s.is(r, results.RunError)
					}
					assert.Empty(s.t, r.BadNodes)
					last := s.stored().Attempts[1].Gangs[0]
					assert.Equal(s.t, []cause.Code{c.code}, last.Causes.Codes())
					assert.Contains(s.t, last.Reason, c.says)
				})
			})
		}
	}
}

func TestAQueuedJobSaysWhy(t *testing.T) {
	for status, says := range map[string]string{pending: "waiting for 1 Job: queued in trials: 4 more needed", inadmissible: "not mapped"} {
		staged(t, "\ntarget: {nodes: [n3, n4]}\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
			s.queueOn("n3", status, nil)
			s.submit()
			took, early, all := s.waited("load")
			require.Len(s.t, early, 1)
			assert.Contains(s.t, early[0], says)
			assert.Equal(s.t, early, all)
			assert.Equal(s.t, status == inadmissible, took < 70*time.Second, took)
		})
	}
}

func TestAMissingQueueIsNotTakenForAFullOne(t *testing.T) {
	staged(t, "\ntarget: {idleOnly: true, minCoverage: 50%}\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
		s.queueOn("n3", "conditions: []", nil)
		require.NoError(s.t, s.api.Untyped.Tracker().Delete(kueue.LocalQueues, fakeapi.Namespace, "trials"))
		s.is(s.submit(), results.RunError, "Kueue cannot admit it to trials: that LocalQueue does not exist")
	})
}

func TestOnlyAWorkloadThatMissedItsClaimTemplateIsMadeAgain(t *testing.T) {
	for requeued, want := range map[string]int{"Inadmissible": 1, "PodsReadyTimeout": 0} {
		staged(t, "\nchecks: [{name: load, scope: rack, command: [load], retries: 0}]", func(s *stage) {
			s.queueOn("n3", strings.Replace(pending, "[", "[{type: Requeued, status: 'False', reason: "+requeued+"}, ", 1), nil)
			s.submit()
			deletions := slices.DeleteFunc(s.api.Untyped.Actions(), func(action clienttesting.Action) bool { return !action.Matches("delete", "workloads") })
			assert.Len(s.t, deletions, want)
		})
	}
}

func TestAQueueThatCannotBeAskedIsNotTakenForBusy(t *testing.T) {
	staged(t, "\ntarget: {idleOnly: true, minCoverage: 50%}\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
		s.queueOn("n3", pending, nil)
		for _, resource := range []string{"workloads", "resourceflavors"} {
			s.api.Untyped.PrependReactor("list", resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
				return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no such right"))
			})
		}
		s.is(s.submit(), results.RunError, "its queue cannot be asked why", "no such right")
	})
}

func TestPairsThatAreNeverAdmittedConvictNobody(t *testing.T) {
	staged(t, "\nchecks: [{name: load, scope: rack, command: [load], isolate: true}]", func(s *stage) {
		for _, node := range []string{"n3", "n4"} {
			s.changeNode(node, func(n *corev1.Node) { n.Labels[fleet.CliqueLabel] = "r1" })
		}
		s.act = func(_ job, node string) *agent.Result { return failIf(node == "n1", node) }
		s.api.Typed.PrependReactor("delete", "jobs", func(clienttesting.Action) (bool, runtime.Object, error) {
			s.act = pass
			return false, nil, nil
		})
		s.queueOn("n3", pending, nil)
		// Only the pairs meet the queue.
		queue := s.api.Typed.ReactionChain[0]
		s.hold, s.api.Typed.ReactionChain[0] = nil, &clienttesting.SimpleReactor{Verb: "create", Resource: "jobs", Reaction: func(action clienttesting.Action) (bool, runtime.Object, error) {
			if *action.(clienttesting.CreateAction).GetObject().(*batchv1.Job).Spec.Completions > 2 {
				return false, nil, nil
			}
			return queue.React(action)
		}}
		r := s.submit()
		s.is(r, results.RunFailed, "inconclusive for n3")
		require.Len(s.t, r.BadNodes, 1)
		assert.Equal(s.t, "n1", r.BadNodes[0].Node)
		assert.True(s.t, r.BadNodes[0].Suspect)
	})
}

func TestEveryGangIsSteeredToItsNodesFlavor(t *testing.T) {
	staged(t, "\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
		s.addKueueObject("kind: ResourceFlavor, metadata: {name: a}, spec: {nodeLabels: {pool: other, " + fleet.CliqueLabel + ": r9}}")
		s.changeNode("n3", func(n *corev1.Node) { n.Labels[fleet.CliqueLabel] = "r1" })
		s.changeNode("n4", func(n *corev1.Node) { n.Labels[fleet.CliqueLabel] = "r1" })
		s.hold = func(pod *corev1.Pod) bool {
			for _, term := range pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
				assert.Equal(s.t, []corev1.NodeSelectorRequirement{
					{Key: fleet.CliqueLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{"r1"}}, {Key: "pool", Operator: corev1.NodeSelectorOpDoesNotExist},
				}, term.MatchExpressions)
				assert.Len(s.t, term.MatchFields, 1)
			}
			if pod.Spec.NodeName != "n4" {
				return false
			}
			unplaced(pod)
			return true
		}
		s.submit()
		assert.Equal(s.t, "n1n2n3n4 error; n1n2n3 passed", s.tried("load"))
	})
}

// KAI, Run:ai and Volcano each have their own words for a full node, and some preempt by deleting the pod.
func TestABusyNodeIsKnownByItsPodsUnderAnyScheduler(t *testing.T) {
	gpus := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{fleet.GPUResource: resource.MustParse("4")}}}}}
	claim := corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{{Name: "gpu"}}}
	turnedAway := func(pod *corev1.Pod) { pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "OutOfnvidia.com/gpu" }
	rebooted := func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 255}}}}
	}
	for name, c := range map[string]struct {
		rival corev1.PodSpec
		fate  func(*corev1.Pod)
		want  results.RunVerdict
	}{
		"not placed":                  {gpus, unplaced, results.RunPassed},
		"not placed, beside a claim":  {claim, unplaced, results.RunPassed},
		"deleted":                     {gpus, deleted, results.RunPassed},
		"turned away by the kubelet":  {gpus, ofLast(turnedAway), results.RunPassed},
		"deleted for no other's sake": {corev1.PodSpec{}, deleted, results.RunError},
		"lost in a reboot":            {gpus, ofLast(rebooted), results.RunError},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, "\ntarget: {idleOnly: true, minCoverage: 50%}\nchecks: [{name: load, scope: rack, command: [load], retries: 0}]", func(s *stage) {
				s.hold = func(pod *corev1.Pod) bool {
					if pod.Spec.NodeName < "n3" {
						return false
					}
					if pod.Spec.NodeName == "n4" {
						c.rival.NodeName = "n4"
						time.AfterFunc(5*time.Second, func() {
							assert.NoError(s.t, s.api.Typed.Tracker().Add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "train", Namespace: "team"}, Spec: c.rival}))
						})
					}
					c.fate(pod)
					return true
				}
				r := s.submit()
				s.is(r, c.want, "2 of 4")
				assert.Equal(s.t, c.want == results.RunPassed, strings.Contains(r.Text(), "busy with pod team/train"))
			})
		})
	}
}
