//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/cli/doctor"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/lease"
)

// contender is a run that wants rack1, under the chart's account.
type contender struct {
	lease.Holder
	next     http.RoundTripper
	requests atomic.Int32
}

func (c *contender) RoundTrip(request *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.next.RoundTrip(request)
}

func (s *scenario) contender(run string) *contender {
	s.t.Helper()
	c := &contender{}
	config := rest.CopyConfig(cluster.config)
	config.Impersonate.UserName = "system:serviceaccount:" + s.namespace + ":seatrial"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { c.next = next; return c })
	api, err := kube.Connect(config, s.namespace)
	require.NoError(s.t, err)
	c.Holder = lease.Holder{
		Cluster: api, Identity: run, Labels: labels.Set{plan.LabelRun: run, plan.LabelRunUID: run}, Waiting: func(string, string) {},
	}
	return c
}

func (c *contender) acquire(t *testing.T, limit time.Duration) (*lease.Hold, error) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return c.Acquire(ctx, []string{"rack " + rack1}, func(err error) { t.Error(err) })
}

// Only the API server can show that the chart's role may watch a Lease, and that the watch sees its release.
func TestAHeldLeaseIsWatched(t *testing.T) {
	s := shared(t)
	held, err := s.contender("first").acquire(t, patience)
	require.NoError(t, err)

	second, released := s.contender("second"), make(chan error, 1)
	second.Waiting = func(string, string) { time.AfterFunc(5*time.Second, func() { released <- held.Release(t.Context()) }) }
	// Within the Lease's term, so that its expiry cannot stand in for its release.
	taken, err := second.acquire(t, 80*time.Second)
	require.NoError(t, err)
	assert.LessOrEqual(t, second.requests.Load(), int32(8), "a refused look at other namespaces, a create, a get and a watch, the same after a renewal, and a create")
	require.NoError(t, <-released)
	require.NoError(t, taken.Release(t.Context()))
	s.leavesNothing()
}

// The other scenarios share racks, so their Leases on rack1 do not hold this one up.
func TestAnotherNamespaceHasTheRack(t *testing.T) {
	s := shared(t)
	other := newScenario(t)
	assert.Equal(t, doctor.Warning, s.diagnosis()["other namespaces"].State)
	s.upgradeChart("--set", "shareRacks=false")
	other.upgradeChart("--set", "shareRacks=false")
	assert.Equal(t, doctor.OK, s.diagnosis()["other namespaces"].State)
	held, err := other.contender("first").acquire(t, patience)
	require.NoError(t, err)
	leases, err := cluster.kube.CoordinationV1().Leases(other.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.NotZero(t, leases.Items[0].ManagedFields[0].Time, "the time by which a Lease is known to be long dead")

	s.install(onOneNode + "\nchecks: [{name: load, scope: node, command: [act, pass]}]")
	r := s.submit()
	r.awaitSaid("waiting for rack " + rack1 + ", which run " + other.namespace + "/first holds")
	assert.Empty(t, s.pods(labelCheck))

	require.NoError(t, held.Release(t.Context()))
	r.finish().is(results.RunPassed)
	r.tried("load", results.Passed)
	s.leavesNothing()
}
