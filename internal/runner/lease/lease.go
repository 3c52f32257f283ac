// Package lease keeps two runs from testing the same GPUs at once.
package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// shortestTerm outlasts a restart of the API server.
	shortestTerm = 90 * time.Second
	// termPerLease bounds the rate of renewals for a holder of very many.
	termPerLease = 100 * time.Millisecond
	// recheck is the pause after a race or a broken watch.
	recheck = time.Second

	annotationSubject = "seatrial.dev/subject"
)

// Holder is one runner pod.
type Holder struct {
	Leases coordination.LeaseInterface
	// Identity is unique to the pod's process. Labels name its run.
	Identity string
	Labels   labels.Set
	// Waiting is told once of each subject that another run holds.
	Waiting func(subject, run string)
}

// Hold is a set of renewed Leases.
type Hold struct {
	holder Holder
	term   time.Duration
	stop   context.CancelFunc
	done   chan struct{}

	mu     sync.Mutex
	leases []*coordinationv1.Lease
}

// Acquire takes a Lease on each subject, such as "rack r7", waiting while the context lasts.
// lost is called if another run later takes one over. Release is due even after an error.
func (h Holder) Acquire(ctx context.Context, subjects []string, lost func(error)) (*Hold, error) {
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	hold := &Hold{holder: h, term: max(shortestTerm, time.Duration(len(subjects))*termPerLease), stop: stop, done: make(chan struct{})}
	go hold.renew(renewing, lost)
	// One order for everyone rules out deadlock.
	for _, subject := range slices.Sorted(slices.Values(subjects)) {
		if err := hold.take(ctx, subject); err != nil {
			return hold, err
		}
	}
	return hold, nil
}

func (h *Hold) take(ctx context.Context, subject string) error {
	want := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: "seatrial-" + text.Hash(subject), Labels: h.holder.Labels, Annotations: map[string]string{annotationSubject: subject},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &h.holder.Identity, LeaseDurationSeconds: ptr.To(int32(h.term.Seconds()))},
	}
	var seen tenure
	for {
		mine, err := kube.Call(ctx, func(ctx context.Context) (bool, error) { return h.try(ctx, want.DeepCopy(), &seen) })
		if mine {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.leases = append(h.leases, want)
			return nil
		}
		raced := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		if err != nil && !raced && (ctx.Err() == nil || seen.run == "") {
			return fmt.Errorf("taking the Lease on %s: %w", subject, err)
		}
		if seen.run != "" && !seen.told {
			seen.told = true
			h.holder.Waiting(subject, seen.run)
		}
		if !h.sawChange(ctx, want.Name, seen) && !kube.Pause(ctx, recheck) {
			return fmt.Errorf("%s is held by run %s", subject, seen.run)
		}
	}
}

// sawChange waits for a Lease to be renewed or released, until it expires.
func (h *Hold) sawChange(ctx context.Context, name string, seen tenure) bool {
	ctx, cancel := context.WithDeadline(ctx, seen.expires)
	defer cancel()
	events, err := h.holder.Leases.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: seen.version})
	if err != nil {
		return false
	}
	defer events.Stop()
	select {
	case event := <-events.ResultChan():
		_, changed := event.Object.(*coordinationv1.Lease)
		return changed
	case <-ctx.Done():
		return false
	}
}

// tenure is the hold on a Lease as last seen. It expires by the local clock alone, since no two clocks agree.
type tenure struct {
	run, version string
	expires      time.Time
	told         bool
}

func (h *Hold) try(ctx context.Context, want *coordinationv1.Lease, seen *tenure) (bool, error) {
	want.Spec.RenewTime = ptr.To(metav1.NowMicro())
	_, err := h.holder.Leases.Create(ctx, want, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return err == nil, err
	}
	current, err := h.holder.Leases.Get(ctx, want.Name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	if current.ResourceVersion != seen.version {
		term := time.Duration(ptr.Deref(current.Spec.LeaseDurationSeconds, 0)) * time.Second
		seen.version, seen.expires = current.ResourceVersion, time.Now().Add(term)
	}
	// Within a run Argo keeps attempts apart, so a Lease of the same run is a dead runner's,
	// or that of another rack in the same clique.
	if time.Now().Before(seen.expires) && current.Labels[plan.LabelRunUID] != h.holder.Labels[plan.LabelRunUID] {
		seen.run = current.Labels[plan.LabelRun]
		return false, nil
	}
	want.ResourceVersion = current.ResourceVersion
	_, err = h.holder.Leases.Update(ctx, want, metav1.UpdateOptions{})
	return err == nil, err
}

func (h *Hold) held() []*coordinationv1.Lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.leases)
}

func (h *Hold) isMine(lease *coordinationv1.Lease) bool {
	return ptr.Deref(lease.Spec.HolderIdentity, "") == h.holder.Identity
}

func (h *Hold) renew(ctx context.Context, lost func(error)) {
	defer close(h.done)
	for kube.Pause(ctx, h.term/4) {
		for _, want := range h.held() {
			// A renewal that fails is tried again next time; only another run's hold is a loss.
			var seen tenure
			_, _ = kube.Call(ctx, func(ctx context.Context) (bool, error) { return h.try(ctx, want.DeepCopy(), &seen) })
			if seen.run != "" {
				lost(fmt.Errorf("run %s took over the Lease on %s", seen.run, want.Annotations[annotationSubject]))
			}
		}
	}
}

// Release gives up every Lease that is still this holder's.
func (h *Hold) Release(ctx context.Context) error {
	h.stop()
	<-h.done
	var failures []error
	for _, want := range h.held() {
		failures = append(failures, kube.Delete(ctx, func(ctx context.Context) error {
			lease, err := h.holder.Leases.Get(ctx, want.Name, metav1.GetOptions{})
			if err != nil || !h.isMine(lease) {
				return err
			}
			return remove(ctx, h.holder.Leases, lease)
		}))
	}
	return errors.Join(failures...)
}

// ReleaseRun removes the Leases that a run's dead runners left.
func ReleaseRun(ctx context.Context, leases coordination.LeaseInterface, runUID string) error {
	options := metav1.ListOptions{LabelSelector: plan.LabelRunUID + "=" + runUID}
	err := kube.Each(ctx, options, 500, leases.List, func(lease *coordinationv1.Lease) error {
		return kube.Delete(ctx, func(ctx context.Context) error { return remove(ctx, leases, lease) })
	})
	if err != nil {
		return fmt.Errorf("releasing the run's Leases: %w", err)
	}
	return nil
}

// remove leaves alone a Lease that has changed hands since it was read.
func remove(ctx context.Context, leases coordination.LeaseInterface, lease *coordinationv1.Lease) error {
	err := leases.Delete(ctx, lease.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}})
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}
