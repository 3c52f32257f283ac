package starter

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
)

const (
	nvl72Trays    = 18
	rackInventory = "rack-inventory"
)

type rackCount struct {
	Racks        int               `yaml:"racks"`
	TraysPerRack int               `yaml:"traysPerRack"`
	RackLabel    string            `yaml:"rackLabel,omitempty"`
	NodeSelector map[string]string `yaml:"nodeSelector,omitempty"`
}

func (f *fitter) fitRacks() error {
	label := f.RackLabel
	if label == "" && f.model.RackFabric {
		label = everydayLabel(f.nodes)
	}
	by := cmp.Or(label, fleet.CliqueLabel)
	racks := byLabel(f.nodes, by)
	delete(racks, "")
	counted := f.model.RackFabric || f.TraysPerRack > 0
	switch {
	case len(racks) == 0 && label != "":
		return fmt.Errorf("no GPU node has the label %s; check --rack-label against `kubectl get nodes --show-labels`", label)
	case len(racks) == 0 && counted:
		return fmt.Errorf("no label says which rack a node is in; GPU Feature Discovery sets %s once a tray has joined its NVLink fabric, "+
			"so check both, or name a label of your own with --rack-label", fleet.CliqueLabel)
	case label != "":
		f.spec.at("target").set("rackLabel", label, "The label that names a node's rack, in reports too.")
	}
	if !counted {
		f.spec.removeCheck(rackInventory)
		f.expectNodes(len(f.nodes))
		if len(racks) == 0 {
			f.fact("Racks", "none, so groups of nodes stand in for them; --rack-label names your own")
		} else {
			f.fact("Racks", "%d, by %s", len(racks), by)
		}
		return nil
	}

	size := f.TraysPerRack
	if size == 0 {
		size = f.rackSize(racks)
	}
	// A rack whose fabric is down has no clique, but its trays are there.
	count := max(len(racks), (len(f.nodes)+size-1)/size)
	f.spec.check(rackInventory).set("with", rackCount{count, size, label, f.pool}, "Fails if a rack is missing, or has another number of trays.")
	f.expectNodes(count * size)
	f.fact("Racks", "%d of %s, by %s", count, text.Count(size, "tray"), by)
	var odd []string
	for _, name := range slices.Sorted(maps.Keys(racks)) {
		if len(racks[name]) != size {
			odd = append(odd, fmt.Sprintf("%s has %d", name, len(racks[name])))
		}
	}
	if len(odd) > 0 && f.Purpose != Repair {
		f.doubt("a rack should have %s, and %s; if yours are built to another size, give --trays-per-rack", text.Count(size, "tray"), text.Some(odd, 3))
	}
	return nil
}

// rackSize is an NVL72's, however many trays have joined. Only several racks that are all equally small are taken for a design.
// Half a rack is not small enough, since that is how a fabric that has split in two looks.
func (f *fitter) rackSize(racks map[string][]*fleet.Node) int {
	size := len(f.nodes) / len(racks)
	for _, trays := range racks {
		if len(trays) != size {
			return nvl72Trays
		}
	}
	if len(racks) == 1 || size < 2 || size >= nvl72Trays/2 || size*len(racks) != len(f.nodes) {
		return nvl72Trays
	}
	if f.Purpose != Repair {
		f.doubt("every rack has %d trays, which is taken for their design; if more are to join, give --trays-per-rack %d", size, nvl72Trays)
	}
	return size
}

// expectNodes is not for a repair, whose runs name their nodes.
func (f *fitter) expectNodes(count int) {
	if f.Purpose == Repair {
		f.fact("Nodes", "%d found, of which a run tests those that you name", len(f.nodes))
		return
	}
	f.spec.at("target").set("expectNodes", count, "With fewer nodes than this, no run is green. Change it when the fleet grows or shrinks.")
	f.fact("Nodes", "%d expected, %d found", count, len(f.nodes))
}

var namesRacks = regexp.MustCompile(`(?i)(^|[/._-])rack[._-]?(id|name)?$`)

// everydayLabel finds a site's own name for each NVLink domain, which a technician can find where a clique's UUID means nothing.
func everydayLabel(nodes []*fleet.Node) string {
	for _, label := range slices.Sorted(maps.Keys(nodes[0].Labels)) {
		if namesRacks.MatchString(label) && followsCliques(byLabel(nodes, label)) {
			return label
		}
	}
	return ""
}

// followsCliques holds if every node has a rack, and most of each rack are in a clique that is no other rack's.
func followsCliques(racks map[string][]*fleet.Node) bool {
	taken := map[string]bool{}
	for name, trays := range racks {
		clique, members := commonest(trays, fleet.CliqueLabel)
		if name == "" || 2*members <= len(trays) || taken[clique] {
			return false
		}
		taken[clique] = clique != ""
	}
	return true
}
