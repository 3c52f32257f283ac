package saved

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	jsoniter "github.com/json-iterator/go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// object holds only what fleet.NodeOf reads. Most of a Node is images and annotations, which are not worth decoding.
type object struct {
	Kind     string
	Metadata struct {
		Name, Continue string
		UID            types.UID
		Labels         texts
	}
	Spec struct {
		ProviderID    string `yaml:"providerID"`
		Unschedulable bool
		Taints        []corev1.Taint
	}
	Status struct {
		Allocatable texts
		Conditions  []struct {
			Type               corev1.NodeConditionType
			Status             corev1.ConditionStatus
			LastTransitionTime string `yaml:"lastTransitionTime"`
		}
	}
}

// texts are labels or quantities.
type texts map[string]string

// UnmarshalJSON refuses a duplicate key, and takes a number or a boolean for its text, as YAML does. encoding/json does neither.
func (t *texts) UnmarshalJSON(data []byte) (err error) {
	*t = make(texts, bytes.Count(data, []byte(",")))
	values := jsoniter.ParseBytes(jsoniter.ConfigDefault, data)
	values.ReadMapCB(func(_ *jsoniter.Iterator, key string) bool {
		if _, repeated := (*t)[key]; repeated {
			err = fmt.Errorf("duplicate key %.60q", key)
		}
		switch values.WhatIsNext() {
		case jsoniter.NumberValue, jsoniter.BoolValue:
			(*t)[key] = string(values.SkipAndReturnBytes())
		default:
			(*t)[key] = values.ReadString()
		}
		return values.Error == nil
	})
	if values.Error != nil {
		return errors.New("the labels or allocatable of the Node that ends here are not a mapping of texts")
	}
	return err
}

func (o *object) node() (fleet.Node, error) {
	// The items of a NodeList carry no kind.
	if o.Kind != "" && o.Kind != "Node" {
		return fleet.Node{}, fmt.Errorf("expected a Node, found a %.60q", o.Kind)
	}
	if o.Metadata.Name == "" {
		return fleet.Node{}, errors.New("expected a Node, found something without metadata.name")
	}
	node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: o.Spec.ProviderID, Unschedulable: o.Spec.Unschedulable, Taints: o.Spec.Taints}}
	node.Name, node.UID, node.Labels, node.Status.Allocatable = o.Metadata.Name, o.Metadata.UID, o.Metadata.Labels, corev1.ResourceList{}
	words := append(make([]string, 0, 256), node.Name)
	for key, value := range node.Labels {
		words = append(words, key, value)
	}
	for _, taint := range o.Spec.Taints {
		if e := taint.Effect; e != corev1.TaintEffectNoSchedule && e != corev1.TaintEffectPreferNoSchedule && e != corev1.TaintEffectNoExecute {
			return fleet.Node{}, fmt.Errorf("node %s: a taint has the effect %.60q, not NoSchedule, PreferNoSchedule or NoExecute", node.Name, e)
		}
	}
	for _, condition := range o.Status.Conditions {
		since, err := time.Parse(time.RFC3339, condition.LastTransitionTime)
		if err != nil && condition.LastTransitionTime != "" { // without one, a node has only just stopped being Ready
			return fleet.Node{}, fmt.Errorf("node %s: lastTransitionTime is %.60q, not a time such as 2026-03-01T02:00:00Z", node.Name, condition.LastTransitionTime)
		}
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: condition.Type, Status: condition.Status, LastTransitionTime: metav1.NewTime(since)})
		words = append(words, string(condition.Status))
	}
	for name, text := range o.Status.Allocatable {
		if len(text) > 100 || yamltree.HasHugeExponent(text) {
			return fleet.Node{}, fmt.Errorf("node %s: allocatable %s is %.60q, which is out of range", node.Name, name, text)
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return fleet.Node{}, fmt.Errorf("node %s: allocatable %s is %.60q, which is not a quantity", node.Name, name, text)
		}
		node.Status.Allocatable[corev1.ResourceName(name)], words = quantity, append(words, name)
	}
	// With an editor's curly quotes or no-break spaces, a word would match nothing.
	for _, word := range words {
		if strings.ContainsFunc(word, func(char rune) bool { return char < ' ' || char > '~' }) {
			return fleet.Node{}, fmt.Errorf("%+.60q holds a character outside printable ASCII, which no name, label or condition of a Node does", word)
		}
	}
	return fleet.NodeOf(node), nil
}
