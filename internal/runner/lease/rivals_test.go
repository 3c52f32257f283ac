package lease

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// in is the same cluster, seen from another namespace.
func (c contest) in(namespace string) contest {
	cluster := *c.Cluster
	cluster.Namespace = namespace
	return contest{&fakeapi.Server{Cluster: &cluster, Typed: c.Typed}, c.t}
}

func TestAnotherNamespaceWaitsAndIsToldWho(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		first := c.in("x").acquire("first", "p", "b")
		assert.Zero(t, c.acquire("beside", "p", "c").took)

		second := c.acquire("second", "p", "a", "b")
		require.EqualError(t, second.err, "b is held by run x/first")
		assert.Equal(t, []string{"b of x/first"}, second.waitedFor)
		assert.Equal(t, []string{"c beside/p"}, c.holders(), "it holds nothing while it waits")
		require.NoError(t, second.Release(t.Context()))
		assert.Nil(t, first.lost.Load())

		time.AfterFunc(10*time.Minute, func() { assert.NoError(t, first.Release(t.Context())) })
		third := c.acquire("third", "p", "a", "b")
		require.NoError(t, third.err)
		assert.InDelta(t, 10*time.Minute+recheck/2, third.took, float64(recheck/2))
		assert.Equal(t, []string{"a third/p", "b third/p", "c beside/p"}, c.holders())
	})
}

func TestNamespacesThatRaceNeverOverlapAndAllGetATurn(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		wishes := [][]string{{"a"}, {"b"}, {"a", "b"}}
		users := map[string]*atomic.Int32{"a": {}, "b": {}}
		var runs sync.WaitGroup
		for i := range 18 {
			runs.Go(func() {
				got := c.in(fmt.Sprint("ns", i/6)).acquire(fmt.Sprint("run", i), "p", wishes[i%3]...)
				if !assert.NoError(t, got.err) {
					return
				}
				for _, subject := range wishes[i%3] {
					assert.EqualValues(t, 1, users[subject].Add(1), subject)
				}
				time.Sleep(time.Minute)
				for _, subject := range wishes[i%3] {
					users[subject].Add(-1)
				}
				assert.Nil(t, got.lost.Load())
				assert.NoError(t, got.Release(t.Context()))
			})
		}
		runs.Wait()
	})
}

func TestADeadRivalCostsOneTermAndInTheEndNothing(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.Typed.PrependReactor("create", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
			serverNow := metav1.NewTime(time.Now().Add(-24 * time.Hour))
			action.(clienttesting.CreateAction).GetObject().(metav1.Object).SetManagedFields([]metav1.ManagedFieldsEntry{{Time: &serverNow}})
			return false, nil, nil
		})
		c.in("x").acquire("dead", "p", "a").stop()
		soon := c.acquire("soon", "p", "a")
		require.NoError(t, errors.Join(soon.err, soon.Release(t.Context())))
		assert.InDelta(t, shortestTerm+recheck, soon.took, float64(recheck))

		time.Sleep(longDead)
		later := c.acquire("later", "p", "a")
		require.NoError(t, later.err)
		assert.Zero(t, later.took)
	})
}

func TestANamespaceWithoutTheRightNeitherWaitsNorHoldsUp(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		refused := false
		c.Typed.PrependReactor("list", "leases", func(clienttesting.Action) (bool, runtime.Object, error) { return refused, nil, errForbidden })
		c.in("x").acquire("minds", "p", "a")
		refused = true
		sharing := c.acquire("shares", "p", "a", "b")
		refused = false
		minding := c.in("y").acquire("minds too", "p", "b")
		require.NoError(t, errors.Join(sharing.err, minding.err))
		assert.Zero(t, sharing.took+minding.took)
	})
}

func TestNoRackIsTakenWithoutALookAtTheOthers(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		c.Typed.PrependReactor("list", "leases", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, syscall.ECONNREFUSED })
		require.ErrorIs(t, c.acquire("first", "p", "a").err, syscall.ECONNREFUSED)
	})
}

func TestAHolderThatWasTakenForDeadLearnsOfIt(t *testing.T) {
	inContest(t, func(t *testing.T, c contest) {
		var cutOff atomic.Bool
		c.Typed.PrependReactor("*", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return cutOff.Load() && action.GetNamespace() == "x", nil, syscall.ECONNREFUSED
		})
		first, alone := c.in("x").acquire("first", "p", "a"), c.in("x").acquire("alone", "p", "b")
		cutOff.Store(true)
		second := c.acquire("second", "p", "a")
		require.NoError(t, second.err)

		cutOff.Store(false)
		time.Sleep(shortestTerm / 2)
		require.NotNil(t, first.lost.Load())
		require.EqualError(t, *first.lost.Load(), "run test/second took over the Lease on a")
		assert.Nil(t, alone.lost.Load())
		assert.Nil(t, second.lost.Load())
	})
}
