package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// Standing is a workload that exists in the cluster.
type Standing struct {
	Attempt results.AttemptID

	cluster            *kube.Cluster
	name               string
	once               bool
	rendezvous, domain bool
	grace              time.Duration
	unmasked           []string
	terms              terms
}

// FindStanding lists the workloads whose Jobs match a label selector.
func FindStanding(ctx context.Context, cluster *kube.Cluster, selector string) ([]Standing, error) {
	var found []Standing
	options := metav1.ListOptions{LabelSelector: selector + "," + labelGang}
	err := kube.Each(ctx, options, 50, cluster.BatchV1().Jobs(cluster.Namespace).List, func(job *batchv1.Job) error {
		pod := &job.Spec.Template.Spec
		standing := Standing{
			cluster: cluster, name: job.Name, once: job.Labels[LabelScope] == string(plan.ScopeOnce), rendezvous: pod.Subdomain != "",
			domain:   slices.ContainsFunc(pod.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == domainClaim }),
			grace:    time.Duration(ptr.Deref(pod.TerminationGracePeriodSeconds, 0)) * time.Second,
			unmasked: unmasked(pod.InitContainers, pod.Volumes),
		}
		// A Job without its terms has no gang that a verdict could count for, and must still be removed.
		_ = json.Unmarshal([]byte(job.Annotations[annotationTerms]), &standing.terms)
		if err := json.Unmarshal([]byte(job.Annotations[annotationAttempt]), &standing.Attempt); err != nil {
			return fmt.Errorf("the annotation of Job %s is damaged: %w", job.Name, err)
		}
		found = append(found, standing)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing Jobs: %w", err)
	}
	return found, nil
}

// Remove removes whatever the attempt has created. Its own watch spares a busy API server another list of pods.
func (a *Attempt) Remove(ctx context.Context) error {
	standing, err := FindStanding(ctx, a.Cluster, labelAttempt+"="+a.digest())
	if !a.pods.follows(standing) {
		return errors.Join(err, RemoveAll(ctx, standing))
	}
	var removals errgroup.Group
	for _, s := range standing {
		removals.Go(func() error { return s.remove(ctx, a.pods) })
	}
	return errors.Join(err, removals.Wait())
}

// RemoveGang removes one round's workload, so that the next can have its GPUs.
func (a *Attempt) RemoveGang(ctx context.Context, round Round) error {
	name := a.newGang(round).name
	a.pods.forget(name)
	standing, err := FindStanding(ctx, a.Cluster, labelGang+"="+name)
	return errors.Join(err, RemoveAll(ctx, standing))
}

// gangsInWatch bounds a label selector.
const gangsInWatch = 100

// RemoveAll removes workloads side by side, and goes on past any that it cannot.
func RemoveAll(ctx context.Context, standing []Standing) error {
	return eachWatched(ctx, standing, -1, func(i int, pods *podWatch) error { return standing[i].remove(ctx, pods) })
}

// eachWatched handles up to limit workloads at once, even if their pods cannot be listed.
// They share a watch, since the server goes through the whole fleet's pods for each.
func eachWatched(ctx context.Context, standing []Standing, limit int, handle func(i int, pods *podWatch) error) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var calls errgroup.Group
	calls.SetLimit(limit)
	for first := 0; first < len(standing); first += gangsInWatch {
		var names []string
		for _, s := range standing[first:min(first+gangsInWatch, len(standing))] {
			names = append(names, s.name)
		}
		pods := newPodWatch(standing[first].cluster, labelGang+" in ("+strings.Join(names, ",")+")")
		start := sync.OnceValue(func() error { return pods.start(watching) })
		for i := range names {
			calls.Go(func() error { return errors.Join(start(), handle(first+i, pods)) })
		}
	}
	return calls.Wait()
}

// remove drains the pods before their ComputeDomain goes, since CUDA fails under a process that loses it.
// The Job goes last: while it stands, whoever comes next can find the rest.
func (s Standing) remove(ctx context.Context, pods *podWatch) error {
	// If time is short, as for a runner that is being killed, the Job's removal must not wait on slow pods.
	patience := s.grace
	if deadline, limited := ctx.Deadline(); limited {
		patience = min(patience, time.Until(deadline)*3/4)
	}
	failures := []error{s.drain(ctx, pods, patience)}
	namespace, options := s.cluster.Namespace, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
	remove := func(call func(context.Context, string, metav1.DeleteOptions) error) {
		failures = append(failures, kube.Delete(ctx, func(ctx context.Context) error { return call(ctx, s.name, options) }))
	}
	if s.domain {
		remove(func(ctx context.Context, name string, options metav1.DeleteOptions) error {
			return s.cluster.Dynamic.Resource(computeDomains).Namespace(namespace).Delete(ctx, name, options)
		})
	}
	if s.rendezvous {
		remove(s.cluster.CoreV1().Services(namespace).Delete)
		remove(s.cluster.CoreV1().Secrets(namespace).Delete)
	}
	remove(s.cluster.BatchV1().Jobs(namespace).Delete)
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("removing workload %s: %w", s.name, err)
	}
	return nil
}

// drain forces out the pods that outlast its patience: a dead node never confirms that they have ended.
func (s Standing) drain(ctx context.Context, pods *podWatch, patience time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	changed := pods.subscribe(s.name)
	if err := s.deletePods(ctx, pods, metav1.DeleteOptions{}); err != nil {
		return err
	}
	running := func(pod podState) bool { return pod.busy || (!pod.ended && pod.node != "") }
	for slices.ContainsFunc(pods.of(s.name), running) {
		select {
		case <-changed:
		case <-waiting.Done():
			return s.deletePods(ctx, pods, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
		}
	}
	return nil
}

// deletePods goes pod by pod. The server deletes a collection in turn, and answers with all of it.
func (s Standing) deletePods(ctx context.Context, pods *podWatch, options metav1.DeleteOptions) error {
	var deletions errgroup.Group
	deletions.SetLimit(parallelReads)
	for _, pod := range pods.of(s.name) {
		if !pod.gone {
			deletions.Go(func() error {
				return kube.Delete(ctx, func(ctx context.Context) error { return pods.client.Delete(ctx, pod.name, options) })
			})
		}
	}
	return deletions.Wait()
}
