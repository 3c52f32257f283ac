package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	// recordsTime leaves the verdict step time to store its verdict. Earlier runs are read only in its first half.
	// An update of 10,000 trays takes up to a minute, and starts again if another run writes first.
	recordsTime = 3 * time.Minute
	// lastLook is how long a cluster gets to answer after teardown.
	lastLook = 15 * time.Second
	// These keep the ending within its ConfigMap.
	mostKnownBad    = 500
	mostKnownFaults = 4
	mostKnownCauses = 3
)

// remember takes the run into the trays' records, and adds to its comparison what they hold against any tray.
// It returns nil, and the run cannot be green, if they could not be brought up to date.
func (r *runner) remember(ctx context.Context, run *results.Run) *record.Records {
	ctx, cancel := context.WithTimeout(ctx, recordsTime)
	defer cancel()
	found, decision := run.Ending.Comparison, verdict.Decide(run)
	records, err := r.updateRecords(ctx, run, decision)
	if records != nil {
		found.KnownBad, found.KnownBadCount = knownBad(records, &run.Header, decision)
	}
	if r.recordsLag = err != nil; r.recordsLag {
		found.Problems = append(found.Problems, "the trays' records are not up to date, so a bad tray may be missing here: "+err.Error())
		return nil
	}
	return records
}

// updateRecords also takes in the runs that have ended without doing so. With an error, it may still give the records as they are.
func (r *runner) updateRecords(ctx context.Context, run *results.Run, decision *verdict.Decision) (*record.Records, error) {
	now, name := time.Now().UTC(), run.Header.Outline.Target.KubeconfigSecret
	nodes, err := r.allNodes(ctx, &run.Header, decision)
	if err != nil {
		return nil, err
	}
	// In this order, a run that is not running has stored all that is listed of it.
	running, err := r.home.RunningWorkflows(ctx, "")
	if err != nil {
		return nil, err
	}
	r.running = running
	unrecorded, err := r.store.UnrecordedRuns(ctx)
	if err != nil {
		return nil, err
	}
	unrecorded = slices.DeleteFunc(unrecorded, func(other store.Unrecorded) bool { return running[other.UID] && other.UID != r.run.UID })
	var taken []store.Unrecorded
	var lacking error
	records, err := r.store.UpdateTrays(ctx, func(records *record.Records) error {
		taken, lacking = nil, nil
		for _, other := range unrecorded {
			var err error
			switch {
			case other.UID == r.run.UID:
			case time.Since(now) > recordsTime/2:
				err = fmt.Errorf("there was no time to read run %s; the next run goes on from there", other.Name)
			default:
				err = r.store.FoldRun(ctx, records, other.UID, map[string][]fleet.Node{name: nodes})
			}
			if err == nil {
				taken = append(taken, other)
			} else if lacking == nil {
				lacking = err
			}
		}
		records.Fold(run, decision, nodes)
		records.Locate(name, nodes, now)
		records.Forget(now)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, other := range taken {
		// Without its mark a run is only read once more.
		r.warn(r.store.MarkRecorded(ctx, other))
	}
	return records, lacking
}

// allNodes lists the cluster under test. If teardown has removed that cluster, the run's own nodes stand for it.
func (r *runner) allNodes(ctx context.Context, header *results.Header, decision *verdict.Decision) (nodes []fleet.Node, err error) {
	mayBeGone := header.Outline.Target.KubeconfigSecret != "" && header.Environment.TeardownBegan
	if mayBeGone {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lastLook)
		defer cancel()
	}
	cluster, err := r.target(header)
	if err == nil {
		nodes, err = live.List(ctx, cluster, nil)
	}
	if err == nil || !mayBeGone {
		return nodes, err
	}
	for _, node := range decision.Nodes {
		nodes = append(nodes, fleet.Node{Identity: node.Identity, Ready: true})
	}
	return nodes, nil
}

// knownBad leaves out a tray of which the run's own findings tell all.
func knownBad(records *record.Records, header *results.Header, decision *verdict.Decision) (listed []results.KnownBad, count int) {
	told := sets.New[string]()
	for _, node := range decision.BadNodes {
		if !decision.Excuses(node.Node) {
			told.Insert(node.Node)
		}
	}
	all := records.KnownBad(func(tray *record.Tray) bool {
		isOlder := slices.ContainsFunc(tray.Faults, func(f results.Fault) bool { return f.First.UID != header.UID })
		return tray.Cluster == header.Outline.Target.KubeconfigSecret && (isOlder || !told.Has(tray.Node))
	})
	listed = all[:min(len(all), mostKnownBad)]
	for i := range listed {
		faults := listed[i].Faults[:min(len(listed[i].Faults), mostKnownFaults)]
		for k := range faults {
			faults[k].Causes = faults[k].Causes[:min(len(faults[k].Causes), mostKnownCauses)]
		}
		listed[i].Faults = faults
	}
	return listed, len(all)
}

// recollection is the records of the nodes that discovery has found, by name.
type recollection map[string]*record.Tray

// recall marks the nodes that have open faults. Without the records the run still tests, and its verdict step says what is wrong with them.
func (r *runner) recall(ctx context.Context, header *results.Header, nodes []fleet.Node) recollection {
	target := header.Outline.Target
	if !header.IsRoutine() && target.Partners == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	records, err := r.store.StoredTrays(ctx, store.Brief)
	if r.warn(err); err != nil {
		return nil
	}
	records.Locate(target.KubeconfigSecret, nodes, time.Now().UTC())
	trays := records.ByNode(target.KubeconfigSecret)
	for i := range nodes {
		nodes[i].Faulty = trays[nodes[i].Name] != nil && len(trays[nodes[i].Name].Faults) > 0
	}
	return trays
}

// arrange tells a routine run which of its nodes are sidelined, and in which order to take them.
func (known recollection) arrange(header *results.Header, survey *fleet.Survey) {
	if !header.IsRoutine() {
		return
	}
	var names []string
	for _, rack := range survey.Racks {
		names = append(names, rack.NodeNames()...)
	}
	slices.SortStableFunc(names, func(a, b string) int { return record.MostUrgent(known[a], known[b]) })
	turns := make(map[string]int, len(names))
	for i, name := range names {
		turns[name] = i
	}
	for i, rack := range survey.Racks {
		for _, node := range rack.Nodes {
			survey.Racks[i].Turns = append(survey.Racks[i].Turns, turns[node.Name])
		}
	}
	for _, node := range slices.Concat(survey.Failed, survey.LeftOut) {
		names = append(names, node.Node)
	}
	for _, name := range names {
		if tray := known[name]; tray != nil && tray.Standing() == record.Bad && tray.Service.Out() {
			survey.Sidelined = append(survey.Sidelined, name)
		}
	}
	if len(survey.Sidelined) > 0 {
		slices.Sort(survey.Sidelined)
		survey.Notices = append(survey.Notices, "bad and out of service, so in no gang and no part of the verdict: "+text.Some(survey.Sidelined, verdict.MostNodesInLine))
	}
}
