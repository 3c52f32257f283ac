package workload

import (
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func podOfGang(name string, state corev1.ContainerState) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: fakeapi.Namespace, Labels: map[string]string{labelGang: "g"}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: Container, State: state}}},
	}
}

var (
	stillRunning = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	outOfMemory  = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}}
)

func TestWhatBecameOfPodsDuringAnOutageIsSeenSoonAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New(podOfGang("a", stillRunning), podOfGang("b", stillRunning), podOfGang("c", stillRunning))
		var away atomic.Bool
		events := make(chan *watch.FakeWatcher, 10)
		server.Typed.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
			return away.Load(), nil, syscall.ECONNREFUSED
		})
		server.Typed.PrependWatchReactor("pods", func(clienttesting.Action) (bool, watch.Interface, error) {
			if away.Load() {
				return true, nil, syscall.ECONNREFUSED
			}
			opened := watch.NewFake()
			events <- opened
			return true, opened, nil
		})
		pods := newPodWatch(server.Cluster, labelGang+"=g")
		require.NoError(t, pods.start(t.Context()))
		changed := pods.subscribe("g")

		time.Sleep(time.Minute)
		away.Store(true)
		(<-events).Stop()
		require.NoError(t, pods.client.Delete(t.Context(), "a", metav1.DeleteOptions{}))
		_, err := pods.client.Update(t.Context(), podOfGang("b", outOfMemory), metav1.UpdateOptions{})
		require.NoError(t, err)
		time.Sleep(100 * time.Second)
		require.Empty(t, changed, "silence is not a deletion")

		away.Store(false)
		back := time.Now()
		(<-events).Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		<-events
		assert.Less(t, time.Since(back), 6*time.Second)
		assert.Len(t, changed, 1)
		seen := pods.of("g")
		assert.Equal(t, podDeleted, seen[0].disruption)
		assert.True(t, seen[1].oomKilled)
		assert.False(t, seen[2].ended)
	})
}

func TestADeletedPodKeepsItsLastState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, events := fakeapi.New(podOfGang("a", stillRunning)), watch.NewFake()
		server.Typed.PrependWatchReactor("pods", clienttesting.DefaultWatchReactor(events, nil))
		pods := newPodWatch(server.Cluster, labelGang+"=g")
		require.NoError(t, pods.start(t.Context()))
		events.Delete(podOfGang("a", outOfMemory))
		synctest.Wait()
		last := pods.of("g")[0]
		assert.True(t, last.gone)
		assert.True(t, last.oomKilled)
	})
}

func TestAWatchThatMayNotListDoesNotStart(t *testing.T) {
	server := fakeapi.New()
	server.Typed.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role"))
	})
	err := newPodWatch(server.Cluster, labelGang).start(t.Context())
	assert.True(t, apierrors.IsForbidden(err), err)
}
