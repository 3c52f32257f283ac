package kueue

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/kube"
)

// Two of the reasons for an eviction.
const (
	Preempted        = "Preempted"
	PodsReadyTimeout = "PodsReadyTimeout"
)

// Workload is Kueue's record of a Job.
type Workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		QueueName string `json:"queueName"`
	} `json:"spec"`
	Status struct {
		Conditions      []metav1.Condition `json:"conditions"`
		SchedulingStats struct {
			Evictions []struct {
				Reason string `json:"reason"`
			} `json:"evictions"`
		} `json:"schedulingStats"`
	} `json:"status"`
}

// WorkloadOf is nil if Kueue has made none for the Job.
func WorkloadOf(ctx context.Context, cluster *kube.Cluster, job types.UID) (*Workload, error) {
	found, err := list[Workload](ctx, cluster, Workloads, cluster.Namespace, LabelJob+"="+string(job))
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Admitted also says how long that took.
func (w *Workload) Admitted() (after time.Duration, admitted bool) {
	condition := meta.FindStatusCondition(w.Status.Conditions, "Admitted")
	if condition == nil || condition.Status != metav1.ConditionTrue {
		return 0, false
	}
	return condition.LastTransitionTime.Sub(w.Metadata.CreationTimestamp.Time), true
}

// Obstacle is why a Workload has not been admitted. It is lasting if no other work's end can cure it, as when the queue does not exist.
func (w *Workload) Obstacle() (words string, lasting bool) {
	switch quota := meta.FindStatusCondition(w.Status.Conditions, "QuotaReserved"); {
	case quota == nil:
		return "its turn has not come", false
	case quota.Status == metav1.ConditionTrue:
		return "it has its quota, and waits for the queue's admission checks", false
	default:
		return quota.Message, quota.Reason == "Inadmissible" || quota.Reason == "Misconfigured"
	}
}

// Refused reports whether Kueue has looked at the Workload, and has no quota for it.
func (w *Workload) Refused() bool {
	return meta.IsStatusConditionFalse(w.Status.Conditions, "QuotaReserved")
}

// Eviction says why Kueue took the Workload back, even if it has admitted it again since. The reason is empty if it never did.
func (w *Workload) Eviction() (reason, words string) {
	evicted, counted := meta.FindStatusCondition(w.Status.Conditions, "Evicted"), w.Status.SchedulingStats.Evictions
	switch {
	case evicted != nil && evicted.Status == metav1.ConditionTrue:
		return evicted.Reason, evicted.Message
	case evicted != nil && len(counted) > 0:
		return counted[len(counted)-1].Reason, strings.TrimPrefix(evicted.Message, "Previously: ")
	}
	return "", ""
}

// Shelved reports whether Kueue has set the Workload aside for its device claims, as it does if their template is not there yet.
// Kueue 0.17 then admits it only if it has quota on the first try.
func (w *Workload) Shelved() bool {
	requeued := meta.FindStatusCondition(w.Status.Conditions, "Requeued")
	return w.Refused() && requeued != nil && requeued.Status == metav1.ConditionFalse && requeued.Reason == "Inadmissible"
}

// Renew deletes the Workload, unless it has changed since it was read. Kueue then makes another.
func (w *Workload) Renew(ctx context.Context, cluster *kube.Cluster) error {
	unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &w.Metadata.ResourceVersion}}
	return kube.Delete(ctx, func(ctx context.Context) error {
		return cluster.Dynamic.Resource(Workloads).Namespace(cluster.Namespace).Delete(ctx, w.Metadata.Name, unchanged)
	})
}
