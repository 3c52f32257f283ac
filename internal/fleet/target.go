package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// Targeted returns the nodes that a target selects, sorted by name. An invalid expression selects nothing.
func Targeted(nodes []Node, target plan.Target) []*Node {
	expressions, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: target.MatchExpressions})
	if err != nil {
		return nil
	}
	selector, named := labels.SelectorFromSet(target.NodeSelector), sets.New(target.Nodes...)
	var targeted []*Node
	for i := range nodes {
		node := &nodes[i]
		// What the user selected stands even if it shows no GPU: that is how a broken tray looks.
		chosen := named.Has(node.Name) || len(named) == 0 && (len(target.NodeSelector) > 0 || node.hasGPUs())
		if chosen && selector.Matches(labels.Set(node.Labels)) && expressions.Matches(labels.Set(node.Labels)) && node.hasTaints(target.Taints) {
			targeted = append(targeted, node)
		}
	}
	slices.SortFunc(targeted, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	return targeted
}

func (n *Node) hasTaints(wanted []plan.Taint) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(n.Taints, func(have corev1.Taint) bool {
			return have.Key == want.Key && (want.Value == "" || have.Value == want.Value) && (want.Effect == "" || string(have.Effect) == want.Effect)
		}) {
			return false
		}
	}
	return true
}

// Narrowing is the part of a run's parameters that chooses nodes.
type Narrowing struct {
	Nodes           []string `json:"nodes,omitempty"`
	Racks           []string `json:"racks,omitempty"`
	IncludeCordoned bool     `json:"includeCordoned,omitempty"`
}

// Narrows reports whether only some of the target is wanted.
func (n Narrowing) Narrows() bool { return len(n.Nodes)+len(n.Racks) > 0 }

// MayLackNodesOf reports whether other parameters could bring in more nodes of a rack, or of the fleet if it has no name.
func (n Narrowing) MayLackNodesOf(rack string) bool {
	return n.Narrows() && !slices.Contains(n.Racks, rack)
}

// narrow keeps the targeted nodes that a run's parameters name, themselves or by their rack.
func (n Narrowing) narrow(targeted []*Node, places map[string]spot) ([]*Node, error) {
	if !n.Narrows() {
		return targeted, nil
	}
	nodes, racks, knownRacks := sets.New(n.Nodes...), sets.New(n.Racks...), sets.New[string]()
	var wanted []*Node
	for _, node := range targeted {
		rack := places[node.Name].rack
		knownRacks.Insert(rack)
		if nodes.Has(node.Name) || racks.Has(rack) {
			wanted = append(wanted, node)
		}
	}
	if err := cmp.Or(unknownName("node", n.Nodes, nameSet(targeted)), unknownName("rack", n.Racks, knownRacks.Delete(""))); err != nil {
		return nil, err
	}
	return wanted, nil
}

// NameError is a parameter that names a node or a rack which the target lacks.
type NameError struct{ message string }

func (e NameError) Error() string { return e.message }

func unknownName(kind string, asked []string, known sets.Set[string]) error {
	unknown := slices.DeleteFunc(slices.Clone(asked), known.Has)
	if len(unknown) == 0 {
		return nil
	}
	message := fmt.Sprintf("parameter %[1]ss: the recipe's target has no %[1]s %s", kind, text.Some(unknown, 5))
	if nearest := text.NearestFirst(unknown[0], known.UnsortedList()); len(nearest) > 0 {
		message += fmt.Sprintf("; the nearest to %s: %s", unknown[0], strings.Join(nearest[:min(len(nearest), 3)], ", "))
	}
	return NameError{message}
}

// absent lists the names that none of the nodes has.
func absent(names []string, nodes []*Node) []string {
	return slices.DeleteFunc(slices.Clone(names), nameSet(nodes).Has)
}
