package lease

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
)

const (
	// labelExclusive marks the Lease of a holder that minds other namespaces, and so is minded by them.
	labelExclusive = "seatrial.dev/exclusive"
	// longDead is far more than the clocks of one cluster's API servers differ by.
	longDead = 10 * time.Minute
)

// rivals follows the Leases that other namespaces have on a holder's subjects. A nil one finds none.
type rivals struct {
	Holder
	subjects sets.Set[string]
	seen     map[string]*tenure
}

// rival is a living hold in another namespace.
type rival struct {
	namespace, subject string
	*tenure
}

// newRivals returns nil for a holder that may not look at other namespaces.
func (h Holder) newRivals(ctx context.Context, subjects []string) (*rivals, error) {
	if len(subjects) == 0 {
		return nil, nil
	}
	r := &rivals{Holder: h, subjects: sets.New(subjects...), seen: map[string]*tenure{}}
	_, err := r.find(ctx, time.Time{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return r, err
}

// find returns a living rival, if there is one. Nobody here can remove the Lease of a dead one, which would
// cost every attempt a term, so one that the API server last wrote long before serverNow is passed over.
func (r *rivals) find(ctx context.Context, serverNow time.Time) (found *rival, err error) {
	if r == nil {
		return nil, nil
	}
	options := metav1.ListOptions{LabelSelector: labelExclusive, FieldSelector: "metadata.namespace!=" + r.Cluster.Namespace}
	err = kube.Each(ctx, options, 500, r.Cluster.CoordinationV1().Leases(metav1.NamespaceAll).List, func(lease *coordinationv1.Lease) error {
		subject, key := lease.Annotations[annotationSubject], lease.Namespace+"/"+lease.Name
		if lease.Namespace == r.Cluster.Namespace || !r.subjects.Has(subject) {
			return nil
		}
		if r.seen[key] == nil {
			r.seen[key] = &tenure{}
		}
		seen := r.seen[key]
		seen.observe(lease)
		if written := lastWritten(lease); !written.IsZero() && serverNow.Sub(written) > termOf(lease)+longDead {
			seen.expires = time.Time{}
		}
		if found == nil && time.Now().Before(seen.expires) {
			seen.run = lease.Namespace + "/" + lease.Labels[plan.LabelRun]
			found = &rival{lease.Namespace, subject, seen}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Leases of other namespaces: %w", err)
	}
	return found, nil
}

// outwait returns once no rival is left.
func (r *rivals) outwait(ctx context.Context, found *rival) error {
	for found != nil {
		if !found.told {
			found.told = true
			r.Waiting(found.subject, found.run)
		}
		if !sawChange(ctx, r.Cluster.CoordinationV1().Leases(found.namespace), nameOf(found.subject), *found.tenure) {
			kube.Pause(ctx, recheck)
		}
		next, err := r.find(ctx, time.Time{})
		if ctx.Err() != nil {
			return fmt.Errorf("%s is held by run %s", found.subject, found.run)
		} else if err != nil {
			return err
		}
		found = next
	}
	return nil
}

// lastWritten is by the API server's clock, and zero if that is not on record.
func lastWritten(lease *coordinationv1.Lease) time.Time {
	times := []time.Time{{}}
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil {
			times = append(times, entry.Time.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
