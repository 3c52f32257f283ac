package workload

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// LabelPull marks the Jobs and pods that only fetch an image.
	LabelPull = "seatrial.dev/pull"
	// glance is how often a watch's pods are looked at, which costs no call.
	glance = 250 * time.Millisecond
	// deadNode is how long a pull waits for a node that is no longer Ready.
	deadNode = 30
)

// Pull has some nodes fetch an image, and returns when none of them is at it any longer, or when the context ends.
// The error says why some did not get it. RemovePull is due either way. An empty name stands for any node.
func (a *Attempt) Pull(ctx context.Context, pull plan.Pull, nodes []string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	id := a.pullID(pull)
	pods := newPodWatch(a.Cluster, LabelPull+"="+id)
	if err := pods.start(ctx); err != nil {
		return err
	}
	var creations errgroup.Group
	var queued atomic.Pointer[batchv1.Job]
	creations.SetLimit(parallelReads)
	for _, node := range nodes {
		creations.Go(func() error {
			return kube.Create(ctx, func(ctx context.Context) (*batchv1.Job, error) {
				job, err := a.Cluster.BatchV1().Jobs(a.Cluster.Namespace).Create(ctx, a.pullJob(pull, node), metav1.CreateOptions{})
				if err == nil && isQueued(job) {
					queued.Store(job)
				}
				return job, err
			})
		})
	}
	failure := creations.Wait()

	// A pod gets as long to reach its pull as a runner gets to start, counted from the last that did.
	var last pullProgress
	for moved, asked := time.Now(), time.Now(); ; {
		now := progressOf(pods, len(nodes))
		if now.absent+now.starting < last.absent+last.starting {
			moved = time.Now()
		}
		if last = now; now.absent > 0 && failure == nil && time.Since(asked) >= waitCheck/2 {
			failure, asked = cmp.Or(a.pullRefusal(ctx, id, nodes), a.heldInQueue(ctx, queued.Load())), time.Now()
		}
		expected := now.starting > 0 || (now.absent > 0 && failure == nil)
		switch {
		case now.pulling > 0 || (expected && time.Since(moved) < a.Step.Clock.Headroom.RunnerStart.Duration()):
		case expected:
			return cause.New(cause.PodNotStarted, "%s did not start", text.Count(now.absent+now.starting, "pod"))
		default:
			return cmp.Or(now.failure, failure)
		}
		if !kube.Pause(ctx, glance) {
			return context.Cause(ctx)
		}
	}
}

// pullProgress counts the pods of a pull that are not done.
type pullProgress struct {
	absent, starting, pulling int
	failure                   error
}

func progressOf(pods *podWatch, wanted int) pullProgress {
	progress := pullProgress{absent: wanted}
	for _, pod := range pods.all() {
		progress.absent--
		switch why := cmp.Or(pod.disruption, pod.waiting.words); {
		case pod.started:
		case (why != "" && !pod.gated) || pod.ended:
			progress.failure = cause.New(cmp.Or(pod.waiting.code, cause.PodNotStarted), "%s", text.Line(why, 500))
		case pod.mounted:
			progress.pulling++
		default:
			progress.starting++
		}
	}
	return progress
}

func (w *podWatch) all() (pods []podState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, gang := range w.byGang {
		for _, pod := range gang {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (a *Attempt) pullRefusal(ctx context.Context, id string, nodes []string) error {
	_ = a.warnings.follow(ctx) // it asks again
	for _, node := range nodes {
		if event, found := a.warnings.refusalOf(pullJobName(id, node)); found {
			return cause.New(cause.PodRefused, "%s", text.Line(event.Message, 500))
		}
	}
	return nil
}

func pullJobName(id, node string) string { return id + "-" + text.Hash(node)[:10] }

func (a *Attempt) pullID(pull plan.Pull) string {
	return NamePrefix(a.Run.UID) + "pull-" + text.Hash(a.digest(), pull.Image, pull.Checks[0])[:10]
}

// pullJob goes where the attempt's own pods may go. It runs nothing of the image, and suits a restricted namespace.
// A Job for several nodes would not do: a pod that has ended frees its node for another of them.
func (a *Attempt) pullJob(pull plan.Pull, node string) *batchv1.Job {
	var nodes []string
	if node != "" {
		nodes = []string{node}
	}
	own, step := &a.Step.Workload, &plan.Step{Summary: plan.Summary{Scope: plan.ScopeOnce}, Clock: a.Step.Clock}
	step.Workload = plan.Workload{
		ImagePullSecrets: pull.Secrets, ServiceAccountName: pull.Account,
		Tolerations: own.Tolerations, PriorityClassName: own.PriorityClassName, RuntimeClassName: own.RuntimeClassName, Resources: own.Resources,
	}
	g := &gang{Attempt: &Attempt{Step: step, Agent: a.Agent, IncludeCordoned: a.IncludeCordoned, bounds: a.bounds}, nodes: nodes}
	spec := g.podSpec()
	a.steer(&spec, nodes)
	spec.AutomountServiceAccountToken = new(false)
	spec.Tolerations = plan.LeavingDeadNodes(deadNode, spec.Tolerations)
	fetch := spec.InitContainers[0].DeepCopy()
	fetch.Name, fetch.Image, fetch.ImagePullPolicy = Container, pull.Image, corev1.PullIfNotPresent
	fetch.Command, fetch.WorkingDir = []string{agent.Binary, "--version"}, path.Dir(agent.Binary)
	fetch.SecurityContext.RunAsUser = new(cmp.Or(a.Agent.User, plan.DefaultUser))
	// CUDA images ask NVIDIA's runtime for every GPU.
	fetch.Env = []corev1.EnvVar{{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"}}
	spec.Containers = []corev1.Container{*fetch}
	g.fit(&spec)

	id := a.pullID(pull)
	marks := labels.Set{plan.LabelRecipe: a.Run.Recipe, plan.LabelRun: a.Run.Name, plan.LabelRunUID: a.Run.UID, LabelPull: id}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: pullJobName(id, node), Labels: labels.Merge(a.Agent.Labels, marks), OwnerReferences: a.Owners},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(a.Step.Clock.Deadline())), TTLSecondsAfterFinished: new(int32(keepFinished)),
			Template: corev1.PodTemplateSpec{ObjectMeta: a.Agent.PodMetadata(marks, nil), Spec: spec},
		},
	}
}

// RemovePull removes what Pull has made.
func (a *Attempt) RemovePull(ctx context.Context, pull plan.Pull) error {
	return RemovePulls(ctx, a.Cluster, LabelPull+"="+a.pullID(pull))
}

// RemovePulls forces no pod out. The kubelet does not break off a pull, and keeps the pod until it is done, which is how StopPulls knows.
func RemovePulls(ctx context.Context, cluster *kube.Cluster, selector string) error {
	jobs, options, found := cluster.BatchV1().Jobs(cluster.Namespace), metav1.ListOptions{LabelSelector: selector + "," + LabelPull}, false
	err := kube.Each(ctx, options, 50, jobs.List, func(job *batchv1.Job) error {
		found = true
		return kube.Delete(ctx, func(ctx context.Context) error {
			return jobs.Delete(ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		})
	})
	if err == nil && found {
		err = kube.Do(ctx, func(ctx context.Context) error {
			return cluster.CoreV1().Pods(cluster.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, options)
		})
	}
	if err != nil {
		return fmt.Errorf("removing the pods that pull images: %w", err)
	}
	return nil
}

// StopPulls deletes the unfinished pulls of any run on some nodes, whose Leases the caller holds. It returns the nodes that still have one,
// and those of them on which one has lasted longer than hangsAfter.
func StopPulls(ctx context.Context, cluster *kube.Cluster, nodes sets.Set[string], hangsAfter time.Duration) (busy, hung sets.Set[string], err error) {
	pods, busy, hung := cluster.CoreV1().Pods(cluster.Namespace), sets.New[string](), sets.New[string]()
	return busy, hung, kube.Each(ctx, metav1.ListOptions{LabelSelector: LabelPull}, 100, pods.List, func(pod *corev1.Pod) error {
		if state := stateOf(pod); !nodes.Has(state.node) || state.started || state.ended {
			return nil
		}
		if time.Since(pod.CreationTimestamp.Time) > hangsAfter {
			hung.Insert(pod.Spec.NodeName)
		}
		if busy.Insert(pod.Spec.NodeName); pod.DeletionTimestamp != nil {
			return nil
		}
		return kube.Delete(ctx, func(ctx context.Context) error { return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}) })
	})
}

// FreeToPull waits for the attempt's pods to start on so many nodes, and returns those on which a pull can no longer hold them up:
// a kubelet pulls one image at a time. It does not wait long for the last of them.
func (a *Attempt) FreeToPull(ctx context.Context, wanted int) []string {
	clock := a.Step.Clock
	onlyRound := clock.Repeat == 1 && clock.Duration == 0 && !clock.Isolate
	var first time.Time
	for kube.Pause(ctx, glance) {
		started, free := sets.New[string](), sets.New[string]()
		for _, pod := range a.pods.all() {
			if !pod.started {
				continue
			}
			if started.Insert(pod.node); !pod.pullsAlways || onlyRound {
				free.Insert(pod.node)
			}
			first = cmp.Or(first, time.Now())
		}
		if len(started) >= wanted || (len(started) > 0 && time.Since(first) >= waitCheck) {
			return sets.List(free)
		}
	}
	return nil
}
