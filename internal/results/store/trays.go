package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
)

const (
	// traysInPage leaves each 20 KiB of its ConfigMap, which is several times what a full record takes.
	traysInPage = 50
	labelPage   = "seatrial.dev/page"
	// pastKey holds the Past of each tray under recordKey, in the same order.
	pastKey = "past.json.gz"
)

// Detail says of which trays the Past is wanted.
type Detail func(*record.Tray) bool

// Brief wants none, which is several times faster than Whole.
func Brief(*record.Tray) bool { return false }

// Whole wants them all.
func Whole(*record.Tray) bool { return true }

// page is one ConfigMap of records. A tray stays in its page, and new ones join the last,
// so two runs that add the same tray write the same object, and one of them finds a conflict.
type page struct {
	number int
	// stored is nil for a page that has yet to be created.
	stored *corev1.ConfigMap
	trays  []*record.Tray
}

// StoredTrays reads the records of all trays, as the last verdict step left them.
func (s *Store) StoredTrays(ctx context.Context, wanted Detail) (*record.Records, error) {
	pages, err := s.readPages(ctx, wanted)
	return recordsOf(pages), err
}

func recordsOf(pages []*page) *record.Records {
	records := &record.Records{}
	for _, p := range pages {
		records.Trays = append(records.Trays, p.trays...)
	}
	return records
}

func (s *Store) readPages(ctx context.Context, wanted Detail) ([]*page, error) {
	var pages []*page
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	err := s.each(ctx, labels.Set{labelKind: string(kindTrays)}.String(), func(object *corev1.ConfigMap) error {
		p := &page{stored: object}
		pages = append(pages, p)
		decoding.Go(func() error {
			if err := p.decode(wanted); err != nil {
				return fmt.Errorf("%w; to make its records anew from the stored runs: kubectl delete configmaps -n %s %s; kubectl delete configmaps -n %[2]s -l %[4]s=%s",
					err, s.cluster.Namespace, object.Name, labelKind, kindRecorded)
			}
			return nil
		})
		return nil
	})
	if err = errors.Join(err, decoding.Wait()); err != nil {
		return nil, err
	}
	slices.SortFunc(pages, func(a, b *page) int { return a.number - b.number })
	return pages, nil
}

func (p *page) decode(wanted Detail) error {
	trays, err := decode[[]*record.Tray](p.stored)
	if err != nil {
		return err
	}
	p.trays = *trays
	if p.number, err = strconv.Atoi(p.stored.Labels[labelPage]); err != nil {
		return damaged(p.stored, err)
	}
	if !slices.ContainsFunc(p.trays, wanted) {
		return nil
	}
	pasts, err := decodeKey[[]record.Past](p.stored, pastKey)
	if err != nil {
		return err
	}
	if len(*pasts) != len(p.trays) {
		return damaged(p.stored, errors.New("its two parts disagree"))
	}
	for i, tray := range p.trays {
		tray.Past = (*pasts)[i]
		if i > 0 {
			shareRigor(tray.Past.Results, p.trays[i-1].Past.Results)
		}
	}
	return nil
}

// shareRigor saves memory, since most trays have passed the same checks as the one before.
func shareRigor(own, other []record.Result) {
	for i := range min(len(own), len(other)) {
		if maps.Equal(own[i].Rigor.Depth, other[i].Rigor.Depth) {
			own[i].Rigor.Depth = other[i].Rigor.Depth
		}
	}
}

// lostRaces is how long a writer goes on while others write first. Of the repair runs that end together, one wins each round.
var lostRaces = wait.Backoff{Steps: 36, Duration: 100 * time.Millisecond, Factor: 1.12, Jitter: 1}

// UpdateTrays changes the records, and returns them as they then are. If another writer came first it calls change again,
// on records that may already hold a part of its changes.
func (s *Store) UpdateTrays(ctx context.Context, change func(*record.Records) error) (records *record.Records, err error) {
	lostRace := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err = retry.OnError(lostRaces, lostRace, func() error {
		records = nil // memory has no room for the last try's as well
		pages, err := s.readPages(ctx, Whole)
		if err != nil {
			return err
		}
		records = recordsOf(pages)
		if err := change(records); err != nil {
			return err
		}
		return s.writePages(ctx, repaged(pages, records))
	})
	return records, err
}

// repaged takes the forgotten trays out of the pages, and adds the new ones.
func repaged(pages []*page, records *record.Records) []*page {
	unplaced := map[*record.Tray]bool{}
	for _, tray := range records.Trays {
		unplaced[tray] = true
	}
	for _, p := range pages {
		p.trays = slices.DeleteFunc(p.trays, func(t *record.Tray) bool { return !unplaced[t] })
		for _, tray := range p.trays {
			delete(unplaced, tray)
		}
	}
	last := &page{}
	if len(pages) > 0 {
		last = pages[len(pages)-1]
	}
	for _, tray := range records.Trays {
		if !unplaced[tray] {
			continue
		}
		if last.number == 0 || len(last.trays) >= traysInPage {
			last = &page{number: last.number + 1}
			pages = append(pages, last)
		}
		last.trays = append(last.trays, tray)
	}
	return pages
}

// writePages goes in order, so that of two writers the one that loses does so at its first page.
func (s *Store) writePages(ctx context.Context, pages []*page) error {
	objects := make([]*corev1.ConfigMap, len(pages))
	var encoding errgroup.Group
	encoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range pages {
		encoding.Go(func() error { objects[i] = p.encode(); return nil })
	}
	_ = encoding.Wait() // none fails
	for i, p := range pages {
		object := objects[i]
		err := kube.Do(ctx, func(ctx context.Context) (err error) {
			switch {
			case p.stored == nil:
				_, err = s.configMaps().Create(ctx, object, metav1.CreateOptions{})
			case len(p.trays) == 0 && i < len(pages)-1:
				err = s.configMaps().Delete(ctx, object.Name, *metav1.NewRVDeletionPrecondition(object.ResourceVersion))
			case !bytes.Equal(object.BinaryData[recordKey], p.stored.BinaryData[recordKey]) || !bytes.Equal(object.BinaryData[pastKey], p.stored.BinaryData[pastKey]):
				_, err = s.configMaps().Update(ctx, object, metav1.UpdateOptions{})
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("storing ConfigMap %s: %w", object.Name, err)
		}
	}
	return nil
}

func (p *page) encode() *corev1.ConfigMap {
	briefs, pasts := make([]record.Tray, len(p.trays)), make([]record.Past, len(p.trays))
	for i, tray := range p.trays {
		briefs[i], pasts[i] = *tray, tray.Past
		briefs[i].Past = record.Past{}
	}
	number := strconv.Itoa(p.number)
	object := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:   "seatrial-trays-" + number,
			Labels: map[string]string{labelKind: string(kindTrays), labelFormat: strconv.Itoa(results.Version), labelPage: number},
		},
		BinaryData: map[string][]byte{recordKey: encode(briefs), pastKey: encode(pasts)},
	}
	if p.stored != nil {
		object.ResourceVersion = p.stored.ResourceVersion
	}
	return object
}
