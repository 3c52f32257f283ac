package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedbatch "k8s.io/client-go/kubernetes/typed/batch/v1"
	typedcoordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func connectTo(t *testing.T, handler http.HandlerFunc) (*Cluster, *rest.Config) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: 1000, Burst: 1000}
	cluster, err := Connect(config, "lab")
	require.NoError(t, err)
	return cluster, config
}

func errorOf[T any](_ T, err error) error { return err }

func TestClientsAskAsTheTypedOnesDo(t *testing.T) {
	requests := make(chan string, 2)
	cluster, config := connectTo(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s %s %q", r.Method, r.URL, r.Header["Accept"], r.Header["Content-Type"], body)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "AlreadyExists", "code": 409}`)
	})
	same := func(ours, theirs error) {
		t.Helper()
		ourRequest, theirRequest := <-requests, <-requests
		require.Equal(t, theirRequest, ourRequest)
		require.True(t, apierrors.IsAlreadyExists(ours), ours)
		require.Equal(t, theirs, ours)
	}
	core, batch := typedcore.NewForConfigOrDie(config), typedbatch.NewForConfigOrDie(config)
	leases := typedcoordination.NewForConfigOrDie(config).Leases("lab")
	ctx, named := t.Context(), metav1.ObjectMeta{Name: "a"}
	some, log := metav1.ListOptions{LabelSelector: "a=b", Limit: 5}, &corev1.PodLogOptions{Container: "main", Follow: true}
	get, create, remove := metav1.GetOptions{}, metav1.CreateOptions{}, *metav1.NewDeleteOptions(30)
	job, lease := &batchv1.Job{ObjectMeta: named}, &coordinationv1.Lease{ObjectMeta: named}

	same(errorOf(cluster.Core.Nodes().List(ctx, some)), errorOf(core.Nodes().List(ctx, some)))
	same(errorOf(cluster.Core.Pods("").List(ctx, some)), errorOf(core.Pods("").List(ctx, some)))
	same(errorOf(cluster.Core.Pods("lab").Watch(ctx, some)), errorOf(core.Pods("lab").Watch(ctx, some)))
	same(cluster.Core.Pods("lab").DeleteCollection(ctx, remove, some), core.Pods("lab").DeleteCollection(ctx, remove, some))
	same(errorOf(cluster.Core.Pods("lab").GetLogs("a", log).Stream(ctx)), errorOf(core.Pods("lab").GetLogs("a", log).Stream(ctx)))
	same(errorOf(cluster.Core.ConfigMaps("lab").Get(ctx, "a", get)), errorOf(core.ConfigMaps("lab").Get(ctx, "a", get)))
	same(errorOf(cluster.Core.Events("lab").List(ctx, some)), errorOf(core.Events("lab").List(ctx, some)))
	same(cluster.Core.Secrets("lab").Delete(ctx, "a", remove), core.Secrets("lab").Delete(ctx, "a", remove))
	same(cluster.Core.Services("lab").Delete(ctx, "a", remove), core.Services("lab").Delete(ctx, "a", remove))
	same(errorOf(cluster.Batch.Jobs("lab").Create(ctx, job, create)), errorOf(batch.Jobs("lab").Create(ctx, job, create)))
	same(cluster.Batch.Jobs("lab").Delete(ctx, "a", remove), batch.Jobs("lab").Delete(ctx, "a", remove))
	same(errorOf(cluster.Leases.Create(ctx, lease, create)), errorOf(leases.Create(ctx, lease, create)))
}

func TestAnswersAreDecodedInAnyGroup(t *testing.T) {
	cluster, _ := connectTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			fmt.Fprint(w, `{"type": "ADDED", "object": {"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "a"}}}`)
		} else {
			fmt.Fprint(w, `{"kind": "DeploymentList", "apiVersion": "apps/v1", "items": [{"metadata": {"name": "b"}}]}`)
		}
	})
	events, err := cluster.Core.Pods("lab").Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer events.Stop()
	require.Equal(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, (<-events.ResultChan()).Object)

	var deployments appsv1.DeploymentList
	require.NoError(t, cluster.Core.RESTClient().Get().AbsPath("/apis/apps/v1/deployments").Do(t.Context()).Into(&deployments))
	require.Equal(t, "b", deployments.Items[0].Name)
}
