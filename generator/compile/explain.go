package compile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// Explanation says how a plan came about. Its JSON is part of `seatrial plan --format json`.
type Explanation struct {
	PlatformFrom Basis          `json:"platformFrom"`
	GPUFrom      Basis          `json:"gpuFrom,omitempty"`
	Fragments    []FragmentUse  `json:"fragments"`
	Steps        []StepSettings `json:"steps"`
}

// FragmentUse is what became of one fragment. It has no decision if no check holds GPUs.
type FragmentUse struct {
	Name      string     `json:"name"`
	Decisions []Decision `json:"outcomes,omitempty"`
}

// Decision groups the checks for which a fragment's condition came out the same way.
type Decision struct {
	Matched bool     `json:"matched"`
	Why     string   `json:"why"`
	Checks  []string `json:"checks"`
}

// StepSettings lists the merged settings of a check, setup step or teardown step.
type StepSettings struct {
	Name     string    `json:"name"`
	Settings []Setting `json:"settings"`
}

// Setting is one value, with the layer that had the last word on it.
type Setting struct {
	Path  string `json:"path"`
	Value string `json:"value"` // in YAML's flow style
	Layer string `json:"layer"`
	At    string `json:"at"`
}

func (c *compiler) explain(steps []step) Explanation {
	explanation := Explanation{PlatformFrom: c.platformBasis, GPUFrom: c.gpuBasis, Fragments: c.fragments}
	for _, s := range steps {
		explanation.Steps = append(explanation.Steps, StepSettings{s.Name, slices.Concat(flatten("with", s.with), flatten("", s.at.Without("name")))})
	}
	return explanation
}

// flatten goes down until all of a value comes from one layer, but always through mappings outside lists.
func flatten(path string, node *yamltree.Node) []Setting {
	if node == nil {
		return nil
	}
	mixed := false
	node.Walk(func(n *yamltree.Node) { mixed = mixed || n.Layer != node.Layer })
	var settings []Setting
	switch {
	case len(node.Fields) > 0 && (mixed || !strings.HasSuffix(path, "]")):
		for _, field := range node.Fields {
			settings = append(settings, flatten(strings.TrimPrefix(path+"."+field.Key, "."), field.Value)...)
		}
	case len(node.Items) > 0 && (mixed || node.Items[0].Kind == yamltree.Map):
		for i, item := range node.Items {
			settings = append(settings, flatten(path+"["+strconv.Itoa(i)+"]", item)...)
		}
	default:
		settings = []Setting{{Path: path, Value: node.Flow(), Layer: node.Layer.Name, At: node.String()}}
	}
	return settings
}
