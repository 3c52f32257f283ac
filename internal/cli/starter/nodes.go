package starter

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/detect"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// chooseNodes settles the nodes that the recipe targets, and returns their type of GPU.
func (f *fitter) chooseNodes() (string, error) {
	f.pool, f.nodes = f.Selector, fleet.Targeted(f.Options.Nodes, plan.Target{NodeSelector: f.Selector})
	switch {
	case len(f.nodes) == 0 && len(f.Selector) > 0:
		return "", fmt.Errorf("no node has the labels %s; check --selector against `kubectl get nodes --show-labels`", labels.Set(f.Selector))
	case len(f.nodes) == 0:
		return "", fmt.Errorf("no GPU shows on the %s; add GPU nodes, and install NVIDIA's GPU Operator or device plugin", text.Count(len(f.Options.Nodes), "node"))
	case len(f.Selector) > 0:
		f.spec.at("target").set("nodeSelector", f.Selector, "Only the nodes with these labels are tested.")
	}

	gpu, sizes := strings.ToLower(f.Options.GPU), poolSizes(f.nodes)
	types, choices := slices.Sorted(maps.Keys(sizes)), "one of "+strings.Join(gpus.Types(), ", ")
	switch {
	case len(types) > 1 && sizes[gpu] > 0:
		return gpu, f.leaveOutOthers(gpu)
	case len(types) > 1:
		var found []string
		for _, name := range types {
			found = append(found, fmt.Sprintf("%s on %s", name, text.Count(sizes[name], "node")))
		}
		return "", fmt.Errorf("the GPUs are mixed (%s), and a recipe tests one type; choose it with --gpu, or the nodes with --selector, and give each recipe a --name", text.Some(found, 10))
	case gpu != "":
		return gpu, nil
	case len(types) == 0:
		return "", errors.New("no label on the nodes names their GPU; install GPU Feature Discovery, or give --gpu, " + choices)
	case !slices.Contains(gpus.Types(), types[0]):
		return "", fmt.Errorf("nothing is built in for the GPU %.60q; to borrow the settings of another, give --gpu, %s", types[0], choices)
	}
	return types[0], nil
}

// poolSizes counts the nodes of each type of GPU. A tray counts as its rack's type: an odd one is a fault, and no pool of its own.
func poolSizes(nodes []*fleet.Node) map[string]int {
	sizes := map[string]int{}
	for clique, members := range byLabel(nodes, fleet.CliqueLabel) {
		if clique != "" {
			sizes[fleet.Detect(members).GPU] += len(members)
			continue
		}
		for _, node := range members {
			sizes[node.GPU]++
		}
	}
	delete(sizes, "")
	return sizes
}

type requirement struct {
	Key      string                       `yaml:"key"`
	Operator metav1.LabelSelectorOperator `yaml:"operator"`
	Values   []string                     `yaml:"values"`
}

// leaveOutOthers names the other types and not this one, since a node whose driver is down loses the labels of its GPU.
func (f *fitter) leaveOutOthers(gpu string) error {
	own := slices.DeleteFunc(slices.Clone(f.nodes), func(n *fleet.Node) bool { return n.GPU != gpu })
	others := slices.DeleteFunc(slices.Clone(f.nodes), func(n *fleet.Node) bool { return n.GPU == gpu || n.GPU == "" })
	for _, label := range detect.GPULabels() {
		ours, values := byLabel(own, label), slices.Sorted(maps.Keys(byLabel(others, label)))
		if slices.ContainsFunc(values, func(value string) bool { return value == "" || ours[value] != nil }) {
			continue
		}
		notOthers := requirement{label, metav1.LabelSelectorOpNotIn, values}
		f.spec.at("target").set("matchExpressions", []requirement{notOthers}, "The nodes with other GPUs need a recipe of their own.")
		f.nodes = fleet.Targeted(f.Options.Nodes, plan.Target{
			NodeSelector: f.Selector, MatchExpressions: []metav1.LabelSelectorRequirement{metav1.LabelSelectorRequirement(notOthers)},
		})
		if value, _ := commonest(own, label); value != "" {
			f.pool = labels.Merge(f.Selector, labels.Set{label: value})
		}
		return nil
	}
	return fmt.Errorf("no one label tells the %s nodes from the others; label them, and choose them with --selector", gpu)
}

// byLabel groups nodes by a label's value, which is empty for those that lack it.
func byLabel(nodes []*fleet.Node, label string) map[string][]*fleet.Node {
	groups := map[string][]*fleet.Node{}
	for _, node := range nodes {
		groups[node.Labels[label]] = append(groups[node.Labels[label]], node)
	}
	return groups
}

// commonest gives the value of a label that most of some nodes have, and how many they are.
func commonest(nodes []*fleet.Node, label string) (value string, count int) {
	groups := byLabel(nodes, label)
	value = slices.MaxFunc(slices.Sorted(maps.Keys(groups)), func(a, b string) int { return cmp.Compare(len(groups[a]), len(groups[b])) })
	return value, len(groups[value])
}

// highest gives the most that any node has of something, and on how many nodes. A fault only ever takes away.
func highest(nodes []*fleet.Node, amount func(*fleet.Node) int) (most, holders int) {
	for _, node := range nodes {
		switch have := amount(node); {
		case have > most:
			most, holders = have, 1
		case have == most:
			holders++
		}
	}
	return most, holders
}
