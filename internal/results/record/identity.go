package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// How long the record of a tray that has left is kept. A faulty one may come back from its vendor.
const (
	keepGone       = 30 * 24 * time.Hour
	keepGoneFaulty = 400 * 24 * time.Hour
)

// sighting is a node as a run or the cluster shows it. A Node's UID is no part of it, since a node can register again.
type sighting struct {
	name, machine string
	gpus          []witness.GPU
}

// index finds the records that a sighting may be of.
type index struct {
	byGPU             map[string]*Tray
	byMachine, byName map[string][]*Tray
}

func (r *Records) index(cluster string) index {
	trays := slices.Clone(r.Trays)
	slices.SortStableFunc(trays, likeliestFirst)
	x := index{map[string]*Tray{}, map[string][]*Tray{}, map[string][]*Tray{}}
	for _, tray := range trays {
		for _, gpu := range tray.Parts.GPUs {
			if other := x.byGPU[gpu.UUID]; other == nil || other.Read.Before(tray.Read) {
				x.byGPU[gpu.UUID] = tray
			}
		}
		x.byMachine[tray.Machine] = append(x.byMachine[tray.Machine], tray)
		if tray.Cluster == cluster {
			x.byName[tray.Node] = append(x.byName[tray.Node], tray)
		}
	}
	delete(x.byGPU, "")
	delete(x.byMachine, "")
	return x
}

// match gives each sighting its record, or nil. The GPUs go first, since a cloud gives the same tray a new firmware UUID with each instance.
func (x index) match(sightings []sighting) []*Tray {
	found, taken := make([]*Tray, len(sightings)), map[*Tray]bool{}
	for _, candidates := range []func(sighting) []*Tray{x.withGPUs, x.withNameAndMachine, x.withMachine, x.withName} {
		for i, seen := range sightings {
			if found[i] != nil {
				continue
			}
			if free := slices.DeleteFunc(slices.Clone(candidates(seen)), func(t *Tray) bool { return taken[t] }); len(free) > 0 {
				found[i], taken[free[0]] = free[0], true
			}
		}
	}
	return found
}

// withGPUs needs most of the GPUs of both, so that a GPU that was moved does not take its old tray's record along.
func (x index) withGPUs(seen sighting) []*Tray {
	shared := map[*Tray]int{}
	for _, gpu := range seen.gpus {
		if tray := x.byGPU[gpu.UUID]; tray != nil {
			if shared[tray]++; 2*shared[tray] > max(len(seen.gpus), len(tray.Parts.GPUs)) {
				return []*Tray{tray}
			}
		}
	}
	return nil
}

func (x index) withNameAndMachine(seen sighting) []*Tray {
	return slices.DeleteFunc(slices.Clone(x.withMachine(seen)), func(t *Tray) bool { return t.Node != seen.name })
}

func (x index) withMachine(seen sighting) []*Tray { return x.byMachine[seen.machine] }

func (x index) withName(seen sighting) []*Tray {
	return slices.DeleteFunc(slices.Clone(x.byName[seen.name]), func(t *Tray) bool { return t.Machine != "" && seen.machine != "" })
}

// see gives a record to each sighting, and notes what has changed names. An earlier sighting than a record's last changes nothing.
func (r *Records) see(cluster string, x index, sightings []sighting, found []*Tray, when results.Occasion) {
	for i, tray := range found {
		if seen := sightings[i]; tray != nil && !when.At.Before(tray.Seen) && when.At.After(tray.Gone) {
			tray.Node, tray.Cluster, tray.Machine = seen.name, cluster, cmp.Or(seen.machine, tray.Machine)
			tray.Seen, tray.Gone = when.At, time.Time{}
		}
	}
	for i, seen := range sightings {
		others := slices.DeleteFunc(slices.Clone(x.byName[seen.name]), func(t *Tray) bool { return t == found[i] })
		if found[i] == nil {
			found[i] = &Tray{ID: text.Hash(cluster, seen.name, seen.machine, when.At.UTC().String()), Node: seen.name, Cluster: cluster, Machine: seen.machine, Seen: when.At}
			r.Trays = append(r.Trays, found[i])
		}
		tray := found[i]
		if !tray.Present() || tray.Node != seen.name || tray.Cluster != cluster {
			continue
		}
		for _, other := range others {
			switch {
			case !other.Present() || other.Node != seen.name:
			case other.Seen.After(tray.Seen):
				tray.Gone = other.Seen
			default:
				other.Gone = when.At
			}
		}
		// A record that is made in this moment has taken the place of the name's last tray.
		if isNew := tray.Tested.At.IsZero() && len(tray.Swaps) == 0; isNew && len(others) > 0 && tray.Present() {
			tray.replaces(others[0], when)
		}
	}
}

func (t *Tray) replaces(old *Tray, when results.Occasion) {
	t.Rack = cmp.Or(t.Rack, old.Rack)
	t.Swaps = append(t.Swaps, Swap{Occasion: when, Old: old.asPart(), New: t.asPart(), Replaces: old.ID})
}

func (t *Tray) asPart() cause.Part {
	return cause.Part{Kind: cause.Host, UUID: t.Machine, Serial: t.Serials()}
}

// machines tells which firmware UUIDs identify a tray. Some firmware gives every board the same.
type machines struct {
	// bearer names the one node that has a UUID, and is empty for one that several have.
	bearer map[string]string
}

// machinesOf lets a Ready node outrank the Node objects that its tray left behind under earlier names.
func machinesOf(nodes []fleet.Node) machines {
	ready, others := bearers{}, bearers{}
	for _, node := range nodes {
		if node.Ready {
			ready.add(node.Identity)
		} else {
			others.add(node.Identity)
		}
	}
	for machine, name := range ready {
		others[machine] = name
	}
	return machines{others}
}

type bearers map[string]string

func (b bearers) add(node fleet.Identity) {
	if _, taken := b[node.Machine]; taken {
		node.Name = ""
	}
	b[node.Machine] = node.Name
}

func (m machines) shared(machine string) bool {
	name, known := m.bearer[machine]
	return known && name == ""
}

// of is a live node's UUID, if that identifies it.
func (m machines) of(node *fleet.Node) string {
	if node == nil || m.bearer[node.Machine] != node.Name {
		return ""
	}
	return node.Machine
}

// Locate holds the records against all the nodes that a cluster has at a time: which trays were renamed, were replaced or have left,
// and which can take work. A node that has never had a record gets none.
func (r *Records) Locate(cluster string, nodes []fleet.Node, now time.Time) {
	known := machinesOf(nodes)
	for _, tray := range r.Trays {
		if known.shared(tray.Machine) {
			tray.Machine = ""
		}
	}
	all := make([]sighting, len(nodes))
	for i := range nodes {
		all[i] = sighting{name: nodes[i].Name, machine: known.of(&nodes[i])}
	}
	x := r.index(cluster)
	var changed []sighting
	var trays []*Tray
	stays := map[*Tray]bool{}
	for i, tray := range x.match(all) {
		stays[tray] = true
		isSame := tray != nil && tray.Present() && tray.Node == all[i].name && tray.Cluster == cluster
		if !isSame && (tray != nil || len(x.byName[all[i].name]) > 0) {
			changed, trays = append(changed, all[i]), append(trays, tray)
		}
	}
	for _, tray := range r.Trays {
		if !stays[tray] && tray.Present() && tray.Cluster == cluster && !tray.Seen.After(now) {
			tray.Gone = now
		}
	}
	r.see(cluster, x, changed, trays, results.Occasion{At: now})
	present := r.ByNode(cluster)
	for i := range nodes {
		if tray := present[nodes[i].Name]; tray != nil {
			tray.Service = nodes[i].Service()
		}
	}
}

// Forget drops the records of trays that left long ago.
func (r *Records) Forget(now time.Time) {
	r.Trays = slices.DeleteFunc(r.Trays, func(t *Tray) bool {
		away := now.Sub(t.Gone)
		return !t.Present() && (away > keepGoneFaulty || away > keepGone && len(t.Faults) == 0)
	})
}
