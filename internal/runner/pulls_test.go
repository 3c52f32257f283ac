package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/workload"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// kubelets gives the stage's nodes the image tools:1, and pulls any other in the time that its tag says, as in big:7m.
// The image wrong:1 does not exist. A check's pod on n1 takes as long as its variable TAKES.
type kubelets struct {
	*stage
	// always is what the API server makes of a check's pull policy.
	always bool
	// fate may give a pull's pod another status, in which it stays.
	fate func(pod *corev1.Pod) bool

	mu sync.Mutex
	// story is what began and ended on n1.
	story []string
	pods  []*corev1.Pod
}

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

func (s *stage) withKubelets() *kubelets {
	k := &kubelets{stage: s}
	for _, node := range []string{"n1", "n2", "n3", "n4"} {
		k.list(node, "tools:1")
	}
	s.hold = func(pod *corev1.Pod) bool {
		if k.always {
			pod.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways
		}
		return false
	}
	s.act = func(j job, node string) *agent.Result {
		if k.tell(node, j.step); j.env("TAKES") != "" && node == "n1" {
			return nil
		}
		return &agent.Result{}
	}
	s.meanwhile = k.endCheck
	s.api.Typed.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
		created := action.(clienttesting.CreateAction).GetObject().(*batchv1.Job)
		if created.Labels[workload.LabelPull] == "" {
			return false, nil, nil
		}
		go k.pull(created.DeepCopy())
		return true, created, s.api.Typed.Tracker().Create(action.GetResource(), created, fakeapi.Namespace)
	})
	return k
}

func (k *kubelets) list(node, image string) {
	k.changeNode(node, func(n *corev1.Node) {
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{"docker.io/library/" + image}})
	})
}

func (k *kubelets) tell(node, what string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if node == "n1" {
		k.story = append(k.story, what)
	}
}

func (k *kubelets) told() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.Join(k.story, ", ")
}

// pulled lists the pods of all pulls as IMAGE@NODE.
func (k *kubelets) pulled() (pulls []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, pod := range k.pods {
		pulls = append(pulls, pod.Spec.Containers[0].Image+"@"+pod.Spec.NodeName)
	}
	slices.Sort(pulls)
	return pulls
}

func (k *kubelets) endCheck(j job) {
	takes, err := time.ParseDuration(j.env("TAKES"))
	if err != nil || j.nodes[0] != "n1" {
		return
	}
	time.Sleep(takes)
	pods, err := k.api.CoreV1().Pods(fakeapi.Namespace).List(k.t.Context(), metav1.ListOptions{LabelSelector: workload.LabelCheck + "=" + j.step})
	assert.NoError(k.t, err)
	k.tell("n1", "end of "+j.step)
	for _, pod := range slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "n1" }) {
		k.logs.Store(pod.Name, "2000-01-01T00:00:00Z done\n2000-01-01T00:00:01Z "+agent.MarkerEnd+"\n")
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: (&agent.Result{Lines: 2}).Encode(4096)}}
		assert.NoError(k.t, k.api.Typed.Tracker().Update(podResource, &pod, fakeapi.Namespace))
	}
}

func (k *kubelets) pull(job *batchv1.Job) {
	time.Sleep(time.Second)
	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.Name, pod.Namespace = job.Name, fakeapi.Namespace
	pod.Spec.NodeName = pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
	node, image := pod.Spec.NodeName, pod.Spec.Containers[0].Image
	k.mu.Lock()
	k.pods = append(k.pods, pod)
	k.mu.Unlock()
	takes, wrong := time.ParseDuration(image[strings.Index(image, ":")+1:])
	if wrong != nil {
		waitFor(pod, "ErrImagePull", noImage)
	}
	stuck := k.fate != nil && k.fate(pod)
	assert.NoError(k.t, k.api.Typed.Tracker().Add(pod))
	if stuck || wrong != nil {
		return
	}
	k.tell(node, "pull "+image)
	time.Sleep(takes)
	k.tell(node, "got "+image)
	if !k.dead.Load() {
		k.list(node, image)
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: workload.Container, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
	_ = k.api.Typed.Tracker().Update(podResource, pod, fakeapi.Namespace) // it may have been deleted
}

// checksOf makes node checks on n1 and n2 from their further settings.
func checksOf(checks ...string) string {
	spec := "\ntarget: {nodes: [n1, n2]}\nchecks:"
	for i, check := range checks {
		spec += fmt.Sprintf("\n  - {name: %c, command: [load], %s}", 'a'+i, check)
		if !strings.Contains(check, "scope:") {
			spec = strings.TrimSuffix(spec, "}") + ", scope: node}"
		}
	}
	return spec
}

func TestWhatIsPulledWhen(t *testing.T) {
	const long = "env: {TAKES: 10m}"
	for name, c := range map[string]struct {
		checks   []string
		selected string
		always   bool
		want     string
	}{
		"a first pull may outlast startupTimeout": {
			checks: []string{"image: big:15m, startupTimeout: 5m", "image: big:15m"}, want: "pull big:15m, got big:15m, a, b",
		},
		"its own first, then the later ones in running order": {
			checks: []string{long + ", image: own:1m", "image: fleet:1m, scope: fleet", "image: next:1m"},
			want:   "pull own:1m, got own:1m, a, pull next:1m, got next:1m, pull fleet:1m, got fleet:1m, end of a, c, b",
		},
		"an init container's too": {
			checks: []string{long, "initContainers: [{name: init, image: init:1m}]"}, want: "a, pull init:1m, got init:1m, end of a, b",
		},
		"a wrong image holds back no other": {
			checks: []string{long, "image: wrong:1", "image: next:1m"}, want: "a, pull next:1m, got next:1m, end of a, b, c",
		},
		"a pull ends before the next check, and no other begins": {
			checks: []string{long, "pullAhead: false", "image: big:15m", "image: next:1m, pullAhead: false"},
			want:   "a, pull big:15m, end of a, got big:15m, b, c, pull next:1m, got next:1m, d",
		},
		"nothing beside a quiet check": {
			checks: []string{long + ", pullAhead: false", "image: next:1m"}, want: "a, end of a, pull next:1m, got next:1m, b",
		},
		"nothing for a check that is not selected, skipped or never pulls": {
			checks: []string{long, "image: b:1m", "image: c:1m, skip: why", "image: d:1m, imagePullPolicy: Never"}, selected: "a,c,d", want: "a, end of a, d",
		},
		"nothing in the way of a later round that asks the registry": {
			checks: []string{"env: {TAKES: 1m}, repeat: 2", "image: next:1m"}, always: true, want: "a, end of a, a, end of a, pull next:1m, got next:1m, b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, checksOf(c.checks...), func(s *stage) {
				k := s.withKubelets()
				k.always = c.always
				s.is(s.submit(plan.EnvChecks, c.selected), results.RunPassed)
				assert.Equal(t, c.want, k.told())
				assert.Equal(t, "n1 passed, n2 passed", s.tried("a"))
			})
		})
	}
}

func TestOnlyANodeUnderTestThatLacksAnImagePullsIt(t *testing.T) {
	spec := strings.Replace(checksOf("env: {TAKES: 5m}", "image: next:1m, imagePullSecrets: [{name: login}]"), "nodes: [n1, n2]", "minCoverage: 50%", 1)
	staged(t, spec, func(s *stage) {
		k := s.withKubelets()
		k.list("n3", "next:1m")
		s.changeNode("n2", func(node *corev1.Node) { node.Spec.Unschedulable = true })
		s.is(s.submit(), results.RunPassed)
		require.Equal(t, []string{"next:1m@n1", "next:1m@n4"}, k.pulled())
		pod := k.pods[0].Spec
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "login"}}, pod.ImagePullSecrets)
		assert.Subset(t, pod.Tolerations, s.plan.Checks[0].Workload.Tolerations)
		assert.NotContains(t, pod.Containers[0].Resources.Limits, corev1.ResourceName("nvidia.com/gpu"))

		s.is(s.submit(), results.RunPassed)
		assert.Len(t, k.pulled(), 2, "the next run pulls nothing")
	})
}

func TestAPullThatGetsNowhereDecidesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		status func(*corev1.Pod)
		costs  time.Duration
	}{
		"refused": {func(pod *corev1.Pod) { waitFor(pod, "ErrImagePull", noImage) }, time.Minute},
		"unschedulable": {func(pod *corev1.Pod) {
			pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable"}}}
		}, time.Minute},
		"never started": {func(pod *corev1.Pod) { pod.Status = corev1.PodStatus{} }, 2 * time.Minute},
		"endless":       {func(*corev1.Pod) {}, 7 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, checksOf("image: big:1m, pullTimeout: 7m, startupTimeout: 30s"), func(s *stage) {
				s.withKubelets().fate = func(pod *corev1.Pod) bool {
					if pod.Spec.NodeName == "n2" {
						c.status(pod)
					}
					return pod.Spec.NodeName == "n2"
				}
				s.is(s.submit(), results.RunPassed)
				took, _, _ := s.waited("a")
				assert.InDelta(t, c.costs, took, float64(10*time.Second))
			})
		})
	}
}

func TestAPullAheadIsGivenUpAtPullTimeout(t *testing.T) {
	staged(t, checksOf("env: {TAKES: 1m}, pullTimeout: 7m", "retries: 0", "image: big:30m"), func(s *stage) {
		s.withKubelets()
		s.is(s.submit(), results.RunPassed)
		attempts := s.stored().Attempts
		slices.SortFunc(attempts, func(a, b results.Attempt) int { return cmp.Compare(a.Step, b.Step) })
		const betweenSteps = time.Minute
		assert.InDelta(t, 7*time.Minute+betweenSteps, attempts[1].Started.Sub(attempts[0].Finished), float64(10*time.Second))
	})
}

// leavePull is the deleted pod that a kubelet keeps while its pull lasts.
func (s *stage) leavePull(name, node string) {
	assert.NoError(s.t, s.api.Typed.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: fakeapi.Namespace, Labels: map[string]string{workload.LabelPull: "earlier"},
			CreationTimestamp: metav1.Now(), DeletionTimestamp: new(metav1.Now()),
		},
		Spec: corev1.PodSpec{NodeName: node},
	}))
}

func TestAPullThatHangsDoesNotHoldUpEveryCheckOfItsRack(t *testing.T) {
	const ahead, quiet = "env: {TAKES: 1m}", "pullAhead: false, retries: 0"
	for name, checks := range map[string][]string{
		"their own":    {"image: a:1m", "image: b:1m", "image: c:1m", "image: d:1m", "image: e:1m"},
		"ahead":        {ahead, ahead, ahead, ahead, "image: e:1m"},
		"before quiet": {"image: a:1m", quiet, quiet, quiet, quiet},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, checksOf(append(checks, "scope: node")...), func(s *stage) {
				k, once := s.withKubelets(), sync.Once{}
				k.fate = func(pod *corev1.Pod) bool {
					if pod.Spec.NodeName == "n2" {
						once.Do(func() { s.leavePull("hung", "n2") })
					}
					return pod.Spec.NodeName == "n2"
				}
				s.meanwhile = func(j job) {
					if k.endCheck(j); j.step == "f" && j.nodes[0] == "n1" {
						assert.NoError(t, s.api.Typed.Tracker().Delete(podResource, fakeapi.Namespace, "hung"))
					}
				}
				began := time.Now()
				assert.Empty(t, s.submit().BadNodes)
				assert.Less(t, time.Since(began), time.Hour, "two pullTimeouts, and the steps")
				assert.Contains(t, s.tried("e"), "n1 passed")
			})
		})
	}
}

func TestAQuietCheckThatIsStoppedWhileItWaitsSaysSo(t *testing.T) {
	staged(t, checksOf("pullAhead: false"), func(s *stage) {
		s.leavePull("left", "n1")
		time.AfterFunc(10*time.Minute, func() {
			s.stop()
			time.Sleep(time.Second)
			assert.NoError(t, s.api.Typed.Tracker().Delete(podResource, fakeapi.Namespace, "left"))
		})
		s.submit()
		for _, gang := range s.stored().Attempts[0].Gangs {
			assert.Equal(t, []cause.Code{cause.Stopped}, gang.Causes.Codes(), gang.Reason)
		}
	})
}

func TestNothingIsPulledAheadIfMaxDurationLeavesNoTimeToWaitForIt(t *testing.T) {
	staged(t, "\nmaxDuration: 5h15m"+checksOf("env: {TAKES: 1m}", "pullAhead: false", "image: big:9m, env: {TAKES: 10m}"), func(s *stage) {
		require.Equal(t, plan.Seconds(60), s.plan.Checks[0].Clock.Pull)
		s.withKubelets().fate = func(pod *corev1.Pod) bool {
			s.leavePull("kept-"+pod.Name, pod.Spec.NodeName)
			time.AfterFunc(9*time.Minute, func() {
				assert.NoError(t, s.api.Typed.Tracker().Delete(podResource, fakeapi.Namespace, "kept-"+pod.Name))
			})
			return false
		}
		s.is(s.submit(), results.RunPassed)
	})
}

func TestAQuietCheckOutwaitsAPullThatWasLeftGoing(t *testing.T) {
	for lasts, want := range map[time.Duration]string{9 * time.Minute: "n1 passed, n2 passed", 14 * time.Minute: "n1 error, n2 passed; n1 passed"} {
		t.Run(lasts.String(), func(t *testing.T) {
			staged(t, checksOf("pullAhead: false, pullTimeout: 10m"), func(s *stage) {
				k := s.withKubelets()
				s.leavePull("left", "n1")
				time.AfterFunc(lasts, func() {
					k.tell("n1", "got it")
					assert.NoError(t, s.api.Typed.Tracker().Delete(podResource, fakeapi.Namespace, "left"))
				})
				assert.Empty(t, s.submit().BadNodes)
				assert.Equal(t, want, s.tried("a"))
				assert.Equal(t, "got it, a", k.told())
			})
		})
	}
}

func TestCaptureRemovesAKilledRunnersPull(t *testing.T) {
	staged(t, checksOf("image: big:30m, retries: 0"), func(s *stage) {
		s.withKubelets().fate = func(pod *corev1.Pod) bool {
			if pod.Spec.NodeName == "n1" {
				time.AfterFunc(time.Minute, s.kill)
			}
			return true
		}
		s.is(s.submit(), results.RunError)
	})
}
