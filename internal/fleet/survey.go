package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// Survey is the fleet as a run finds it.
type Survey struct {
	Detected Detected `json:"detected"`
	// Targeted is the number of nodes that coverage is a share of.
	Targeted int `json:"targeted"`
	// Unasked is nil unless the run's parameters name nodes or racks, and in the runs of earlier releases.
	Unasked *Unasked `json:"unasked,omitempty"`
	// Racks holds the nodes to test. It is stored lane by lane, so that no runner reads the whole fleet.
	Racks []Rack `json:"-"`
	// LeftOut counts against coverage. Failed holds the nodes that turn the run red before any check has run.
	LeftOut []Exclusion `json:"leftOut,omitempty"`
	Failed  []Exclusion `json:"failed,omitempty"`
	// FailedMachines holds the firmware UUIDs of Failed by name, since a spare may have the name when the run ends.
	FailedMachines map[string]string `json:"failedMachines,omitempty"`
	// Sidelined names the nodes that were bad and out of service when a routine run began. They join no gang, and cannot turn it red.
	Sidelined []string `json:"sidelined,omitempty"`
	// Problems keep a run from being green; Notices do not.
	Problems []string `json:"problems,omitempty"`
	Notices  []string `json:"notices,omitempty"`
	// NICs holds, by check, what detection found.
	NICs map[string]NIC `json:"nics,omitempty"`

	// usable holds the nodes of Racks, partners among them.
	usable []*Node
}

// Exclusion is a targeted node that is not tested.
type Exclusion struct {
	Node   string     `json:"node"`
	Rack   string     `json:"rack,omitempty"`
	Reason string     `json:"reason"`
	Causes cause.List `json:"causes,omitempty"`
}

// Exclude words the reason from the causes.
func Exclude(node, rack string, causes cause.List) Exclusion {
	return Exclusion{Node: node, Rack: rack, Reason: causes.String(), Causes: causes}
}

// Take surveys the nodes for a plan. An error means that the run cannot go on.
func Take(nodes []Node, outline plan.Outline, narrowing Narrowing) (*Survey, error) {
	targeted := Targeted(nodes, outline.Target)
	if len(targeted) == 0 {
		return nil, errors.New("the target matches no node; check target.nodeSelector and target.nodes against `kubectl get nodes --show-labels`")
	}
	survey := &Survey{Detected: Detect(targeted)}
	if err := stillHolds(outline.Hardware, survey.Detected); err != nil {
		return nil, err
	}
	neighbours := targeted
	if outline.Target.Partners > 0 {
		if len(outline.Target.Nodes) == 0 && !narrowing.Narrows() {
			return nil, errNoTrays
		}
		neighbours = possiblePartners(nodes, outline.Target)
	}
	places := place(neighbours, outline)
	wanted, err := narrowing.narrow(targeted, places)
	if err != nil {
		return nil, err
	}
	survey.Targeted = len(wanted)
	if !narrowing.Narrows() {
		survey.countMissing(targeted, outline.Target)
	}
	policy := policyOf(outline, narrowing, targeted, survey.Detected)
	if policy.gpu != outline.Hardware.GPU {
		survey.Notices = append(survey.Notices, fmt.Sprintf("the GPU is set to %s, which no node's labels name, so the nodes labelled %s are tested with its settings", outline.Hardware.GPU, policy.gpu))
	}
	own := survey.exclude(wanted, places, policy)
	partners := borrow(outline.Target.Partners, own, neighbours, places, policy)
	survey.usable = slices.Concat(own, partners)
	if narrowing.Narrows() {
		survey.Unasked = unasked(targeted, slices.Concat(wanted, partners), places)
	}
	survey.Racks = group(survey.usable, partners, places)
	survey.detectNICs(outline.Checks, neighbours)
	return survey, nil
}

// exclude records the nodes that are left out or have failed already, and returns the others.
func (s *Survey) exclude(nodes []*Node, places map[string]spot, p policy) (usable []*Node) {
	for _, node := range nodes {
		spot := places[node.Name]
		switch causes := p.judge(node); {
		case len(causes.Faults()) > 0:
			s.fail(node, spot.rack, causes)
		case causes != nil:
			s.LeftOut = append(s.LeftOut, Exclude(node.Name, spot.rack, causes))
		case spot.fault != nil:
			s.fail(node, spot.rack, spot.fault)
		default:
			usable = append(usable, node)
		}
	}
	return usable
}

func (s *Survey) fail(node *Node, rack string, causes cause.List) {
	s.Failed = append(s.Failed, Exclude(node.Name, rack, causes))
	if node.Machine == "" {
		return
	}
	if s.FailedMachines == nil {
		s.FailedMachines = map[string]string{}
	}
	s.FailedMachines[node.Name] = node.Machine
}

// countMissing keeps a tray that vanished from passing for a smaller fleet.
func (s *Survey) countMissing(targeted []*Node, target plan.Target) {
	if missing := absent(target.Nodes, targeted); len(missing) > 0 {
		s.Targeted += len(missing)
		s.Problems = append(s.Problems, "target.nodes names "+text.Some(missing, 20)+", which the cluster lacks or target.nodeSelector excludes")
	}
	found := fmt.Sprintf("the target has %s, and target.expectNodes is %d", text.Count(len(targeted), "node"), target.ExpectNodes)
	switch {
	case len(targeted) < target.ExpectNodes:
		s.Targeted = max(s.Targeted, target.ExpectNodes)
		s.Problems = append(s.Problems, fmt.Sprintf("%s: %d vanished or never joined", found, target.ExpectNodes-len(targeted)))
	case target.ExpectNodes > 0 && len(targeted) > target.ExpectNodes:
		s.Notices = append(s.Notices, found+"; raise it, or a vanished node will go unnoticed")
	}
}
