package kueue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestSteeringHoldsOnEveryNode(t *testing.T) {
	var flavor Flavor
	flavor.Spec.NodeLabels = map[string]string{"gpu": "h100", "rack": "a", "spot": "true", "reserved": "true"}
	nodes := []labels.Set{{"gpu": "gb300", "rack": "b", "reserved": "true", "other": "x"}, {"gpu": "gb300", "rack": "a"}}
	assert.Equal(t, []corev1.NodeSelectorRequirement{
		{Key: "gpu", Operator: corev1.NodeSelectorOpIn, Values: []string{"gb300"}},
		{Key: "rack", Operator: corev1.NodeSelectorOpIn, Values: []string{"a", "b"}},
		{Key: "spot", Operator: corev1.NodeSelectorOpDoesNotExist},
	}, Steering([]Flavor{flavor}, nodes))
	assert.Empty(t, Steering(nil, nodes))
}
