package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

const (
	noSecret = `MountVolume.SetUp failed for volume "token" : secret "hf" not found`
	noImage  = `failed to resolve reference "tools:1": tools:1: not found`
)

func waitFor(pod *corev1.Pod, reason, message string) {
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}}
}

// event records one that is some seconds younger than its object.
func (s *stage) event(of metav1.Object, seconds int, reason, message string) {
	assert.NoError(s.t, s.api.Typed.Tracker().Add(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: of.GetName() + string(of.GetUID()) + reason, Namespace: fakeapi.Namespace}, InvolvedObject: corev1.ObjectReference{Name: of.GetName(), UID: of.GetUID()},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(time.Now().Add(time.Duration(seconds) * time.Second)),
	}))
}

// waited gives the first attempt's length, and what it said of its wait in its first 30 seconds and in all.
func (s *stage) waited(step string) (took time.Duration, early, all []string) {
	for _, attempt := range s.stored().Attempts {
		if attempt.Step != step || attempt.Number > 1 {
			continue
		}
		s.said.Lock()
		defer s.said.Unlock()
		for i, line := range s.said.lines {
			if at := s.said.times[i]; strings.HasPrefix(line, "waiting for") && !at.Before(attempt.Started) && !at.After(attempt.Finished) {
				if all = append(all, line); at.Sub(attempt.Started) <= 30*time.Second {
					early = all
				}
			}
		}
		return attempt.Finished.Sub(attempt.Started), early, all
	}
	require.Fail(s.t, "no attempt of "+step)
	return 0, nil, nil
}

func TestAStepSaysWhyItWaitsAndEndsIfThatCannotHelp(t *testing.T) {
	for name, c := range map[string]struct {
		settings, says string
		hold           func(*stage, *corev1.Pod)
		// ends is empty if the step should wait for its startupTimeout, and be retried.
		ends cause.Code
	}{
		"a Secret in a volume": {"scope: node", "2 pods on n1, n2: FailedMount: " + noSecret, func(s *stage, p *corev1.Pod) { s.event(p, 0, "FailedMount", noSecret) }, cause.ObjectMissing},
		"a Secret in env":      {"scope: rack", `secret "hf"`, func(_ *stage, p *corev1.Pod) { waitFor(p, "CreateContainerConfigError", `secret "hf" not found`) }, cause.ObjectMissing},
		"a burn-in":            {"scope: node, parser: nccl, duration: 48h", noImage, func(_ *stage, p *corev1.Pod) { waitFor(p, "ErrImagePull", noImage) }, cause.ImageNotPulled},
		"gangs in a queue":     {"scope: node, maxConcurrent: 1", noImage, func(_ *stage, p *corev1.Pod) { waitFor(p, "ErrImagePull", noImage) }, cause.ImageNotPulled},
		"a back-off that hides the answer": {"scope: rack", noImage, func(s *stage, p *corev1.Pod) {
			waitFor(p, "ErrImagePull", noImage)
			later := p.DeepCopy()
			waitFor(later, "ImagePullBackOff", `Back-off pulling image "tools:1"`)
			time.AfterFunc(2*time.Second, func() {
				assert.NoError(s.t, s.api.Typed.Tracker().Update(corev1.SchemeGroupVersion.WithResource("pods"), later, later.Namespace))
			})
		}, cause.ImageNotPulled},
		"a ComputeDomain that no driver answers": {"scope: rack", "no scheduler has placed the pod: FailedResourceClaimCreation: ", func(s *stage, p *corev1.Pod) {
			p.Spec.NodeName = ""
			s.event(p, 0, "FailedResourceClaimCreation", fmt.Sprintf("PodResourceClaim imex: resource claim template %q: not found", p.Spec.Subdomain))
		}, ""},
		"a rate limit": {"scope: node", "429", func(_ *stage, p *corev1.Pod) { waitFor(p, "ErrImagePull", "429 Too Many Requests") }, ""},
		"the gang's own Secret": {"scope: rack", "FailedMount", func(s *stage, p *corev1.Pod) {
			s.event(p, 0, "FailedMount", fmt.Sprintf("secret %q not found", p.Spec.Subdomain))
		}, ""},
		"a slow pull after a late Secret": {"scope: node", "Pulling image", func(s *stage, p *corev1.Pod) {
			s.event(p, 0, "FailedMount", noSecret)
			s.event(p, 1, "Pulling", `Pulling image "tools:1"`)
		}, ""},
		"a slow pull after a refused one": {"scope: node", noImage, func(s *stage, p *corev1.Pod) {
			waitFor(p, "ErrImagePull", noImage)
			s.event(p, 0, "Failed", noImage)
			s.event(p, 1, "Pulling", `Pulling image "tools:1"`)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: load, command: [load], "+c.settings+"}]", func(s *stage) {
				s.hold = func(pod *corev1.Pod) bool { c.hold(s, pod); return true }
				r := s.submit()
				s.is(r, results.RunError)
				assert.Empty(s.t, r.BadNodes)
				took, early, all := s.waited("load")
				require.Len(s.t, early, 1)
				assert.Contains(s.t, early[0], c.says)
				assert.Equal(s.t, early, all)
				assert.Equal(s.t, c.ends == "", strings.Contains(s.tried("load"), ";"), "whether it was retried")
				if c.ends == "" {
					assert.GreaterOrEqual(s.t, took, 10*time.Minute)
					return
				}
				assert.LessOrEqual(s.t, took, 70*time.Second)
				s.is(r, results.RunError, "cannot start", string(c.ends))
				s.hold = nil
				if !strings.Contains(c.settings, "duration") {
					s.is(s.retry(), results.RunPassed)
				}
			})
		})
	}
}

func TestTeardownOutwaitsAMissingSecret(t *testing.T) {
	staged(t, "\nchecks: [{name: load, scope: node, command: [load]}]\nteardown: [{name: destroy, image: tools:1, command: [destroy], startupTimeout: 5m}]", func(s *stage) {
		s.hold = func(pod *corev1.Pod) bool {
			s.event(pod, 0, "FailedMount", noSecret)
			return strings.Contains(pod.Name, "destroy")
		}
		s.submit()
		took, early, _ := s.waited("destroy")
		assert.GreaterOrEqual(s.t, took, 5*time.Minute)
		assert.Len(s.t, early, 1)
	})
}

func TestARefusalEndsAllGangsAtOnce(t *testing.T) {
	staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: load, scope: node, command: [load]}]", func(s *stage) {
		s.api.Typed.PrependReactor("create", "jobs", func(action clienttesting.Action) (bool, runtime.Object, error) {
			job := action.(clienttesting.CreateAction).GetObject().(*batchv1.Job)
			job.UID = "first"
			if len(job.Spec.Template.Spec.InitContainers) > 1 {
				job.UID = "with-reader"
			}
			s.event(job, 0, "FailedCreate", "pods is forbidden: violates PodSecurity "+string(job.UID))
			return true, job, nil
		})
		s.is(s.submit(), results.RunError, "the cluster refused its pods: violates PodSecurity first")
		took, _, _ := s.waited("load")
		assert.LessOrEqual(s.t, took, 30*time.Second)
	})
}

func TestAWaitCostsOneCallHoweverLongAndWide(t *testing.T) {
	calls := func(more int) (reads int) {
		staged(t, "\nchecks: [{name: load, scope: node, command: [load], retries: 0}]", func(s *stage) {
			for i := range more {
				s.addNode(fmt.Sprint("more", i), "r1")
			}
			s.hold = func(*corev1.Pod) bool { return true }
			s.meanwhile = func(j job) {
				if j.nodes[0] == "n1" {
					time.Sleep(5 * time.Minute)
					for _, action := range s.api.Typed.Actions() {
						if action.GetResource().Resource == "events" && action.GetVerb() != "create" {
							reads++
						}
					}
				}
			}
			s.submit()
		})
		return reads
	}
	assert.Equal(t, []int{1, 1}, []int{calls(0), calls(16)})
}
