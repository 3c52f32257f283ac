//go:build e2e && scale

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/test/fullsize"
)

const (
	// labelSimulated hands a Node to KWOK. As a taint it keeps the runners on the real nodes.
	labelSimulated = "lab.test/simulated"
	rackSize       = 18
)

// simulation is trays whose pods KWOK starts and deletes. It plays their agents, since no stage can wait for a gang
// or say something else on each tray, and serves their logs at the kubelets' address.
type simulation struct {
	t     testing.TB
	trays []string
	actor *actor

	mu sync.Mutex
	// met holds the running pods of each Job whose gang is not yet whole.
	met  map[types.UID][]*corev1.Pod
	logs map[string]*simulatedLog
}

type simulatedLog struct {
	written chan struct{}
	text    []byte
}

// inParallel calls the API server as a loaded cluster would.
func inParallel(count int, call func(i int) error) error {
	var calls errgroup.Group
	calls.SetLimit(16)
	for i := range count {
		calls.Go(func() error { return call(i) })
	}
	return calls.Wait()
}

// serveToPods starts a server that pods and the API server can reach.
func serveToPods(t testing.TB, handler http.Handler, start func(*httptest.Server)) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", labAddress+":0")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	start(server)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server
}

// simulate needs `lab simulate`.
func (s *scenario) simulate(count int) *simulation {
	s.t.Helper()
	sim := &simulation{t: s.t, met: map[types.UID][]*corev1.Pod{}, logs: map[string]*simulatedLog{}}
	for i := range count {
		sim.trays = append(sim.trays, sample.Tray(i).Name)
	}
	sim.actor = newActor(s.t, sim.trays)
	kubelet := http.NewServeMux()
	kubelet.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", sim.serveLog)
	sim.addNodes(serveToPods(s.t, kubelet, (*httptest.Server).StartTLS).Listener.Addr().(*net.TCPAddr).Port)

	running := cache.NewFilteredListWatchFromClient(cluster.kube.CoreV1().RESTClient(), "pods", s.namespace, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = batchv1.JobNameLabel, "status.phase=Running"
	})
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: running, ObjectType: &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { sim.meet(pod.(*corev1.Pod)) }},
	})
	go informer.RunWithContext(s.t.Context())
	return sim
}

func (sim *simulation) addNodes(kubeletPort int) {
	nodes, leases := cluster.kube.CoreV1().Nodes(), cluster.kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	sim.t.Cleanup(func() {
		// One call deletes node by node, and would outlast the server's limit on a request.
		assert.NoError(sim.t, inParallel(len(sim.trays), func(i int) error {
			return kube.Delete(context.Background(), func(ctx context.Context) error { return nodes.Delete(ctx, sim.trays[i], metav1.DeleteOptions{}) })
		}))
	})
	require.NoError(sim.t, inParallel(len(sim.trays), func(i int) error {
		node := fullsize.Tray(i)
		node.UID, node.Labels[labelSimulated] = "", "true"
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: labelSimulated, Effect: corev1.TaintEffectNoSchedule})
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: labAddress}}
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubeletPort)
		_, err := nodes.Create(sim.t.Context(), node, metav1.CreateOptions{})
		return err
	}))
	// The trays come up roughly in order, so there is no need to read them all each time.
	waiting := sim.trays
	await(sim.t, patience, func() error {
		for ; len(waiting) > 0; waiting = waiting[1:] {
			node, err := nodes.Get(sim.t.Context(), waiting[0], metav1.GetOptions{})
			if err != nil {
				return err
			}
			if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
				return fmt.Errorf("%s is not ready", node.Name)
			}
			if _, err := leases.Get(sim.t.Context(), node.Name, metav1.GetOptions{}); err != nil {
				return fmt.Errorf("KWOK has not taken %s; run `lab simulate`: %w", node.Name, err)
			}
		}
		return nil
	})
}

// meet ends a gang's pods only when all of them run, as the agent does.
func (sim *simulation) meet(pod *corev1.Pod) {
	env := pod.Spec.Containers[0].Env
	at := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == agent.EnvSpec })
	if !slices.Contains(sim.trays, pod.Spec.NodeName) {
		return
	} else if at < 0 {
		go sim.listImage(pod)
		return
	}
	var spec agent.Spec
	assert.NoError(sim.t, json.Unmarshal([]byte(env[at].Value), &spec))
	job := metav1.GetControllerOf(pod).UID
	sim.mu.Lock()
	defer sim.mu.Unlock()
	if sim.met[job] = append(sim.met[job], pod); len(sim.met[job]) == len(spec.Nodes) {
		go sim.end(spec, sim.met[job])
		delete(sim.met, job)
	}
}

// listImage shows that a pod has pulled its image, as the kubelet does.
func (sim *simulation) listImage(pod *corev1.Pod) {
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/status/images/0", "value": {"names": [%q]}}]`, pod.Spec.Containers[0].Image)
	_, err := cluster.kube.CoreV1().Nodes().Patch(sim.t.Context(), pod.Spec.NodeName, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	if sim.t.Context().Err() == nil {
		assert.NoError(sim.t, err)
	}
}

func (sim *simulation) end(spec agent.Spec, pods []*corev1.Pod) {
	index := func(pod *corev1.Pod) int {
		i, _ := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
		return i
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return index(a) - index(b) })
	parts, ctx := sim.actor.act(spec, pods), sim.t.Context()
	err := inParallel(len(pods), func(i int) error {
		log := sim.logOf(pods[i].Name)
		log.text = parts[i].log
		close(log.written)

		status := corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: slices.Clone(pods[i].Status.ContainerStatuses)}
		end := &corev1.ContainerStateTerminated{Reason: "Completed", Message: parts[i].message, FinishedAt: metav1.NewTime(time.Now())}
		if parts[i].failed {
			status.Phase, end.Reason, end.ExitCode = corev1.PodFailed, "Error", 1
		}
		status.ContainerStatuses[0].Ready, status.ContainerStatuses[0].State = false, corev1.ContainerState{Terminated: end}
		patch, _ := json.Marshal(map[string]corev1.PodStatus{"status": status}) // plain data
		return kube.Delete(ctx, func(ctx context.Context) error {
			_, err := cluster.kube.CoreV1().Pods(pods[i].Namespace).Patch(ctx, pods[i].Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			return err
		})
	})
	if ctx.Err() == nil {
		assert.NoError(sim.t, err)
	}
}

func (sim *simulation) logOf(pod string) *simulatedLog {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	if sim.logs[pod] == nil {
		sim.logs[pod] = &simulatedLog{written: make(chan struct{})}
	}
	return sim.logs[pod]
}

func (sim *simulation) serveLog(w http.ResponseWriter, r *http.Request) {
	log := sim.logOf(r.PathValue("pod"))
	if r.URL.Query().Get("follow") == "true" {
		w.(http.Flusher).Flush()
		select {
		case <-log.written:
		case <-r.Context().Done():
		}
	}
	select {
	case <-log.written:
		_, _ = w.Write(log.text) // the runner counts the lines
	default:
	}
}
