package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// quarantineTime outlasts the Lease of a runner that died while it was tainting.
const quarantineTime = 100 * time.Second

// taintJudge says which taints a run that has ended leaves behind.
type taintJudge struct {
	header *results.Header
	nodes  map[string]verdict.Node
	unfit  map[string]verdict.Unfit
	// trays is nil if the records could not be brought up to date. They lack what the running runs have found.
	trays   map[string]*record.Tray
	running map[string]bool
	// waiting holds the run's nodes that stay quarantined with no fault that calls for it.
	waiting sets.Set[string]
}

// settleQuarantine makes the taints of the run's nodes follow their records, and adds what it did to the run's ending.
func (r *runner) settleQuarantine(ctx context.Context, run *results.Run, records *record.Records) {
	header := &run.Header
	j := &taintJudge{header: header, nodes: map[string]verdict.Node{}, unfit: map[string]verdict.Unfit{}, running: r.running, waiting: sets.New[string]()}
	if records != nil {
		j.trays = records.ByNode(header.Outline.Target.KubeconfigSecret)
	}
	mayLift := records != nil && slices.ContainsFunc(records.Trays, func(t *record.Tray) bool { return t.Present() && t.Service == fleet.Quarantined })
	tornDown := header.Outline.Target.KubeconfigSecret != "" && header.Environment.TeardownBegan
	if tornDown || (!header.Outline.Results.Quarantine && !mayLift) {
		return
	}
	cluster, err := r.target(header)
	if err != nil {
		run.Ending.Quarantine = &results.Quarantine{Failures: []string{"no taint was set or lifted: " + err.Error()}}
		return
	}
	decision := verdict.Decide(run)
	for _, node := range decision.Nodes {
		j.nodes[node.Name] = node
	}
	for _, node := range decision.Unfit() {
		j.unfit[node.Name] = node
	}
	ctx, cancel := context.WithTimeout(ctx, quarantineTime)
	defer cancel()
	done := r.keeper(header, cluster).Reconcile(ctx, j.wish)
	done.Waiting = slices.Sorted(maps.Keys(j.waiting))
	if len(slices.Concat(done.Held, done.Lifted, done.Waiting, done.Withheld, done.Failures)) > 0 {
		run.Ending.Quarantine = &done
	}
	for i, tray := range run.Ending.Comparison.KnownBad {
		if slices.Contains(done.Held, tray.Node) {
			run.Ending.Comparison.KnownBad[i].Service = fleet.Quarantined
		}
	}
}

func (j *taintJudge) wish(live *fleet.Node, holders sets.Set[string]) cause.List {
	node, ours := j.nodes[live.Name]
	if !ours {
		return nil
	}
	tray, own := j.trays[live.Name], j.header.UID
	dropEnded := func() {
		for holder := range holders {
			if j.trays != nil && (holder == own || !j.running[holder]) {
				holders.Delete(holder)
			}
		}
	}
	_, found := j.unfit[live.Name]
	switch causes := j.faultsOf(live); {
	case causes != nil:
		// Under its own name, so that a run which read the records a moment earlier lifts nothing.
		if j.header.Outline.Results.Quarantine && (found || len(holders) == 0) {
			dropEnded()
			holders.Insert(own)
		}
		return causes
	case tray == nil:
	case len(tray.Faults) == 0 && tray.Tested.UID == own && slices.Contains(notRed, node.Verdict) && (tray.Proven || len(tray.Swaps) == 0):
		// A swap closes a fault by itself, so new parts must be proven.
		dropEnded()
	case tray.Proven || !slices.ContainsFunc(tray.Swaps, func(s record.Swap) bool { return !s.At.Before(j.header.Started) }):
		// What the run held against it has been explained, or answered by another run. New parts must pass first.
		holders.Delete(own)
	}
	if j.waiting.Delete(live.Name); len(holders) > 0 {
		j.waiting.Insert(live.Name)
	}
	return nil
}

// notRed includes a node that passed some checks, and was left out of others.
var notRed = []results.NodeVerdict{results.NodePassed, results.NodeSlow, results.NodeLeftOut}

// faultsOf falls back on the run's own evidence.
func (j *taintJudge) faultsOf(live *fleet.Node) (causes cause.List) {
	if unfit := j.unfit[live.Name]; j.trays == nil && (unfit.UID == "" || unfit.Identity == live.Identity) {
		return unfit.Causes
	}
	if tray := j.trays[live.Name]; tray != nil {
		for _, fault := range tray.Faults {
			if !fault.Suspect {
				causes = causes.With(verdict.Unfitting(fault.Causes)...)
			}
		}
	}
	return causes
}
