package certificate

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// join holds a document while it is being made.
type join struct {
	runs       []*run
	acceptance *run
	outline    plan.Outline
	// terms holds those of the acceptance run's checks.
	terms map[string]*plan.Terms
	// trays are those of the fleet now, by rack and name. cluster stands in for a tray in the checks of scope once.
	trays   []*tray
	racks   map[string][]*tray
	cluster *tray
	covered map[coverage]bool
	peers   map[*measure]*Peers
}

// tray is what the runs tell of one record's hardware.
type tray struct {
	*record.Tray
	rack string
	// visits and outcomes are oldest first.
	visits   []visit
	outcomes []outcome
	// before is the tray whose place it took.
	before *tray
	swaps  []record.Swap
	// changed is when its hardware last did, and change says how. No pass from before then counts.
	changed time.Time
	change  string
	// absent says why it is not there, if it is not.
	absent string

	passes []outcome
	gaps   []gap
}

// visit is a tray in one run.
type visit struct {
	run *run
	*verdict.Node
}

// outcome is what one check of one run made of a tray.
type outcome struct {
	visit
	finding *verdict.Finding
}

func (o outcome) at() time.Time {
	if o.finding.Role == plan.RoleCapture {
		return endOf(o.run.stored)
	}
	return cmp.Or(o.finding.Started, o.run.Started)
}

// attempt is empty for a check that the run did not reach.
func (o outcome) attempt() *results.Attempt {
	return cmp.Or(o.run.attempts[results.AttemptID{Step: o.finding.Step, Lane: o.finding.Lane, Number: o.finding.Attempt}], &results.Attempt{})
}

func (t *tray) latest() visit { return t.visits[len(t.visits)-1] }

// identified is the last visit that tells which Node object it was. One that discovery turned away has only a name.
func (t *tray) identified() visit {
	for _, v := range slices.Backward(t.visits) {
		if v.UID != "" {
			return v
		}
	}
	return t.latest()
}

func newJoin(runs []*run, acceptance *run) *join {
	j := &join{
		runs: runs, acceptance: acceptance, outline: acceptance.Outline, cluster: &tray{Tray: &record.Tray{}},
		terms: acceptance.terms(), racks: map[string][]*tray{}, covered: map[coverage]bool{}, peers: map[*measure]*Peers{},
	}
	j.completeTerms()
	all := j.fold()
	for _, t := range all {
		j.noteChanges(t)
	}
	j.seat(all)
	return j
}

// fold leaves it to the tray records to say which hardware each node was, and which faults are still open.
func (j *join) fold() (all []*tray) {
	var records record.Records
	byRecord, alike := map[*record.Tray]*tray{}, sharingMachines(j.acceptance.decision.Nodes)
	for _, r := range j.runs {
		r.records = records.Fold(r.stored, r.decision, alike)
		nodes := map[string]*verdict.Node{}
		for i, node := range r.decision.Nodes {
			known := r.records[node.Name]
			if byRecord[known] == nil {
				byRecord[known] = &tray{Tray: known, rack: node.Rack}
				all = append(all, byRecord[known])
			}
			t := byRecord[known]
			nodes[node.Name], t.visits = &r.decision.Nodes[i], append(t.visits, visit{r, &r.decision.Nodes[i]})
		}
		for i := range r.decision.Findings {
			f := &r.decision.Findings[i]
			if check, _ := r.Outline.Check(f.Step); f.Role == plan.RoleCheck && check.Scope == plan.ScopeOnce && check.Skip == "" {
				j.cluster.outcomes = append(j.cluster.outcomes, outcome{visit{r, &verdict.Node{}}, f})
			}
			for _, name := range f.Nodes {
				if t := byRecord[r.records[name]]; t != nil {
					t.outcomes = append(t.outcomes, outcome{visit{r, nodes[name]}, f})
				}
			}
		}
		if r.namesRacksAs(j.acceptance) {
			for name, node := range nodes {
				t := byRecord[r.records[name]]
				t.rack = cmp.Or(node.Rack, t.rack)
			}
		}
	}
	// A Retry can come after a later run.
	for _, t := range append(slices.Clip(all), j.cluster) {
		slices.SortStableFunc(t.outcomes, func(a, b outcome) int { return a.at().Compare(b.at()) })
	}
	return all
}

// sharingMachines lists the nodes whose firmware UUID identifies nothing, which a run on only one of them cannot tell.
func sharingMachines(nodes []verdict.Node) (alike []fleet.Node) {
	bearers := map[string]int{}
	for _, node := range nodes {
		bearers[node.Machine]++
	}
	for _, node := range nodes {
		if node.Machine != "" && bearers[node.Machine] > 1 {
			alike = append(alike, fleet.Node{Identity: node.Identity})
		}
	}
	return alike
}

func (t *tray) changedAt(at time.Time, how string) {
	if at.After(t.changed) {
		t.changed, t.change = at, how
	}
}

// noteChanges doubts more than a record does. That keeps a tray whose host has changed around the same GPUs, or of which only the name is known.
func (j *join) noteChanges(t *tray) {
	t.swaps = slices.Clone(t.Swaps)
	t.noteSerials()
	var last fleet.Identity
	for _, v := range t.visits {
		identified := t.Machine != "" || len(t.Parts.GPUs) > 0
		if v.UID != "" && last.UID != "" && (v.Machine != last.Machine || v.UID != last.UID && !identified) {
			t.swaps = append(t.swaps, record.Swap{
				Occasion: results.Occasion{Run: v.run.Name, UID: v.run.UID, At: v.run.Started},
				Old:      cause.Part{Kind: cause.Host, UUID: cmp.Or(last.Machine, last.UID)}, New: cause.Part{Kind: cause.Host, UUID: cmp.Or(v.Machine, v.UID)},
			})
		}
		if v.UID != "" {
			last = v.Identity
		}
	}
	slices.SortStableFunc(t.swaps, func(a, b record.Swap) int { return a.At.Compare(b.At) })
	for _, swap := range t.swaps {
		t.changedAt(swap.At, "run "+swap.Run+" found new hardware ("+Describe(swap)+"), which has not passed")
	}

	for _, v := range t.visits {
		change := v.run.decision.Changed[v.Name]
		// What became of a node by the end of a run, only a later run can tell. Nor is it known when GPUs were swapped that the witness did not see.
		switch {
		case change.Has(cause.NodeGone) && v == t.latest():
			t.absent = "it left the cluster during run " + v.run.Name
		case change.Has(cause.NodeGone, cause.NodeReplaced) && v == t.identified(), change.Has(cause.GPUsReplaced) && len(v.Tray.GPUs) == 0:
			t.changedAt(endOf(v.run.stored), "its hardware changed during run "+v.run.Name+", and has not passed since")
		}
	}
	for _, r := range j.runs {
		if r.Recipe == j.acceptance.Recipe && r.Started.After(t.latest().run.Started) && r.lists(t.rack) {
			t.absent = "run " + r.Name + " no longer found it"
		}
	}
}

// noteSerials finds the swaps that the witness did not see. Tools list serials in their own ways, so only one check's are compared.
func (t *tray) noteSerials() {
	last := map[string]outcome{}
	for _, o := range t.outcomes {
		serials, before := o.finding.Facts[evidence.FactGPUSerials], last[o.finding.Step]
		if serials == "" || !o.finding.Alone() {
			continue
		}
		last[o.finding.Step] = o
		if before.finding == nil || !verdict.IsSwap(before.finding.Facts[evidence.FactGPUSerials], serials) {
			continue
		}
		if !slices.ContainsFunc(t.swaps, func(s record.Swap) bool {
			return s.New.Kind == cause.GPU && s.At.After(before.at()) && !s.At.After(o.at())
		}) {
			t.swaps = append(t.swaps, record.Swap{
				Occasion: results.Occasion{Run: o.run.Name, UID: o.run.UID, At: o.at()},
				Old:      cause.Part{Kind: cause.GPU, Serial: before.finding.Facts[evidence.FactGPUSerials]}, New: cause.Part{Kind: cause.GPU, Serial: serials},
			})
		}
	}
}

// seat finds the fleet: what the acceptance recipe has targeted, each tray followed to the one that took its place.
func (j *join) seat(all []*tray) {
	named, inRack := map[string][]*tray{}, map[string][]*tray{}
	for _, t := range all {
		named[t.Node], inRack[t.rack] = append(named[t.Node], t), append(inRack[t.rack], t)
	}
	names := sets.New[string]()
	for _, r := range j.runs {
		for _, node := range r.decision.Nodes {
			if r.Recipe == j.acceptance.Recipe && !node.Partner && !r.Started.Before(j.acceptance.Started) {
				names.Insert(node.Name)
			}
		}
	}
	targeted := func(v visit) bool { return names.Has(v.Name) && !v.run.Started.Before(j.acceptance.Started) }
	seated := map[*tray]bool{}
	for _, t := range all {
		if !slices.ContainsFunc(t.visits, targeted) {
			continue
		}
		for !seated[t] {
			seated[t] = true
			candidates := slices.Concat(named[t.Node], inRack[t.rack])
			// The record of a tray that is gone is one whose name another has. If no successor is found, the fleet is a tray short.
			if at := slices.IndexFunc(candidates, func(next *tray) bool { return next.before == nil && next.succeeds(t) }); at >= 0 {
				t = candidates[at].takes(t)
			} else if t.Present() {
				j.trays = append(j.trays, t)
			}
		}
	}
	slices.SortFunc(j.trays, func(a, b *tray) int {
		return cmp.Or(cmp.Compare(a.rack, b.rack), cmp.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID))
	})
	for _, t := range j.trays {
		j.racks[t.rack] = append(j.racks[t.rack], t)
	}
}

// succeeds holds for a newcomer with the old tray's name or slot, or in its rack once it has left, if no slot says otherwise.
func (t *tray) succeeds(old *tray) bool {
	switch own, other := t.Parts, old.Parts; {
	case !t.visits[0].run.Started.After(old.latest().run.Started):
		return false
	case t.Node == old.Node:
		return true
	case own.Slot != "" && other.Slot != "":
		return own.Slot == other.Slot && own.RackSerial == other.RackSerial
	}
	return old.absent != "" && len(t.Swaps) == 0
}

// takes puts the tray in an old one's place.
func (t *tray) takes(old *tray) *tray {
	first := t.visits[0].run
	if t.before = old; t.rack == "" || !slices.ContainsFunc(t.visits, func(v visit) bool { return v.run.namesRacksAs(old.visits[0].run) }) {
		t.rack = old.rack
	}
	if !slices.ContainsFunc(t.swaps, func(s record.Swap) bool { return s.Replaces == old.ID }) {
		whole := func(t *tray) cause.Part {
			return cause.Part{Kind: cause.Host, ID: t.Node, UUID: t.Machine, Serial: t.Serials()}
		}
		swap := record.Swap{Occasion: results.Occasion{Run: first.Name, UID: first.UID, At: first.Started}, Old: whole(old), New: whole(t), Replaces: old.ID}
		t.swaps = slices.Insert(t.swaps, 0, swap)
		t.changedAt(swap.At, "it has taken the place of "+old.Node+", and has not passed")
	}
	return t
}

// Describe puts a swap into words, with both serials.
func Describe(swap record.Swap) string {
	name := map[cause.PartKind]string{cause.GPU: "GPU", cause.NIC: "NIC", cause.Host: "the host"}[swap.New.Kind] + " " + swap.New.ID
	if swap.Replaces != "" {
		name = "the whole tray"
	}
	mark := func(own, other cause.Part) string {
		// The two GPUs of a superchip share a serial.
		if own.Serial != "" && own.Serial != other.Serial {
			return own.Serial
		}
		return cmp.Or(own.UUID, own.ID, "unknown")
	}
	return text.Line(name+": "+mark(swap.Old, swap.New)+" replaced by "+mark(swap.New, swap.Old), longestLine)
}
