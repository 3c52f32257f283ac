package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// statusFormat is the version of the JSON of a Status and of a TrayHistory. Within it fields may be added, never changed.
const statusFormat = 1

const (
	// Untested is the standing of a GPU node on which no check has come to a verdict.
	Untested record.Standing = "untested"
	// gone is the service of a tray that has left the cluster, or was replaced.
	gone fleet.Service = "gone"
)

var standings = []record.Standing{record.Bad, record.Suspect, Untested, record.Unproven, record.Good}

// Status is the fleet now.
type Status struct {
	Format    int       `json:"format"`
	Namespace string    `json:"namespace"`
	At        time.Time `json:"at"`
	// Standing is the worst among the trays that can take work.
	Standing record.Standing         `json:"standing"`
	Counts   map[record.Standing]int `json:"counts"`
	Notices  []string                `json:"notices,omitempty"`
	Commands []Command               `json:"commands,omitempty"`
	// Trays are in the order of their racks and names. Gone ones count for nothing, and the last seen come first.
	Trays []*TrayStatus `json:"trays"`
	Gone  []*TrayStatus `json:"gone,omitempty"`
}

// TrayStatus is one tray now.
type TrayStatus struct {
	Node     string          `json:"node"`
	Cluster  string          `json:"cluster,omitempty"`
	ID       string          `json:"id,omitempty"`
	Standing record.Standing `json:"standing"`
	// Service is empty if nobody has looked.
	Service    fleet.Service `json:"service,omitempty"`
	NotReady   bool          `json:"notReady,omitempty"`
	Rack       string        `json:"rack,omitempty"`
	RackSerial string        `json:"rackSerial,omitempty"`
	Slot       string        `json:"slot,omitempty"`
	Machine    string        `json:"machine,omitempty"`
	Serials    []string      `json:"gpuSerials,omitempty"`
	LastTest   LastTest      `json:"lastTest,omitzero"`
	// LastSeen and Replaced are set only for a tray that is gone.
	LastSeen time.Time   `json:"lastSeen,omitzero"`
	Replaced bool        `json:"replaced,omitempty"`
	Faults   []OpenFault `json:"faults,omitempty"`

	record *record.Tray
	labels labels.Set
	// guessedRack says that no run has named its rack, so that a command cannot.
	guessedRack bool
}

// LastTest is the last check that came to a verdict on a tray.
type LastTest struct {
	results.Occasion
	Recipe string `json:"recipe"`
}

// OpenFault is a fault, and the command that can close it.
type OpenFault struct {
	results.Fault
	Command string `json:"command,omitempty"`
}

// TakesWork holds for a node that is not Ready too, since it may be at any moment.
func (t *TrayStatus) TakesWork() bool { return t.Service != gone && !t.Service.Out() }

// RackName tells apart the racks of different clusters.
func (t *TrayStatus) RackName() string { return oneLine(strings.Join(present(t.Cluster, t.Rack), "/")) }

// Urgency is lowest for a bad tray that takes work, and highest for a good one that does.
func (t *TrayStatus) Urgency() int {
	rank := slices.Index(standings, t.Standing)
	switch {
	case t.TakesWork() && t.Standing == record.Good:
		return 3 * len(standings)
	case t.TakesWork() && len(t.Faults) > 0:
		return rank - len(standings)
	case t.TakesWork() || len(t.Faults) > 0:
		return rank
	}
	return rank + len(standings)
}

// Trays lists every tray that has a record, and every GPU node that has none.
func (f *Fleet) Trays() []*TrayStatus {
	var trays []*TrayStatus
	nodes, replaced, rackOfClique := fleet.ByName(f.Nodes), map[string]bool{}, map[string]string{}
	for _, tray := range f.Records.Trays {
		for _, swap := range tray.Swaps {
			replaced[swap.Replaces] = true
		}
	}
	for _, tray := range f.Records.Trays {
		t := f.statusOf(tray)
		if !tray.Present() {
			t.Service, t.LastSeen, t.Replaced = gone, tray.Seen, replaced[tray.ID]
		} else if node := nodes[tray.Node]; node != nil && tray.Cluster == "" {
			t.NotReady, t.labels = !node.Ready, node.Labels
			if clique := node.Labels[fleet.CliqueLabel]; clique != "" && tray.Rack != "" {
				rackOfClique[clique] = tray.Rack
			}
		}
		trays = append(trays, t)
	}
	recorded := f.Records.ByNode("")
	for _, node := range fleet.Targeted(f.Nodes, plan.Target{}) {
		if clique := node.Labels[fleet.CliqueLabel]; recorded[node.Name] == nil {
			trays = append(trays, &TrayStatus{
				Node: node.Name, Standing: Untested, Service: node.Service(), NotReady: !node.Ready, Rack: cmp.Or(rackOfClique[clique], clique), Machine: node.Machine,
				record: &record.Tray{Node: node.Name}, labels: node.Labels, guessedRack: rackOfClique[clique] == "",
			})
		}
	}
	slices.SortStableFunc(trays, func(a, b *TrayStatus) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Node, b.Node))
	})
	return trays
}

func (f *Fleet) statusOf(tray *record.Tray) *TrayStatus {
	t := &TrayStatus{
		Node: tray.Node, Cluster: tray.Cluster, ID: tray.ID, Standing: tray.Standing(), Service: tray.Service,
		Rack: tray.Rack, RackSerial: tray.Parts.RackSerial, Slot: tray.Parts.Slot, Machine: tray.Machine,
		Serials: present(strings.Split(tray.Serials(), ",")...), LastTest: LastTest{tray.Tested, tray.TestedBy}, record: tray,
	}
	if t.Standing == record.Unproven && tray.Tested.At.IsZero() {
		// The record of a new tray may have been made just now, and the stored one will have another ID.
		t.Standing, t.ID = Untested, ""
	}
	for _, fault := range tray.Faults {
		open := OpenFault{Fault: fault}
		if tray.Present() {
			open.Command = fault.Remedy(f.Namespace, tray.Node, tray.Rack)
		}
		t.Faults = append(t.Faults, open)
	}
	return t
}

// Choice narrows a status. The zero value takes every tray.
type Choice struct {
	Rack string
	// Selector leaves out every tray that has no Node in this cluster.
	Selector labels.Selector
}

func (c Choice) takes(t *TrayStatus) bool {
	return (c.Rack == "" || c.Rack == t.Rack) && (c.Selector == nil || t.labels != nil && c.Selector.Matches(t.labels))
}

// Status sums up the chosen trays.
func (f *Fleet) Status(choice Choice) *Status {
	s := &Status{Format: statusFormat, Namespace: f.Namespace, At: f.At, Counts: map[record.Standing]int{}, Trays: []*TrayStatus{}}
	for _, standing := range standings {
		s.Counts[standing] = 0
	}
	for _, t := range f.Trays() {
		switch {
		case !choice.takes(t):
		case t.Service == gone:
			s.Gone = append(s.Gone, t)
		default:
			s.Trays = append(s.Trays, t)
			s.Counts[t.Standing]++
		}
	}
	slices.SortStableFunc(s.Gone, func(a, b *TrayStatus) int { return b.LastSeen.Compare(a.LastSeen) })
	s.Standing, s.Notices = s.worstAtWork(), f.notices(s.Trays)
	f.adviseProof(s)
	if s.Standing == record.Good && f.Nodes == nil {
		s.Standing = record.Unproven
	}
	return s
}

// worstAtWork is good only on evidence: where no tray takes work, all must be good.
func (s *Status) worstAtWork() record.Standing {
	for _, standing := range standings {
		if slices.ContainsFunc(s.Trays, func(t *TrayStatus) bool { return t.Standing == standing && t.TakesWork() }) {
			return standing
		}
	}
	if len(s.Trays) > 0 && s.Counts[record.Good] == len(s.Trays) {
		return record.Good
	}
	return record.Unproven
}

func (f *Fleet) notices(trays []*TrayStatus) []string {
	var notices, clusters []string
	if f.Nodes == nil {
		notices = append(notices, "you may not list nodes, so cordons and taints are as the last run found them, and new, replaced and removed nodes do not show")
	}
	for _, t := range trays {
		clusters = append(clusters, t.Cluster)
	}
	for _, secret := range present(text.Distinct(clusters)...) {
		notices = append(notices, fmt.Sprintf("the nodes of the cluster in Secret %s are as its last run found them", secret))
	}
	if len(f.Unrecorded) > 0 {
		notices = append(notices, "runs that are under way, were terminated or are older than the records count as they stand: "+text.Some(f.Unrecorded, verdict.MostNodesInLine))
	}
	return notices
}

// adviseProof covers the trays that lack proof and have no fault. It takes their racks, without which no rack check can prove them.
func (f *Fleet) adviseProof(s *Status) {
	lacking := s.where(func(t *TrayStatus) bool {
		return t.Cluster == "" && (t.Standing == Untested || t.Standing == record.Unproven)
	})
	if len(lacking) == 0 {
		return
	}
	if f.Prover == nil {
		s.Notices = append(s.Notices, "only a recipe that puts the GPUs under load can prove a tray: run one with a check such as gpu-burn, or give a check of your own `loadsGPUs: true`")
		return
	}
	selected := sets.New[string]()
	for _, node := range fleet.Targeted(f.Nodes, f.Prover.Outline.Target) {
		selected.Insert(node.Name)
	}
	var wanted results.Parameters
	var others []string
	for _, t := range lacking {
		switch {
		case f.Nodes != nil && !selected.Has(t.Node):
			others = append(others, t.Node)
			continue
		case t.Rack == "" || t.guessedRack:
			wanted.Nodes = append(wanted.Nodes, t.Node)
		default:
			wanted.Racks = append(wanted.Racks, t.Rack)
		}
		wanted.IncludeCordoned = wanted.IncludeCordoned || !t.TakesWork()
	}
	if others != nil {
		s.Notices = append(s.Notices, fmt.Sprintf("recipe %s does not select %s: widen its target, or narrow this list with --selector", f.Prover.Recipe, text.Some(others, verdict.MostNodesInLine)))
	}
	if wanted.Racks = text.Distinct(wanted.Racks); !wanted.Narrows() {
		return
	}
	if len(wanted.Nodes)+len(wanted.Racks) > mostNamesInCommand {
		wanted.Nodes, wanted.Racks = nil, nil
	}
	header := *f.Prover
	header.Namespace = s.Namespace
	s.Commands = []Command{{"test the untested and unproven", header.SubmitCommand(wanted)}}
}

// Racks cuts the trays into racks.
func (s *Status) Racks() [][]*TrayStatus {
	return text.Stretches(s.Trays, func(a, b *TrayStatus) bool { return a.Cluster == b.Cluster && a.Rack == b.Rack })
}

// ByUrgency puts first the tray that needs someone most.
func ByUrgency(a, b *TrayStatus) int { return a.Urgency() - b.Urgency() }
