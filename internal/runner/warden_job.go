package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

const (
	// labelWarden has the run's UID for its value.
	labelWarden = "seatrial.dev/warden"
	// wardenMoves is how many seconds the warden stays on a node that is not Ready. Moving it costs nothing.
	wardenMoves = 10
	// wardenCalls is how long a step tries to start or remove it.
	wardenCalls = 15 * time.Second
)

func (r *runner) wardenName() string { return workload.NamePrefix(r.run.UID) + string(plan.RoleWarden) }

// withWarden keeps a warden from the first step to the last. Any step starts one, since Retry skips those that passed.
// A step goes on without it.
func (r *runner) withWarden(ctx context.Context, role plan.Role, step func(context.Context) ending) ending {
	briefly := func(ctx context.Context, change func(context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, wardenCalls)
		defer cancel()
		r.warn(change(ctx))
	}
	if role == plan.RoleVerdict {
		defer briefly(r.finishing, r.removeWarden)
	} else {
		briefly(ctx, r.startWarden)
	}
	return step(ctx)
}

func (r *runner) startWarden(ctx context.Context) error {
	jobs := r.home.BatchV1().Jobs(r.home.Namespace)
	created := false
	job, err := kube.Call(ctx, func(ctx context.Context) (*batchv1.Job, error) {
		if job, err := jobs.Get(ctx, r.wardenName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return job, err
		}
		own, err := r.ownPod(ctx)
		if err != nil {
			return nil, err
		}
		created = true
		return jobs.Create(ctx, r.wardenJob(own), metav1.CreateOptions{})
	})
	if created {
		r.warn(r.describe(ctx, plan.NoVerdictYet)) // Retry keeps the outcome of the last try
	}
	if err == nil && ptr.Deref(job.Spec.Suspend, false) && job.Labels[kueue.LabelQueue] == "" {
		err = errors.New("its Job names no queue, and Kueue holds those; set the label " + kueue.LabelQueue + " in runner.labels")
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("the run has no warden, so a runner that is stuck would hold it until its deadline: %w", err)
	}
	return nil
}

// removeWarden forces its pods out, since one may have been left on a dead node.
func (r *runner) removeWarden(ctx context.Context) error {
	err := kube.Delete(ctx, func(ctx context.Context) error {
		return r.home.BatchV1().Jobs(r.home.Namespace).Delete(ctx, r.wardenName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	})
	err = errors.Join(err, kube.Do(ctx, func(ctx context.Context) error {
		return r.home.CoreV1().Pods(r.home.Namespace).DeleteCollection(ctx,
			metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{LabelSelector: labelWarden + "=" + r.run.UID})
	}))
	if err != nil {
		return fmt.Errorf("removing the run's warden: %w", err)
	}
	return nil
}

// wardenJob is modelled on a runner's pod, so that the cluster admits it too. The Job controller, unlike Argo,
// replaces a pod as soon as it is evicted, without waiting for a dead node to confirm.
func (r *runner) wardenJob(runner *corev1.Pod) *batchv1.Job {
	model := &runner.Spec
	main := model.Containers[slices.IndexFunc(model.Containers, func(c corev1.Container) bool { return c.Name == mainContainer })]
	task, _ := plan.Literal(plan.Task{Version: plan.Version, Margin: r.task.Margin}) // plain data always encodes
	own := labels.Set{labelWarden: r.run.UID}
	run := labels.Set{plan.LabelRecipe: runner.Labels[plan.LabelRecipe], plan.LabelRun: r.run.Name, plan.LabelRunUID: r.run.UID}
	metadata := cmp.Or(r.task.Agent, &plan.AgentImage{}).PodMetadata(labels.Merge(own, run), nil)

	affinity := plan.Preferring(model.Affinity, model.NodeSelector)
	// A pod that tolerates every taint could be put back on the dead node, where its predecessor still is.
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{LabelSelector: &metav1.LabelSelector{MatchLabels: own}, TopologyKey: corev1.LabelHostname},
	}}

	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Labels: metadata.Labels}, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(math.MaxInt32)),
		Template: corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyOnFailure,
			ServiceAccountName:           model.ServiceAccountName,
			AutomountServiceAccountToken: model.AutomountServiceAccountToken,
			ImagePullSecrets:             model.ImagePullSecrets,
			PriorityClassName:            model.PriorityClassName,
			SecurityContext:              model.SecurityContext,
			Affinity:                     affinity,
			Tolerations:                  plan.LeavingDeadNodes(wardenMoves, model.Tolerations),
			Containers: []corev1.Container{{
				Name: mainContainer, Image: main.Image, ImagePullPolicy: main.ImagePullPolicy,
				Command:   []string{plan.RunnerBinary, string(plan.RoleWarden)},
				Resources: main.Resources, SecurityContext: main.SecurityContext,
				Env: []corev1.EnvVar{
					{Name: plan.EnvTask, Value: task},
					{Name: plan.EnvNamespace, Value: r.home.Namespace},
					{Name: plan.EnvWorkflow, Value: r.run.Name},
					{Name: plan.EnvWorkflowUID, Value: r.run.UID},
					{Name: plan.EnvNode, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
				},
			}},
		}},
	}}
	job.Name, job.OwnerReferences = r.wardenName(), r.owners(r.home)
	return job
}
