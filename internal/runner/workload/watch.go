package workload

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
)

// podWatch follows the pods of any number of gangs over one connection, and remembers the ones that are deleted.
type podWatch struct {
	client   core.PodInterface
	selector string

	mu      sync.Mutex
	byGang  map[string]map[string]podState
	changes map[string]chan struct{}
}

// Watch must be called before RunGang. It follows the attempt's pods until the context ends.
func (a *Attempt) Watch(ctx context.Context) error {
	a.pods = newPodWatch(a.Cluster, labelAttempt+"="+a.digest())
	version, err := a.pods.list(ctx)
	if err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	go a.pods.keepUp(ctx, version)
	return nil
}

func newPodWatch(cluster *kube.Cluster, selector string) *podWatch {
	return &podWatch{
		client: cluster.CoreV1().Pods(cluster.Namespace), selector: selector,
		byGang: map[string]map[string]podState{}, changes: map[string]chan struct{}{},
	}
}

// keepUp follows the pods from a list's version on, and lists them again whenever the watch breaks.
func (w *podWatch) keepUp(ctx context.Context, version string) {
	var err error
	for ctx.Err() == nil {
		if err == nil {
			w.follow(ctx, version)
		}
		if kube.Pause(ctx, time.Second) {
			version, err = w.list(ctx)
		}
	}
}

// list takes a pod that it knew and no longer finds for deleted.
func (w *podWatch) list(ctx context.Context) (version string, err error) {
	found := map[string]bool{}
	list := func(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
		page, err := w.client.List(ctx, options)
		if err == nil {
			version = page.ResourceVersion
		}
		return page, err
	}
	err = kube.Each(ctx, metav1.ListOptions{LabelSelector: w.selector}, 100, list, func(pod *corev1.Pod) error {
		found[pod.Name] = true
		w.update(pod, false)
		return nil
	})
	if err != nil {
		return "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for gang, pods := range w.byGang {
		for name, pod := range pods {
			if !found[name] {
				pods[name] = pod.vanished()
				w.notify(gang)
			}
		}
	}
	return version, nil
}

func (w *podWatch) follow(ctx context.Context, version string) {
	events, err := w.client.Watch(ctx, metav1.ListOptions{LabelSelector: w.selector, ResourceVersion: version})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return
		}
		w.update(pod, event.Type == watch.Deleted)
	}
}

func (w *podWatch) update(pod *corev1.Pod, deleted bool) {
	state := stateOf(pod)
	if deleted {
		state = state.vanished()
	}
	gang := pod.Labels[labelGang]
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byGang[gang] == nil {
		w.byGang[gang] = map[string]podState{}
	}
	// What happens to a pod after its check has ended changes nothing.
	if before := w.byGang[gang][pod.Name]; before.result != nil && before.disruption == "" {
		before.gone, before.busy = state.gone, state.busy
		state = before
	}
	w.byGang[gang][pod.Name] = state
	w.notify(gang)
}

func (w *podWatch) notify(gang string) {
	select {
	case w.changes[gang] <- struct{}{}:
	default:
	}
}

// subscribe returns a channel that is ready whenever the gang's pods may have changed.
func (w *podWatch) subscribe(gang string) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes[gang] = make(chan struct{}, 1)
	return w.changes[gang]
}

// of returns a gang's pods, the leader first.
func (w *podWatch) of(gang string) []podState {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.byGang[gang]), func(a, b podState) int {
		if a.index != b.index {
			return a.index - b.index
		}
		return strings.Compare(a.name, b.name)
	})
}
