package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

var errForbidden = apierrors.NewForbidden(coordinationv1.Resource("leases"), "", errors.New("no role"))

// contest is a fake cluster on a clock of its own.
type contest struct {
	*fakeapi.Server
	t *testing.T
}

func inContest(t *testing.T, test func(*testing.T, contest)) {
	synctest.Test(t, func(t *testing.T) { test(t, contest{fakeapi.New(), t}) })
}

// claim is what came of one runner's Acquire.
type claim struct {
	*Hold
	err       error
	took      time.Duration
	waitedFor []string
	lost      atomic.Pointer[error]
}

// acquire waits for at most an hour.
func (c contest) acquire(run, pod string, subjects ...string) *claim {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Hour)
	defer cancel()
	got, began := &claim{}, time.Now()
	got.Hold, got.err = Holder{
		Cluster: c.Cluster, Identity: run + "/" + pod, Labels: labels.Set{plan.LabelRun: run, plan.LabelRunUID: run},
		Waiting: func(subject, run string) { got.waitedFor = append(got.waitedFor, subject+" of "+run) },
	}.Acquire(ctx, subjects, func(err error) { got.lost.Store(&err) })
	got.took = time.Since(began)
	if got.Hold != nil {
		c.t.Cleanup(got.stop)
	}
	return got
}

func (c contest) holders() []string {
	list, err := c.Leases().List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	var holders []string
	for _, lease := range list.Items {
		holders = append(holders, lease.Annotations[annotationSubject]+" "+*lease.Spec.HolderIdentity)
	}
	return slices.Sorted(slices.Values(holders))
}

func TestFreeSubjectsAreTakenAtOnceAndReleased(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		first, second := c.acquire("first", "p", "a", "b"), c.acquire("second", "p", "c")
		require.NoError(t, errors.Join(first.err, second.err))
		assert.Zero(t, first.took+second.took)
		assert.Equal(t, []string{"a first/p", "b first/p", "c second/p"}, c.holders())

		require.NoError(t, first.Release(t.Context()))
		time.Sleep(shortestTerm) // no renewal brings them back
		assert.Equal(t, []string{"c second/p"}, c.holders())
	})
}

func TestALivingHolderKeepsItsLease(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		first, second := c.acquire("first", "p", "b"), c.acquire("second", "p", "c", "b", "a")
		require.EqualError(t, second.err, "b is held by run first")
		assert.Equal(t, []string{"b of first"}, second.waitedFor)
		assert.Equal(t, []string{"a second/p", "b first/p"}, c.holders(), "everyone takes them in one order")
		assert.Nil(t, first.lost.Load())

		require.NoError(t, second.Release(t.Context()))
		assert.Equal(t, []string{"b first/p"}, c.holders())
	})
}

func TestAReleasedLeaseIsTaken(t *testing.T) {
	const held = 10*time.Minute + 100*time.Millisecond
	for name, watches := range map[string]bool{"at once by watching": true, "soon without the right to watch": false} {
		t.Run(name, func(t *testing.T) {
			inContest(t, func(t *testing.T, c contest) {
				late := time.Duration(0)
				if !watches {
					c.Typed.PrependWatchReactor("leases", clienttesting.DefaultWatchReactor(nil, errForbidden))
					late = recheck
				}
				first := c.acquire("first", "p", "a")
				time.AfterFunc(held, func() { assert.NoError(t, first.Release(t.Context())) })
				second := c.acquire("second", "p", "a")
				require.NoError(t, second.err)
				assert.GreaterOrEqual(t, second.took, held)
				assert.LessOrEqual(t, second.took, held+late)
				assert.Equal(t, []string{"a second/p"}, c.holders())
			})
		})
	}
}

func TestADeadHoldersLeaseExpiresByTheWaitersOwnClock(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.acquire("dead", "p", "a").stop()
		time.Sleep(time.Hour) // to the waiter, the same as a holder whose clock is behind
		second := c.acquire("second", "p", "a")
		require.NoError(t, second.err)
		assert.GreaterOrEqual(t, second.took, shortestTerm)
		assert.LessOrEqual(t, second.took, shortestTerm+recheck)
		assert.Equal(t, []string{"a second/p"}, c.holders())
	})
}

func TestALeaseRenewedAtTheLastMomentIsNotTakenOver(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.acquire("slow", "p", "a").stop()
		// The renewal comes between the waiter's look at the expired Lease and its update.
		var renewal sync.Once
		c.Typed.PrependReactor("update", "leases", func(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
			renewal.Do(func() {
				renewed := action.(clienttesting.UpdateAction).GetObject().(*coordinationv1.Lease).DeepCopy()
				renewed.ResourceVersion, renewed.Labels = "renewed", labels.Set{plan.LabelRun: "slow", plan.LabelRunUID: "slow"}
				err = c.Typed.Tracker().Update(action.GetResource(), renewed, fakeapi.Namespace)
			})
			return err != nil, nil, err
		})
		second := c.acquire("second", "p", "a")
		require.NoError(t, second.err)
		assert.GreaterOrEqual(t, second.took, 2*shortestTerm)
	})
}

func TestARunDoesNotWaitForItself(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		earlier, later := c.acquire("run", "earlier", "a"), c.acquire("run", "later", "a")
		require.NoError(t, later.err)
		assert.Zero(t, later.took)
		require.NoError(t, earlier.Release(t.Context()))
		assert.Equal(t, []string{"a run/later"}, c.holders())
	})
}

func TestOnlyAnotherRunsHoldIsALoss(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		var cutOff atomic.Bool
		c.Typed.PrependReactor("*", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
			write, writes := action.(clienttesting.CreateAction) // an update is one too
			return cutOff.Load() && writes && write.GetObject().(*coordinationv1.Lease).Labels[plan.LabelRun] == "first", nil, syscall.ECONNREFUSED
		})
		first := c.acquire("first", "p", "a")
		cutOff.Store(true)
		time.Sleep(10 * time.Minute)
		require.NoError(t, c.acquire("second", "p", "a").err)
		assert.Nil(t, first.lost.Load())

		cutOff.Store(false)
		time.Sleep(shortestTerm / 2)
		require.NotNil(t, first.lost.Load())
		require.EqualError(t, *first.lost.Load(), "run second took over the Lease on a")
		require.NoError(t, first.Release(t.Context()))
		assert.Equal(t, []string{"a second/p"}, c.holders())
	})
}

func TestARefusalIsNotWaitedOut(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.Typed.PrependReactor("create", "leases", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errForbidden })
		refused := c.acquire("first", "p", "a")
		require.ErrorIs(t, refused.err, errForbidden)
		assert.Zero(t, refused.took)
	})
}

func TestARunReleasesOnlyWhatIsStillItsOwn(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.acquire("dead", "p", "a", "b").stop()
		stale, err := c.Leases().List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.NoError(t, c.acquire("second", "p", "b", "c").err)
		// As if b changed hands between the list and the deletion.
		listed := false
		c.Typed.PrependReactor("list", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
			defer func() { listed = true }()
			return !listed, stale, nil
		})

		require.NoError(t, ReleaseRun(t.Context(), c.Leases(), "dead"))
		require.NoError(t, ReleaseRun(t.Context(), c.Leases(), "dead"))
		assert.Equal(t, []string{"b second/p", "c second/p"}, c.holders())
	})
}
