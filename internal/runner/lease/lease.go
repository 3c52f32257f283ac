// Package lease keeps two runs from testing the same GPUs at once.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	// termPerNode bounds that of a whole run, up to longestTerm.
	termPerNode, longestTerm = time.Second / 2, 10 * time.Minute
	// recheck is the pause after a race or a broken watch.
	recheck = time.Second

	annotationSubject = "seatrial.dev/subject"
)

// Holder is one runner pod.
type Holder struct {
	Cluster *kube.Cluster
	// Identity is unique to the pod's process. Labels name its run.
	Identity string
	Labels   labels.Set
	// Nodes is the size of the run, whose other runners renew Leases too.
	Nodes int
	// Waiting is told once of each subject that another run holds. A run of another namespace is NAMESPACE/RUN.
	Waiting func(subject, run string)
}

// Hold is a set of renewed Leases.
type Hold struct {
	holder Holder
	rivals *rivals
	term   time.Duration
	stop   context.CancelFunc
	done   chan struct{}
	// written is when the API server stored the latest Lease that was taken.
	written time.Time

	mu     sync.Mutex
	leases []*coordinationv1.Lease
	// whole says that Acquire is done with the rivals.
	whole bool
}

// Acquire takes a Lease on each subject, such as "rack r7", waiting while the context lasts.
// lost is called if another run later takes one over. Release is due even after an error.
func (h Holder) Acquire(ctx context.Context, subjects []string, lost func(error)) (*Hold, error) {
	others, err := h.newRivals(ctx, subjects)
	if err != nil {
		return nil, err
	} else if others != nil {
		h.Labels = labels.Merge(h.Labels, labels.Set{labelExclusive: "true"})
	}
	term := max(shortestTerm, time.Duration(len(subjects))*termPerLease, min(time.Duration(h.Nodes)*termPerNode, longestTerm))
	for {
		renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
		hold := &Hold{holder: h, rivals: others, term: term, stop: stop, done: make(chan struct{})}
		go hold.renew(renewing, lost)
		found, err := hold.takeAll(ctx, subjects)
		if found == nil {
			return hold, err
		}
		// Holding nothing while it waits for another namespace rules out deadlock between them.
		if err := hold.Release(ctx); err != nil {
			return hold, err
		}
		if err := others.outwait(ctx, found); err != nil {
			return nil, err
		}
		// Two that gave way to each other must not meet again.
		if !kube.Pause(ctx, rand.N(recheck)) {
			return nil, fmt.Errorf("%s was held by run %s", found.subject, found.run)
		}
	}
}

// takeAll writes before it looks, so that of two namespaces at least one sees the other.
func (h *Hold) takeAll(ctx context.Context, subjects []string) (*rival, error) {
	// One order for everyone rules out deadlock.
	for _, subject := range slices.Sorted(slices.Values(subjects)) {
		if err := h.take(ctx, subject); err != nil {
			return nil, err
		}
	}
	found, err := h.rivals.find(ctx, h.written)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.whole = found == nil && err == nil
	return found, err
}

func nameOf(subject string) string { return "seatrial-" + text.Hash(subject) }

func (h *Hold) take(ctx context.Context, subject string) error {
	want := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: nameOf(subject), Labels: h.holder.Labels, Annotations: map[string]string{annotationSubject: subject},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &h.holder.Identity, LeaseDurationSeconds: ptr.To(int32(h.term.Seconds()))},
	}
	var seen tenure
	for {
		mine, err := kube.Call(ctx, func(ctx context.Context) (bool, error) { return h.try(ctx, want, &seen) })
		if mine {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.leases, h.written = append(h.leases, want), seen.written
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
		if !sawChange(ctx, h.holder.Cluster.Leases(), want.Name, seen) && !kube.Pause(ctx, recheck) {
			return fmt.Errorf("%s is held by run %s", subject, seen.run)
		}
	}
}

// sawChange waits for a Lease to be renewed or released, until it expires.
func sawChange(ctx context.Context, leases coordination.LeaseInterface, name string, seen tenure) bool {
	ctx, cancel := context.WithDeadline(ctx, seen.expires)
	defer cancel()
	events, err := leases.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: seen.version})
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
	// written is set once the Lease is this holder's.
	written time.Time
}

func (t *tenure) observe(lease *coordinationv1.Lease) {
	if lease.ResourceVersion != t.version {
		t.version, t.expires = lease.ResourceVersion, time.Now().Add(termOf(lease))
	}
}

func termOf(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

func (h *Hold) try(ctx context.Context, want *coordinationv1.Lease, seen *tenure) (bool, error) {
	leases := h.holder.Cluster.Leases()
	outcome := func(stored *coordinationv1.Lease, err error) (bool, error) {
		if err == nil {
			seen.written, want.ResourceVersion = lastWritten(stored), stored.ResourceVersion
		}
		return err == nil, err
	}
	want.Spec.RenewTime = ptr.To(metav1.NowMicro())
	// A Lease that nobody has touched since this holder wrote it is renewed in one call.
	if want.ResourceVersion != "" {
		if renewed, err := leases.Update(ctx, want, metav1.UpdateOptions{}); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return outcome(renewed, err)
		}
		want.ResourceVersion = ""
	}
	if created, err := leases.Create(ctx, want, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return outcome(created, err)
	}
	current, err := leases.Get(ctx, want.Name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	seen.observe(current)
	// Within a run Argo keeps attempts apart, so a Lease of the same run is a dead runner's,
	// or that of another rack in the same clique.
	if time.Now().Before(seen.expires) && current.Labels[plan.LabelRunUID] != h.holder.Labels[plan.LabelRunUID] {
		seen.run = current.Labels[plan.LabelRun]
		return false, nil
	}
	want.ResourceVersion = current.ResourceVersion
	return outcome(leases.Update(ctx, want, metav1.UpdateOptions{}))
}

func (h *Hold) held() []*coordinationv1.Lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.leases)
}

func (h *Hold) isWhole() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.whole
}

func (h *Hold) isMine(lease *coordinationv1.Lease) bool {
	return ptr.Deref(lease.Spec.HolderIdentity, "") == h.holder.Identity
}

func (h *Hold) renew(ctx context.Context, lost func(error)) {
	defer close(h.done)
	for safe := time.Now(); kube.Pause(ctx, h.term/4); {
		began, renewed := time.Now(), true
		for _, want := range h.held() {
			// A renewal that fails is tried again next time; only another run's hold is a loss.
			var seen tenure
			mine, _ := kube.Call(ctx, func(ctx context.Context) (bool, error) { return h.try(ctx, want, &seen) })
			if renewed = renewed && mine; seen.run != "" {
				lost(fmt.Errorf("run %s took over the Lease on %s", seen.run, want.Annotations[annotationSubject]))
			}
		}
		// After a lapse, another namespace may have taken this holder for dead.
		if time.Since(safe) >= h.term && h.isWhole() {
			found, err := h.rivals.find(ctx, time.Time{})
			if renewed = renewed && err == nil; found != nil {
				lost(fmt.Errorf("run %s took over the Lease on %s", found.run, found.subject))
			}
		}
		if renewed {
			safe = began
		}
	}
}

// Release gives up every Lease that is still this holder's.
func (h *Hold) Release(ctx context.Context) error {
	if h == nil {
		return nil
	}
	h.stop()
	<-h.done
	var failures []error
	for _, want := range h.held() {
		failures = append(failures, kube.Delete(ctx, func(ctx context.Context) error {
			lease, err := h.holder.Cluster.Leases().Get(ctx, want.Name, metav1.GetOptions{})
			if err != nil || !h.isMine(lease) {
				return err
			}
			return remove(ctx, h.holder.Cluster.Leases(), lease)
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
