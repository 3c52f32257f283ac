package workload

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// slowToEnd takes as long to ask its pods to end as the largest gang does at the client's rate limit. They end only by force.
type slowToEnd struct{ core.PodInterface }

func (p slowToEnd) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	if options.GracePeriodSeconds == nil {
		time.Sleep(10 * time.Second)
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return p.PodInterface.Delete(ctx, name, options)
}

func TestALargeGangsDeletionsLeaveAStoppedRunnerTimeForTheJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New(podOfGang("a", stillRunning))
		pods := newPodWatch(server.Cluster, labelGang+"=g")
		pods.client = slowToEnd{pods.client}
		require.NoError(t, pods.start(t.Context()))
		ctx, cancel := context.WithTimeout(t.Context(), 18*time.Second)
		defer cancel()
		assert.NoError(t, Standing{cluster: server.Cluster, name: "g", grace: 30 * time.Second}.remove(ctx, pods))
		assert.NoError(t, ctx.Err())
	})
}
