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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/runner/lease"
	"github.com/seatrial/seatrial/internal/text"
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
		Leases: api.Leases(), Identity: run, Labels: labels.Set{plan.LabelRun: run, plan.LabelRunUID: run}, Waiting: func(string, string) {},
	}
	return c
}

func (c *contender) acquire(t *testing.T, limit time.Duration) (*lease.Hold, error) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	return c.Acquire(ctx, []string{"rack " + rack1}, func(err error) { t.Error(err) })
}

// takesOverFrom releases a hold once the contender is waiting for it.
func (c *contender) takesOverFrom(t *testing.T, held *lease.Hold) {
	t.Helper()
	released := make(chan error, 1)
	c.Waiting = func(string, string) { time.AfterFunc(2*time.Second, func() { released <- held.Release(t.Context()) }) }
	// Within the Lease's term, so that its expiry cannot stand in for its release.
	taken, err := c.acquire(t, 80*time.Second)
	require.NoError(t, err)
	require.NoError(t, <-released)
	require.NoError(t, taken.Release(t.Context()))
}

func TestAHeldLeaseIsWatched(t *testing.T) {
	s := shared(t)
	held, err := s.contender("first").acquire(t, patience)
	require.NoError(t, err)

	second := s.contender("second")
	refused, err := second.acquire(t, 15*time.Second)
	require.ErrorContains(t, err, "is held by run first")
	require.NoError(t, refused.Release(t.Context()))
	assert.LessOrEqual(t, second.requests.Load(), int32(6), "a create, a get and a watch, and the same after a renewal")

	second.takesOverFrom(t, held)
	s.leavesNothing()
}

func TestALeaseIsTakenWithoutTheRightToWatch(t *testing.T) {
	s := shared(t)
	command(t, "kubectl", "delete", "--namespace", s.namespace, "rolebinding/seatrial")
	command(t, "kubectl", "create", "--namespace", s.namespace, "role", "older", "--resource=leases", "--verb=get,list,create,update,delete")
	command(t, "kubectl", "create", "--namespace", s.namespace, "rolebinding", "older", "--role=older", "--serviceaccount="+s.namespace+":seatrial")
	held, err := s.contender("first").acquire(t, patience)
	require.NoError(t, err)

	s.contender("second").takesOverFrom(t, held)
}

func TestADeadRunsLeaseExpires(t *testing.T) {
	s := shared(t)
	s.applyObjects(`apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: seatrial-` + text.Hash("rack "+rack1) + `
  labels: {` + plan.LabelRun + `: dead, ` + plan.LabelRunUID + `: dead}
spec: {holderIdentity: dead, leaseDurationSeconds: 4}`)

	began := time.Now()
	taken, err := s.contender("second").acquire(t, patience)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, time.Since(began), 4*time.Second, "the Lease was taken within its term")
	require.NoError(t, taken.Release(t.Context()))
	s.leavesNothing()
}
