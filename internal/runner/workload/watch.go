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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/seatrial/seatrial/internal/kube"
)

// podWatch follows the pods of any number of gangs over one connection, and remembers the ones that are deleted.
type podWatch struct {
	client   core.PodInterface
	selector string
	// listed holds the outcome of the first list.
	listed chan error
	// lingers is how long it goes on after its context has ended.
	lingers time.Duration
	// lifetime is that context, once the pods have been listed.
	lifetime context.Context

	mu      sync.Mutex
	byGang  map[string]map[string]podState
	changes map[string]chan struct{}
	// removed holds the gangs whose rounds are over. A burn-in has thousands.
	removed map[string]bool
	images  imageIDs
}

// Watch must be called before RunGang. It follows the attempt's pods until the context ends.
func (a *Attempt) Watch(ctx context.Context) error {
	if err := a.readBounds(ctx); err != nil {
		return err
	}
	a.pods = newPodWatch(a.Cluster, labelAttempt+"="+a.digest())
	a.pods.lingers = longestHalt
	if err := a.pods.start(ctx); err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	if err := a.readFlavors(ctx); err != nil {
		return err
	}
	a.warnings = &warnings{cluster: a.Cluster, prefix: NamePrefix(a.Run.UID), lifetime: ctx, byObject: map[string]map[string]corev1.Event{}}
	a.waits = &waits{Attempt: a, gangs: map[string]*waitingGang{}, said: map[string]bool{}}
	go a.waits.follow(ctx)
	return nil
}

func newPodWatch(cluster *kube.Cluster, selector string) *podWatch {
	return &podWatch{
		client: cluster.CoreV1().Pods(cluster.Namespace), selector: selector, listed: make(chan error, 1),
		byGang: map[string]map[string]podState{}, changes: map[string]chan struct{}{}, removed: map[string]bool{}, images: imageIDs{},
	}
}

// start returns once it has listed the pods, and follows them until the context ends.
func (w *podWatch) start(ctx context.Context) error {
	source := &cache.ListWatch{ListWithContextFunc: w.page, WatchFuncWithContext: w.open}
	reflector := cache.NewReflector(source, &corev1.Pod{}, w, time.Hour) // a period of 0 would stop the clock of a synctest
	reflector.WatchListPageSize = 100
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(w.lingers, stop) })
	// The reflector's own loop logs, and stays away for up to a minute after an outage while a check's clocks run.
	go wait.UntilWithContext(klog.NewContext(following, klog.Logger{}), func(ctx context.Context) {
		if err := reflector.ListAndWatchWithContext(ctx); err != nil {
			offer(w.listed, err)
		}
	}, time.Second)
	select {
	case err := <-w.listed:
		if err == nil {
			w.lifetime = ctx
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// follows reports whether there is a watch that knows the pods of some workloads, and goes on.
func (w *podWatch) follows(standing []Standing) bool {
	if w == nil || w.lifetime == nil || w.lifetime.Err() != nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return !slices.ContainsFunc(standing, func(s Standing) bool { return len(w.byGang[s.name]) == 0 })
}

// page takes in its pods at once and passes on only their names, since the reflector holds a whole list.
func (w *podWatch) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// With a version, a stale cache could answer, and a new pod would be taken for deleted.
	options.LabelSelector, options.ResourceVersion = w.selector, ""
	page, err := kube.Call(ctx, func(ctx context.Context) (*corev1.PodList, error) { return w.client.List(ctx, options) })
	if err != nil {
		return nil, err
	}
	for i := range page.Items {
		w.update(&page.Items[i], false)
		page.Items[i] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: page.Items[i].Name}}
	}
	return page, nil
}

// open keeps the watch out of the call's context, which ends when the call returns.
func (w *podWatch) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = w.selector
	return kube.Call(ctx, func(context.Context) (watch.Interface, error) { return w.client.Watch(ctx, options) })
}

// Add, with the four methods after it, makes the watch a reflector's store.
func (w *podWatch) Add(pod any) error    { return w.Update(pod) }
func (w *podWatch) Update(pod any) error { w.update(pod.(*corev1.Pod), false); return nil }
func (w *podWatch) Delete(pod any) error { w.update(pod.(*corev1.Pod), true); return nil }
func (w *podWatch) Resync() error        { return nil }

// Replace takes a pod that it knew and that is no longer listed for deleted.
func (w *podWatch) Replace(listed []any, _ string) error {
	found := map[string]bool{}
	for _, pod := range listed {
		found[pod.(*corev1.Pod).Name] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for gang, pods := range w.byGang {
		for name, pod := range pods {
			if !found[name] {
				pods[name] = pod.vanished()
				offer(w.changes[gang], struct{}{})
			}
		}
	}
	offer(w.listed, nil)
	return nil
}

func (w *podWatch) update(pod *corev1.Pod, deleted bool) {
	state := stateOf(pod)
	if deleted {
		state = state.vanished()
	}
	gang := pod.Labels[labelGang]
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.removed[gang] {
		return
	}
	if w.byGang[gang] == nil {
		w.byGang[gang] = map[string]podState{}
	}
	// What happens to a pod after its check has ended changes nothing.
	if before := w.byGang[gang][pod.Name]; before.result != nil && before.disruption == "" {
		before.gone, before.busy = state.gone, state.busy
		state = before
	} else if strings.HasPrefix(state.waiting.words, pullBackOff) && before.waiting.code == state.waiting.code && (before.waiting.lasting || !state.waiting.lasting) {
		// Older kubelets hide the registry's answer while they back off.
		state.waiting = before.waiting
	}
	w.byGang[gang][pod.Name] = state
	w.images.note(gang, pod)
	offer(w.changes[gang], struct{}{})
}

// forget drops a gang's pods. One that never had any may be created again.
func (w *podWatch) forget(gang string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.removed[gang] = len(w.byGang[gang]) > 0
	delete(w.byGang, gang)
	delete(w.changes, gang)
	delete(w.images, gang)
}

// offer sends unless the channel is full or nil.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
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
