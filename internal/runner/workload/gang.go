// Package workload creates the pods of one attempt, follows them to a verdict and removes them.
package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/kube/kueue"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/text"
)

// Labels on a workload's objects, beside those of its run.
const (
	LabelCheck   = "seatrial.dev/check"
	LabelScope   = "seatrial.dev/scope"
	LabelLane    = "seatrial.dev/lane"
	labelAttempt = "seatrial.dev/attempt"
	labelGang    = "seatrial.dev/gang"

	annotationAttempt = "seatrial.dev/attempt"
)

// MaxGang bounds a gang, each of whose pods lists all its nodes.
const MaxGang = 1152

// Attempt is what the gangs of one attempt share.
type Attempt struct {
	Cluster *kube.Cluster
	Run     results.ID
	// StandsIn names the earlier run for which a teardown-only run works.
	StandsIn string
	ID       results.AttemptID
	Step     *plan.Step
	Agent    plan.AgentImage
	// RackOf names the rack of each node.
	RackOf map[string]string
	// Nodes holds the nodes as they were when the attempt began.
	Nodes map[string]*fleet.Node
	// NIC is what discovery chose, if the plan left that open.
	NIC fleet.NIC
	// Owners lets deleting the Workflow free the GPUs. It is empty in another cluster.
	Owners          []metav1.OwnerReference
	IncludeCordoned bool
	// IdleOnly says that the run gives way to other work, and may list its pods.
	IdleOnly bool
	// OutwaitsRefusal is for teardown, which holds no rack, and must not give up on a policy that refuses for a while, or on any other obstacle.
	OutwaitsRefusal bool
	Logs            *logs.Collector
	// Say writes a line to the runner's log.
	Say func(format string, args ...any)

	pods     *podWatch
	waits    *waits
	warnings *warnings
	bounds   bounds
	// readerRefused says that the cluster's policy admits no container that can read the kernel log.
	readerRefused atomic.Bool
	flavors       []kueue.Flavor
}

func (a *Attempt) digest() string {
	return text.Hash(a.Run.UID, a.ID.Step, a.ID.Lane, strconv.Itoa(a.ID.Number))
}

// NamePrefix begins the name of every workload object of a run.
func NamePrefix(runUID string) string { return "st-" + text.Hash(runUID)[:6] + "-" }

// Round is one run of the step on some nodes.
type Round struct {
	Nodes []string
	// Hostnames holds the label kubernetes.io/hostname of the nodes that share theirs with no other.
	Hostnames map[string]string
	// Number tells apart the rounds of an attempt on the same nodes.
	Number int
	// StartBy is when the pods must have started.
	StartBy time.Time
	Expect  []string
	// Want is what the parser must find.
	Want evidence.Want
	// LastTry says that an error will not be retried.
	LastTry bool
}

// gang is one Indexed Job with a pod on each of its nodes, or one pod anywhere if it has no nodes.
type gang struct {
	*Attempt
	name    string
	nodes   []string
	want    evidence.Want
	expect  []string
	witness *plan.Witness
	// hostnames is Round.Hostnames.
	hostnames map[string]string
	// jobUID is set once the Job exists, and queued if it was then suspended.
	jobUID types.UID
	queued bool
}

func (a *Attempt) newGang(round Round) *gang {
	// With a pod's index added, the name must still be a DNS label.
	step := strings.TrimRight(a.ID.Step[:min(len(a.ID.Step), 32)], "-")
	unique := text.Hash(append([]string{a.digest(), strconv.Itoa(round.Number)}, round.Nodes...)...)[:10]
	g := &gang{Attempt: a, name: NamePrefix(a.Run.UID) + step + "-" + unique, nodes: round.Nodes, want: round.Want, expect: round.Expect, witness: a.Step.Witness}
	g.hostnames = round.Hostnames
	if a.readerRefused.Load() {
		g.witness = &plan.Witness{}
	}
	return g
}

func (g *gang) size() int { return max(1, len(g.nodes)) }

func (g *gang) labels() labels.Set {
	scope := g.Step.Scope
	if g.Step.Exclusive {
		scope = plan.ScopeFleet // whichever holds the fleet's mutex next must sweep it up
	}
	return labels.Set{
		plan.LabelRecipe: g.Run.Recipe, plan.LabelRun: g.Run.Name, plan.LabelRunUID: g.Run.UID,
		LabelCheck: g.ID.Step, LabelScope: string(scope), LabelLane: text.Hash(g.ID.Lane),
		labelAttempt: g.digest(), labelGang: g.name,
	}
}

// keepFinished is how long a Job that nobody removed keeps its logs. Its pods hold no GPUs by then.
const keepFinished = 24 * 60 * 60

func (g *gang) job() (*batchv1.Job, error) {
	pod, err := g.podTemplate()
	if err != nil {
		return nil, err
	}
	g.steer(&pod.Spec, g.nodes)
	attempt, _ := json.Marshal(g.ID) // plain data
	size := int32(g.size())
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: g.name, Labels: pod.Labels, OwnerReferences: g.Owners,
			Annotations: map[string]string{annotationAttempt: string(attempt), annotationTerms: g.terms()},
		},
		Spec: batchv1.JobSpec{
			Completions: &size, Parallelism: &size, CompletionMode: ptr.To(batchv1.IndexedCompletion),
			// A limit for the whole Job would have Kubernetes delete the other pods, logs and all.
			BackoffLimitPerIndex: ptr.To[int32](0),
			// This deadline deletes pods too, so it comes after the runner's own, and matters only if the runner is dead.
			ActiveDeadlineSeconds:   ptr.To(int64(g.Step.Clock.JobDeadline())),
			TTLSecondsAfterFinished: ptr.To[int32](keepFinished),
			Template:                pod,
		},
	}, nil
}

// create makes the Job first, so that it can own the rest and nothing outlives it.
func (g *gang) create(ctx context.Context) error {
	job, err := g.job()
	if err != nil {
		return err
	}
	cluster, options := g.Cluster, metav1.CreateOptions{}
	created, err := kube.Call(ctx, func(ctx context.Context) (*batchv1.Job, error) {
		created, err := cluster.BatchV1().Jobs(cluster.Namespace).Create(ctx, job, options)
		if apierrors.IsAlreadyExists(err) {
			return cluster.BatchV1().Jobs(cluster.Namespace).Get(ctx, g.name, metav1.GetOptions{})
		}
		return created, err
	})
	if err != nil {
		return fmt.Errorf("creating the Job: %w", err)
	}
	g.jobUID, g.queued = created.UID, isQueued(created)
	meta := metav1.ObjectMeta{Name: g.name, Labels: labels.Merge(g.Agent.Labels, g.labels()), OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "batch/v1", Kind: "Job", Name: g.name, UID: created.UID},
	}}
	if g.size() > 1 {
		if err := g.createRendezvous(ctx, meta); err != nil {
			return err
		}
	}
	if err := g.createClaimTemplates(ctx, meta); err != nil {
		return err
	}
	if g.Step.Workload.ComputeDomain != nil {
		return g.createComputeDomain(ctx, meta)
	}
	return nil
}

// createRendezvous gives the pods a name for their leader and a key to know each other by.
func (g *gang) createRendezvous(ctx context.Context, meta metav1.ObjectMeta) error {
	key, err := agent.NewKey()
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: meta, Data: key, Immutable: ptr.To(true)}
	if err := kube.Create(ctx, func(ctx context.Context) (*corev1.Secret, error) {
		return g.Cluster.CoreV1().Secrets(g.Cluster.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	}); err != nil {
		return fmt.Errorf("creating the gang's Secret: %w", err)
	}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: labels.Set{labelGang: g.name},
	}}
	if err := kube.Create(ctx, func(ctx context.Context) (*corev1.Service, error) {
		return g.Cluster.CoreV1().Services(g.Cluster.Namespace).Create(ctx, service, metav1.CreateOptions{})
	}); err != nil {
		return fmt.Errorf("creating the gang's Service: %w", err)
	}
	return nil
}

// createUntyped creates an object of a resource for which there is no typed client.
func (g *gang) createUntyped(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	return kube.Create(ctx, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return g.Cluster.Dynamic.Resource(resource).Namespace(g.Cluster.Namespace).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	})
}
