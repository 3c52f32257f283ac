package saved

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet"
)

// object holds only what fleet.NodeOf reads. Most of a Node is images and annotations, which are not worth decoding.
type object struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name     string    `json:"name"`
		UID      types.UID `json:"uid"`
		Labels   texts     `json:"labels"`
		Continue string    `json:"continue"`
	} `json:"metadata"`
	Spec struct {
		ProviderID    string `json:"providerID" yaml:"providerID"`
		Unschedulable bool   `json:"unschedulable"`
		Taints        []struct {
			Key    string             `json:"key"`
			Value  string             `json:"value"`
			Effect corev1.TaintEffect `json:"effect"`
		} `json:"taints"`
	} `json:"spec"`
	Status struct {
		Allocatable texts `json:"allocatable"`
		Conditions  []struct {
			Type   corev1.NodeConditionType `json:"type"`
			Status corev1.ConditionStatus   `json:"status"`
			Since  string                   `json:"lastTransitionTime" yaml:"lastTransitionTime"`
		} `json:"conditions"`
	} `json:"status"`
}

// hugeExponent spots 1e999999999, which a quantity would spend minutes expanding.
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// longestQuantity does the same for a million digits.
const longestQuantity = 100

func (o *object) node() (fleet.Node, error) {
	// The items of a NodeList carry no kind.
	if o.Kind != "" && o.Kind != "Node" {
		return fleet.Node{}, fmt.Errorf("expected a Node, found a %.60q", o.Kind)
	}
	if o.Metadata.Name == "" {
		return fleet.Node{}, errors.New("expected a Node, found something without metadata.name")
	}
	if word, found := o.strangeWord(); found {
		return fleet.Node{}, fmt.Errorf("%+.60q holds a character outside printable ASCII, which no name, label or condition of a Node does", word)
	}
	node := &corev1.Node{}
	node.Name, node.UID, node.Labels = o.Metadata.Name, o.Metadata.UID, o.Metadata.Labels
	node.Spec.ProviderID, node.Spec.Unschedulable = o.Spec.ProviderID, o.Spec.Unschedulable
	for _, taint := range o.Spec.Taints {
		if e := taint.Effect; e != corev1.TaintEffectNoSchedule && e != corev1.TaintEffectPreferNoSchedule && e != corev1.TaintEffectNoExecute {
			return fleet.Node{}, fmt.Errorf("node %s: a taint has the effect %.60q, not NoSchedule, PreferNoSchedule or NoExecute", node.Name, e)
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	for _, condition := range o.Status.Conditions {
		since, _ := time.Parse(time.RFC3339, condition.Since) // without one, a node has only just stopped being Ready
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: condition.Type, Status: condition.Status, LastTransitionTime: metav1.NewTime(since)})
	}
	node.Status.Allocatable = make(corev1.ResourceList, len(o.Status.Allocatable))
	for name, text := range o.Status.Allocatable {
		if len(text) > longestQuantity || hugeExponent.MatchString(text) {
			return fleet.Node{}, fmt.Errorf("node %s: allocatable %s is %.60q, which is out of range", node.Name, name, text)
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return fleet.Node{}, fmt.Errorf("node %s: allocatable %s is %.60q, which is not a quantity", node.Name, name, text)
		}
		node.Status.Allocatable[corev1.ResourceName(name)] = quantity
	}
	return fleet.NodeOf(node), nil
}

// strangeWord finds what an editor's curly quotes or no-break spaces have made of a word, which would then match nothing.
func (o *object) strangeWord() (word string, found bool) {
	check := func(words ...string) {
		for _, each := range words {
			if strings.ContainsFunc(each, func(char rune) bool { return char < ' ' || char > '~' }) && (!found || each < word) {
				word, found = each, true
			}
		}
	}
	check(o.Metadata.Name)
	for key, value := range o.Metadata.Labels {
		check(key, value)
	}
	for name := range o.Status.Allocatable {
		check(name)
	}
	for _, condition := range o.Status.Conditions {
		check(string(condition.Status))
	}
	return word, found
}
