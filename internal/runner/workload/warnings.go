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

	"github.com/seatrial/seatrial/internal/kube"
)

// pastEvents is how long a new watch gets to bring the events that exist.
const pastEvents = time.Second

// warnings follows the warning events of a run's Jobs and pods, from when they are first asked for.
// The server reads all of a namespace's events for each list, so a slow cluster is not asked again and again.
type warnings struct {
	cluster *kube.Cluster
	// prefix begins the names of the run's objects.
	prefix string
	// lifetime ends the watch.
	lifetime context.Context

	mu       sync.Mutex
	watching bool
	// byObject holds the latest event of each reason.
	byObject map[string]map[string]corev1.Event
}

// follow opens the watch, unless it is open.
func (w *warnings) follow(ctx context.Context) error {
	w.mu.Lock()
	wasWatching := w.watching
	w.watching = true
	w.mu.Unlock()
	if wasWatching {
		return nil
	}
	events, err := w.cluster.CoreV1().Events(w.cluster.Namespace).Watch(w.lifetime, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if err != nil {
		w.ended()
		return fmt.Errorf("watching events: %w", err)
	}
	forget := context.AfterFunc(w.lifetime, events.Stop)
	go func() {
		defer w.ended()
		defer forget()
		for change := range events.ResultChan() {
			if event, isEvent := change.Object.(*corev1.Event); isEvent && strings.HasPrefix(event.InvolvedObject.Name, w.prefix) {
				w.keep(event)
			}
		}
	}()
	kube.Pause(ctx, pastEvents)
	return nil
}

func (w *warnings) ended() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching = false
}

func (w *warnings) keep(event *corev1.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := event.InvolvedObject.Name
	if w.byObject[name] == nil {
		w.byObject[name] = map[string]corev1.Event{}
	}
	if known, found := w.byObject[name][event.Reason]; !found || !eventTime(event).Before(eventTime(&known)) {
		event.ManagedFields = nil
		w.byObject[name][event.Reason] = *event
	}
}

// about returns an object's warnings, oldest first.
func (w *warnings) about(name string) []corev1.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.byObject[name]), byAge)
}

// refusalOf returns the latest word on why a Job has no pods.
func (w *warnings) refusalOf(job string) (corev1.Event, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	event, found := w.byObject[job]["FailedCreate"]
	return event, found
}
