// Package quarantine keeps work off faulty nodes, with a taint, a node condition and an Event. Its caller says which those are.
package quarantine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	remedy       = "the chart grants this right only with --set quarantine=true"
	pageSize     = 500
	mostFailures = 10
	releaseTime  = 5 * time.Second
)

// Wish adds to or removes from the holders of a node, which are the UIDs of runs. The node has the taint as long as it has any.
// It returns the faults for which the node should have one. It may be called more than once.
type Wish func(node *fleet.Node, holders sets.Set[string]) cause.List

// Keeper is one runner pod's access to the taints.
type Keeper struct {
	Cluster *kube.Cluster
	// Owner is the namespace of the tray records, and the value of the taints that are this keeper's to lift.
	Owner   string
	Run     results.ID
	Pod     string
	Outline *plan.Outline
}

// change is a node as it was listed, which is not as it is wished.
type change struct {
	node   *corev1.Node
	causes cause.List
}

// Reconcile makes the nodes as they are wished. Unless the recipe asks for quarantine, it adds no taint.
func (k Keeper) Reconcile(ctx context.Context, wish Wish) (done results.Quarantine) {
	if k.Outline.Results.Quarantine {
		// One runner at a time counts and taints, so that many cannot pass the limit together.
		locked, release, err := k.lock(ctx)
		defer release()
		if ctx = locked; err != nil {
			return results.Quarantine{Failures: []string{"no taint was set or lifted: " + err.Error()}}
		}
	}
	var changes []change
	var count census
	err := kube.Each(ctx, metav1.ListOptions{}, pageSize, k.Cluster.CoreV1().Nodes().List, func(node *corev1.Node) error {
		count.add(fleet.NodeOf(node), k.Outline.Target)
		switch m := k.plan(node, wish); {
		case m.changes():
			changes = append(changes, change{node.DeepCopy(), m.causes})
		case m.tainted && m.causes != nil:
			done.Held = append(done.Held, node.Name)
		}
		return nil
	})
	if err != nil {
		return results.Quarantine{Failures: []string{"no taint was set or lifted: listing nodes: " + err.Error()}}
	}
	// Lifts make room, and what room there is goes to proven hardware faults first.
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.rank(), b.rank()) })
	limit := count.limit(k.Outline.Results.QuarantinePercent())
	for _, c := range changes {
		name := c.node.Name
		m, err := k.apply(ctx, c.node, wish, count.tainted < limit)
		if err != nil && len(done.Failures) < mostFailures {
			done.Failures = append(done.Failures, text.Line(err.Error(), 600))
		}
		switch inFleet := count.fleet.Has(name); {
		case m.wasTainted && !m.tainted:
			done.Lifted = append(done.Lifted, name)
			if inFleet {
				count.tainted--
			}
		case m.withheld:
			done.Withheld, done.Limit, done.Fleet = append(done.Withheld, name), limit, len(count.fleet)
		case m.tainted && m.causes != nil:
			done.Held = append(done.Held, name)
			if !m.wasTainted {
				count.tainted++
			}
		}
	}
	slices.Sort(done.Held)
	return done
}

func (c change) rank() int {
	switch {
	case c.causes == nil:
		return 0
	case c.causes.Blames(cause.Hardware):
		return 1
	}
	return 2
}

// Holds reports whether this run already holds a node. It is cheaper than Reconcile, and false if it cannot tell.
func (k Keeper) Holds(ctx context.Context, name string) bool {
	node, err := k.get(ctx, name)
	return err == nil && k.holdersOf(node).Has(k.Run.UID)
}

func (k Keeper) lock(ctx context.Context) (locked context.Context, release func(), err error) {
	locked, lose := context.WithCancelCause(ctx)
	hold, err := lease.Holder{
		Cluster: k.Cluster, Identity: k.Run.UID + "/" + k.Pod, Waiting: func(string, string) {},
		Labels: labels.Set{plan.LabelRecipe: k.Run.Recipe, plan.LabelRun: k.Run.Name, plan.LabelRunUID: k.Run.UID},
	}.Acquire(locked, []string{"quarantine"}, lose)
	return locked, func() {
		lose(nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
		defer cancel()
		_ = hold.Release(ctx) // it expires by itself
	}, err
}

// census counts the fleet that the limit is a share of: the GPU nodes that target.nodeSelector matches, however a run is narrowed.
type census struct {
	fleet             sets.Set[string]
	tainted, gpuNodes int
}

func (c *census) add(node fleet.Node, target plan.Target) {
	matches := func(target plan.Target) bool { return len(fleet.Targeted([]fleet.Node{node}, target)) > 0 }
	inFleet := matches(plan.Target{NodeSelector: target.NodeSelector}) || (len(target.Nodes) > 0 && matches(target))
	if inFleet || matches(plan.Target{}) {
		c.gpuNodes++
	}
	if inFleet {
		if c.fleet == nil {
			c.fleet = sets.New[string]()
		}
		c.fleet.Insert(node.Name)
		if node.Quarantined() {
			c.tainted++
		}
	}
}

// limit rounds up, as a PodDisruptionBudget does, so that a small fleet can lose one node.
// It spares the cluster's last GPU node, where the runner that lifts the taints may have to run.
func (c *census) limit(percent float64) int {
	return max(0, min(int(math.Ceil(percent*float64(len(c.fleet))/100)), c.gpuNodes-1))
}

func explain(what string, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%s: %w; %s", what, err, remedy)
	}
	return fmt.Errorf("%s: %w", what, err)
}
