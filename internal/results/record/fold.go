package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// Fold takes in a run that has ended, and gives the record of each of its nodes. Runs may come in any order, and more than once.
// The records must have been read with their Past. live is all the cluster's nodes as they are now, or nil if they are not at hand.
func (r *Records) Fold(run *results.Run, decision *verdict.Decision, live []fleet.Node) map[string]*Tray {
	f := newFolding(run, decision)
	sightings, cluster := sightingsOf(run.Survey, decision, live), run.Header.Outline.Target.KubeconfigSecret
	x := r.index(cluster)
	found := x.match(sightings)
	r.see(cluster, x, sightings, found, f.occasion(run.Header.Started))
	for _, tray := range found {
		if slices.ContainsFunc(tray.Faults, func(fault results.Fault) bool { return fault.Bars != nil }) {
			f.lagging++
		}
	}
	trays := make(map[string]*Tray, len(found))
	for i, node := range decision.Nodes {
		trays[node.Name] = found[i]
		f.into(found[i], node)
	}
	// A tray that the run left alone learns too that its fault's check is gone.
	for _, tray := range r.Trays {
		f.markOrphans(tray)
	}
	return trays
}

// sightingsOf takes from the cluster the identity of a node that discovery turned away, unless it has been replaced since.
func sightingsOf(survey *fleet.Survey, decision *verdict.Decision, live []fleet.Node) []sighting {
	now, known, inRun := fleet.ByName(live), machinesOf(live), bearers{}
	for _, node := range decision.Nodes {
		inRun.add(node.Identity)
	}
	sightings := make([]sighting, len(decision.Nodes))
	for i, node := range decision.Nodes {
		sightings[i] = sighting{name: node.Name, gpus: node.Tray.GPUs}
		switch {
		case node.UID == "":
			sightings[i].machine = known.of(now[node.Name])
			if then := survey.FailedMachines[node.Name]; then != "" && sightings[i].machine != "" && !known.shared(then) {
				sightings[i].machine = then
			}
		case inRun[node.Machine] != "" && !known.shared(node.Machine):
			sightings[i].machine = node.Machine
		}
	}
	return sightings
}

// folding is a run, indexed by node.
type folding struct {
	run      *results.Run
	header   *results.Header
	decision *verdict.Decision
	states   map[string][]results.TrayState
	findings map[string][]*verdict.Finding
	charges  map[string][]verdict.Charge
	// own holds the values that were measured of one node, the worst of each metric. outliers holds those that fail it.
	own      map[checkOnNode]map[string]float64
	outliers map[checkOnNode][]results.Outlier
	unread   map[checkOnNode][]witness.Unread
	// measured counts the nodes that each check has values of, and lagging those that came into the run as outliers.
	measured map[string]int
	lagging  int
}

type checkOnNode struct{ check, node string }

func newFolding(run *results.Run, decision *verdict.Decision) *folding {
	f := &folding{
		run: run, header: &run.Header, decision: decision, states: run.TrayHistory(),
		findings: map[string][]*verdict.Finding{}, charges: map[string][]verdict.Charge{}, measured: map[string]int{},
		own: map[checkOnNode]map[string]float64{}, outliers: map[checkOnNode][]results.Outlier{}, unread: map[checkOnNode][]witness.Unread{},
	}
	for i := range decision.Findings {
		finding := &decision.Findings[i]
		if finding.Role != plan.RoleCheck {
			continue
		}
		for _, node := range finding.Nodes {
			f.findings[node] = append(f.findings[node], finding)
		}
		for _, seen := range finding.Witnessed {
			if seen.Unread != nil {
				f.unread[checkOnNode{finding.Step, seen.Node}] = seen.Unread
			}
		}
		if len(finding.Metrics) > 0 {
			f.measured[finding.Step] += len(finding.Nodes)
		}
	}
	for _, bad := range decision.BadNodes {
		f.charges[bad.Node] = bad.Charges()
	}
	for _, m := range decision.Measures {
		if key := (checkOnNode{m.Check, m.Node}); m.PartKind != "" {
			if f.own[key] == nil {
				f.own[key] = map[string]float64{}
			}
			if worst, measured := f.own[key][m.Metric]; measured {
				m.Value = m.Better().Worse(worst, m.Value)
			}
			f.own[key][m.Metric] = m.Value
		}
	}
	for _, o := range decision.Outliers {
		if key := (checkOnNode{o.Check, o.Node}); o.PartKind != "" || o.GangNodes == 1 {
			f.outliers[key] = append(f.outliers[key], o)
		}
	}
	return f
}

func (f *folding) occasion(at time.Time) results.Occasion {
	return results.Occasion{Run: f.header.Name, UID: f.header.UID, At: cmp.Or(at, f.header.Started)}
}

func (f *folding) into(tray *Tray, node verdict.Node) {
	isLatest := !f.header.Started.Before(tray.Seen)
	if isLatest || tray.Rack == "" {
		tray.Rack = cmp.Or(node.Rack, tray.Rack)
	}
	for _, state := range f.states[node.Name] {
		tray.read(state.Tray, f.occasion(state.Attempt.Started))
	}
	for _, finding := range f.findings[node.Name] {
		f.noteResult(tray, node.Name, finding)
		f.noteFacts(tray, finding)
	}
	if node.Verdict.Tested() && len(f.header.Parameters.Checks) == 0 && f.header.Started.After(tray.Covered) {
		tray.Covered = f.header.Started
	}
	if f.header.Outline.LoadsGPUs() && f.header.Started.After(tray.Prover.At) {
		tray.Prover = Prover{f.occasion(f.header.Started), f.header.Recipe}
	}
	tray.completeSwap()
	f.notePlan(tray, isLatest)
	f.noteCounters(tray, node)

	tray.settle()
	// A Retry may have moved the blame, as to a switch. The run no longer speaks for a node that has changed.
	if f.decision.Changed[node.Name] == nil {
		tray.Faults = slices.DeleteFunc(tray.Faults, func(fault results.Fault) bool {
			return fault.First.UID == f.header.UID && fault.Latest.UID == f.header.UID && !f.stillCharges(node.Name, fault)
		})
	}
	for _, charge := range f.charges[node.Name] {
		tray.charge(f.faultOf(node.Name, charge))
	}
	tray.Proven = tray.isProven()
}

func (f *folding) noteFacts(tray *Tray, finding *verdict.Finding) {
	if len(tray.Parts.GPUs) > 0 || !finding.Alone() || finding.Started.Before(tray.Tested.At) && tray.Tested.UID != f.header.UID {
		return
	}
	for fact, value := range finding.Facts {
		if fact == evidence.FactGPUName || strings.HasSuffix(fact, "Serials") || strings.HasSuffix(fact, "Version") {
			if tray.Facts == nil {
				tray.Facts = map[string]string{}
			}
			tray.Facts[fact] = value
		}
	}
}

func (f *folding) noteCounters(tray *Tray, node verdict.Node) {
	counts := map[string]float64{}
	for _, gpu := range node.Tray.GPUs {
		counts[LifetimeUncorrectedECC] += float64(gpu.Lifetime.UncorrectedECC)
		counts[LifetimeCorrectedECC] += float64(gpu.Lifetime.CorrectedECC)
		counts[LifetimeRemappedRows] += float64(gpu.Lifetime.RemappedRows)
	}
	for _, finding := range f.findings[node.Name] {
		for metric, value := range finding.Metrics {
			switch before, counted := counts[metric]; {
			case !finding.Alone() || !witness.Gives(metric):
			case metric == witness.MetricTempMargin && counted:
				counts[metric] = min(before, value)
			default:
				counts[metric] += value
			}
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(counts)) {
		like := Trend{Metric: metric, Better: plan.Lower}
		if metric == witness.MetricTempMargin {
			like.Better = plan.Higher
		}
		tray.Past.plot(like, f.header.Started, counts[metric])
	}
}

// isProven looks for a recipe of which the tray's present parts have passed every node and rack check, and a check that loads all its GPUs.
func (t *Tray) isProven() bool {
	loaded, lacking := sets.New[string](), sets.New[string]()
	for _, r := range t.Past.Results {
		switch passed := r.Passed() && len(t.swapsAfter(r.At)) == 0; {
		case passed && r.Rigor.LoadsGPUs && r.Rigor.Depth[plan.DepthGPUs] >= len(t.Parts.GPUs):
			loaded.Insert(r.Recipe)
		case !passed && r.Scope.InRack():
			lacking.Insert(r.Recipe)
		}
	}
	return !lacking.IsSuperset(loaded)
}
