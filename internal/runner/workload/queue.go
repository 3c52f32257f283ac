package workload

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// queueing is what Kueue says of a Job. It is zero for one that no queue manages.
type queueing struct {
	// waiting is zero once the Job is admitted, and waited is how long that took.
	waiting obstacle
	waited  plan.Seconds
	// refused says that Kueue has looked at the Job, and has no quota for it.
	refused bool
	// evictedFor is Kueue's reason for having taken the Job back, and eviction its words.
	evictedFor, eviction string
}

// isQueued reads a Job that has just been created. Kueue's webhook suspends those that it manages, whether or not they name a queue.
func isQueued(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }

// askQueue never takes a Job of which Kueue says nothing for one that waits its turn.
func askQueue(ctx context.Context, cluster *kube.Cluster, job types.UID) queueing {
	workload, err := kueue.WorkloadOf(ctx, cluster, job)
	if err != nil {
		return queueing{waiting: obstacle{words: "the Job was suspended, and its queue cannot be asked why: " + err.Error()}}
	} else if workload == nil {
		return queueing{waiting: obstacle{words: "the Job is suspended, and Kueue has made no Workload for it; see that Kueue runs, and manages this namespace"}}
	}
	found := queueing{refused: workload.Refused()}
	found.evictedFor, found.eviction = workload.Eviction()
	if after, admitted := workload.Admitted(); admitted {
		found.waited = plan.SecondsOf(after)
		return found
	}
	why, lasting := workload.Obstacle()
	if trouble := troubleOf(ctx, cluster, workload.Spec.QueueName); trouble != "" {
		why, lasting = trouble, true
	}
	switch queue := workload.Spec.QueueName; {
	case queue == "":
		found.waiting = obstacle{words: "Kueue holds Jobs that name no queue; set the label " + kueue.LabelQueue, code: cause.QueueUnusable, lasting: true}
	case lasting:
		found.waiting = obstacle{words: "Kueue cannot admit it to " + queue + ": " + why, code: cause.QueueUnusable, lasting: true}
	default:
		found.waiting = obstacle{words: "queued in " + queue + ": " + text.Line(why, 1000), code: cause.NotAdmitted}
	}
	return found
}

// troubleOf is what a Workload with device claims does not say of its queue. It is empty if the queue cannot be read.
func troubleOf(ctx context.Context, cluster *kube.Cluster, name string) string {
	if name == "" {
		return ""
	}
	queue, err := kueue.GetLocalQueue(ctx, cluster, name)
	if apierrors.IsNotFound(err) {
		return "that LocalQueue does not exist"
	}
	why, _ := queue.Inactive()
	return why
}

// firstRenewal gives the DRA driver time to make a ComputeDomain's claim template.
const firstRenewal = 3 * time.Second

// renewShelved has Kueue start again on a Job that it met before the Job's claim templates, which the Job must precede to own them.
// It asks less and less often, until the Job has pods.
func (g *gang) renewShelved(ctx context.Context) {
	for pause := firstRenewal; kube.Pause(ctx, pause) && len(g.pods.of(g.name)) == 0; pause *= 2 {
		if workload, _ := kueue.WorkloadOf(ctx, g.Cluster, g.jobUID); workload != nil && workload.Shelved() {
			_ = workload.Renew(ctx, g.Cluster) // it tries again, and startupTimeout ends the wait
		}
	}
}

// readQueue adds Kueue's account to what was seen of a gang that did not pass.
func (s *watchedGang) readQueue(ctx context.Context) {
	if s.queued {
		s.seen.queue = askQueue(ctx, s.Cluster, s.jobUID)
		s.seen.lateStart = s.seen.lateStart || s.seen.outwaitedByQueue()
	}
}

// outwaitedByQueue holds if Kueue gave up on the pods' start before the runner did. What held them up then still counts.
func (s *observation) outwaitedByQueue() bool {
	return s.queue.evictedFor == kueue.PodsReadyTimeout && s.interruption == nil && !s.allStarted()
}

// heldByQueue explains a gang that its queue took back, or kept from starting. That points at no node.
func (s *observation) heldByQueue() *ruling {
	q, startup := s.queue, s.step.Clock.Startup
	disrupted := slices.ContainsFunc(s.pods, func(p podState) bool { return p.disruption != "" })
	nodeDown := slices.ContainsFunc(s.pods, func(p podState) bool { return s.down[p.node] })
	switch {
	case nodeDown || s.outwaitedByQueue():
	case disrupted && q.evictedFor == kueue.Preempted:
		return ruled(cause.New(cause.NodeBusy, "Kueue preempted it: %s", q.eviction))
	case disrupted && q.evictedFor != "":
		return ruled(cause.New(cause.PodLost, "Kueue evicted it: %s", because(q.evictedFor, q.eviction)))
	case len(s.pods) == 0 && s.blocked.code == cause.QueueUnusable:
		return ruled(cause.New(cause.QueueUnusable, "cannot start: %s", s.blocked.words))
	case !s.lateStart:
	case len(s.pods) == 0 && q.waiting.code != "":
		return ruled(cause.New(q.waiting.code, "not admitted within its startupTimeout of %s: %s", startup, q.waiting.words))
	case 2*q.waited > startup && !slices.ContainsFunc(s.pods, func(p podState) bool { return p.waiting.code != "" }):
		return ruled(cause.New(cause.NotAdmitted, "admitted too late to start: it was queued for %s of its startupTimeout of %s", q.waited, startup))
	}
	return nil
}

var noPodsYet = obstacle{words: "the Job has no pods yet"}

// explainQueued asks Kueue about one of the Jobs that have no pods, and no event to say why.
func (w *waits) explainQueued(ctx context.Context, waiters []*waiter) {
	queued := those(waiters, func(each *waiter) bool { return each.of.queued && each.waiting == noPodsYet })
	if len(queued) == 0 {
		return
	}
	if found := askQueue(ctx, w.Cluster, queued[w.turn%len(queued)].of.jobUID).waiting; found.words != "" {
		for _, each := range queued {
			each.waiting = found
		}
	}
}

// heldInQueue spares a pull the wait for quota. The Job is nil if no queue manages it.
func (a *Attempt) heldInQueue(ctx context.Context, job *batchv1.Job) error {
	if job == nil {
		return nil
	}
	if found := askQueue(ctx, a.Cluster, job.UID); found.refused {
		return cause.New(found.waiting.code, "%s", found.waiting.words)
	}
	return nil
}

// readFlavors does without them if there is no Kueue, or no right to look.
func (a *Attempt) readFlavors(ctx context.Context) (err error) {
	if len(a.Nodes) > 0 {
		a.flavors, err = kueue.Flavors(ctx, a.Cluster)
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// steer keeps Kueue from giving pinned pods the node selector of a flavor that their nodes lack.
func (a *Attempt) steer(pod *corev1.PodSpec, nodes []string) {
	var labelled []labels.Set
	for _, name := range nodes {
		if node := a.Nodes[name]; node != nil {
			labelled = append(labelled, node.Labels)
		}
	}
	if len(nodes) == 0 || len(labelled) < len(nodes) {
		return
	}
	steering, terms := kueue.Steering(a.flavors, labelled), pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, steering...)
	}
}

// RehearseQueue asks in a dry run whether Kueue would manage a Job of the step, and in which queue.
func RehearseQueue(ctx context.Context, cluster *kube.Cluster, step *plan.Step, agent plan.AgentImage) (queue string, managed bool, err error) {
	attempt := &Attempt{Step: step, Agent: agent}
	attempt.ID.Step = step.Name
	job, err := attempt.newGang(Round{}).job()
	if err != nil {
		return "", false, err
	}
	created, err := kube.Call(ctx, func(ctx context.Context) (*batchv1.Job, error) {
		return cluster.BatchV1().Jobs(cluster.Namespace).Create(ctx, job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
	if err != nil {
		return "", false, err
	}
	return created.Labels[kueue.LabelQueue], isQueued(created), nil
}
