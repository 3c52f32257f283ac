package progress

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

const relistPause = 5 * time.Second

// records is a run's stored results. One watch keeps them up to date, so each crosses the network once.
type records struct {
	objects cache.Store
	// refusal is set while the user may not read them.
	refusal atomic.Pointer[error]
	// versions holds those of the last read, by name.
	versions map[string]string
}

func watchRecords(ctx context.Context, cluster *kube.Cluster, runUID string) *records {
	r := &records{objects: cache.NewStore(cache.MetaNamespaceKeyFunc)}
	client, selector := cluster.CoreV1().ConfigMaps(cluster.Namespace), store.RecordsOf(runUID)
	reflector := cache.NewReflector(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return client.Watch(ctx, options)
		},
	}, &corev1.ConfigMap{}, r.objects, time.Hour)
	// The reflector's own loop would log among the bars.
	go wait.UntilWithContext(klog.NewContext(ctx, klog.Logger{}), func(ctx context.Context) {
		r.refusal.Store(nil)
		if err := reflector.ListAndWatchWithContext(ctx); apierrors.IsForbidden(err) {
			r.refusal.Store(&err)
		}
	}, relistPause)
	return r
}

// readIfChanged returns nil if nothing is new.
func (r *records) readIfChanged() (*results.Run, error) {
	var objects []*corev1.ConfigMap
	versions := map[string]string{}
	for _, item := range r.objects.List() {
		object := item.(*corev1.ConfigMap)
		objects, versions[object.Name] = append(objects, object), object.ResourceVersion
	}
	if maps.Equal(versions, r.versions) {
		return nil, nil
	}
	r.versions = versions
	return store.RunIn(objects)
}

const runsTimed = 3

// earlierAttempts reads one lane of the recipe's last few runs. What cannot be read costs only the estimate.
func earlierAttempts(ctx context.Context, from *store.Store, run *results.Run) (attempts []results.Attempt) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	headers, _ := from.Headers(ctx, labels.Set{plan.LabelRecipe: run.Header.Recipe})
	headers = slices.DeleteFunc(headers, func(h results.Header) bool { return h.UID == run.Header.UID || h.Halted != "" })
	lanes := []string{""}
	if len(run.Lanes) > 0 {
		lanes = append(lanes, run.Lanes[0].Name)
	}
	for _, header := range headers[max(0, len(headers)-runsTimed):] {
		for _, lane := range lanes {
			if earlier, err := from.LoadLane(ctx, &header, lane); err == nil {
				attempts = append(attempts, earlier.Attempts...)
			}
		}
	}
	return attempts
}
