package report

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
)

// Fleet is a namespace's records of trays, held against the cluster's nodes at one moment.
type Fleet struct {
	Namespace string
	At        time.Time
	Records   *record.Records
	// Nodes is nil if the user may not list them.
	Nodes []fleet.Node
	// Unrecorded names the runs that the stored records lack, and that were read as they stand.
	Unrecorded []string
	// Prover is the last run of the recipe that is most used to prove this cluster's trays. It is nil if there is none, or none is stored.
	Prover *results.Header
}

// ReadFleet writes nothing. Only the trays that have the name or serial sought are sure to have their Past.
func ReadFleet(ctx context.Context, cluster *kube.Cluster, sought string, now time.Time) (*Fleet, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	nodes := sync.OnceValues(func() ([]fleet.Node, error) { return live.List(ctx, cluster, nil) })
	go func() { _, _ = nodes() }()

	from, wanted := store.New(cluster), store.Brief
	unrecorded, err := from.UnrecordedRuns(ctx)
	if err != nil {
		return nil, err
	}
	if len(unrecorded) > 0 {
		wanted = store.Whole
	} else if sought != "" {
		// A tray may have taken the name since its last run.
		all, _ := nodes()
		named := fleet.ByName(all)[sought]
		wanted = func(t *record.Tray) bool {
			return likeness(t, sought) > unlike || named != nil && named.Machine == t.Machine
		}
	}
	f := &Fleet{Namespace: cluster.Namespace, At: now}
	if f.Records, err = from.StoredTrays(ctx, wanted); err != nil {
		return nil, err
	}
	if f.Nodes, err = nodes(); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, run := range unrecorded {
		if err := from.FoldRun(ctx, f.Records, run.UID, map[string][]fleet.Node{"": f.Nodes}); err != nil {
			return nil, err
		}
		f.Unrecorded = append(f.Unrecorded, run.Name)
	}
	if f.Nodes != nil {
		f.Records.Locate("", f.Nodes, now)
	}
	if uid := usualProver(f.Records); uid != "" {
		f.Prover, err = from.Header(ctx, uid)
	}
	return f, err
}

func usualProver(records *record.Records) (runUID string) {
	counts, latest := map[string]int{}, map[string]record.Prover{}
	for _, tray := range records.ByNode("") {
		if prover := tray.Prover; prover.Recipe != "" {
			if counts[prover.Recipe]++; prover.At.After(latest[prover.Recipe].At) {
				latest[prover.Recipe] = prover
			}
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return latest[slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })].UID
}
