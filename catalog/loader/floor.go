package loader

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Floor is the least that healthy hardware reaches, with the conditions under which that was measured.
// A condition that is left out always holds.
type Floor struct {
	// The metric to judge. Required.
	Metric string `json:"metric"`
	// Its lowest passing value. Required.
	AtLeast float64 `json:"atLeast"`
	// Where the number comes from, which reports show.
	Source string `json:"source"`

	// Only for this GPU type.
	GPU gpus.Type `json:"gpu"`
	// Only for `sxm`, `pcie` or `nvl` GPUs.
	Form string `json:"form"`
	// Only in this scope. A floor applies across racks only if this, or else the entry's scope, is `fleet`.
	Scope recipe.Scope `json:"scope"`
	// Only for Jobs of at least this many nodes.
	MinNodes int `json:"minNodes"`
	// Only for Jobs of at most this many nodes.
	MaxNodes int `json:"maxNodes"`
	// Only with at least this many GPUs on each node. If left out, it is the number that the check holds by default.
	MinGPUsPerNode int `json:"minGPUsPerNode"`
	// Only for these parameter values, as in `{maxBytes: [8G, 16G]}`.
	With map[string][]string `json:"with"`
	// Only for these values of environment variables, where `""` means unset.
	Env map[string][]string `json:"env"`
}

// FloorAt is where one of the entry's floors was written.
func (e Entry) FloorAt(i int) *yamltree.Node { return e.at.At("floors").Item(i) }

// IsSites reports whether a site wrote the entry.
func (e Entry) IsSites() bool { return e.at != nil && e.at.Layer.Site }

// Planned is a floor of the entry as a run needs it. Only one that was written for scope fleet holds across racks.
func (e Entry) Planned(f Floor) plan.Floor {
	scope := cmp.Or(string(f.Scope), e.Settings.At("scope").Text)
	return plan.Floor{
		Metric: f.Metric, AtLeast: f.AtLeast, MinNodes: max(f.MinNodes, 1), MaxNodes: f.MaxNodes, Form: f.Form,
		AcrossRacks: strings.EqualFold(scope, string(plan.ScopeFleet)), Source: cmp.Or(f.Source, "its entry "+e.Name),
	}
}

// SameValue compares two values of a parameter, of which a size has several spellings.
func (p Parameter) SameValue(a, b string) bool {
	if p.Type == "size" {
		return bytesOf(a) == bytesOf(b)
	}
	return a == b
}

func bytesOf(size string) float64 {
	digits := strings.TrimRight(size, "KMG")
	number, _ := strconv.ParseFloat(digits, 64) // a size has been checked
	return math.Ldexp(number, map[string]int{"K": 10, "M": 20, "G": 30}[size[len(digits):]])
}

func (e Entry) validateFloors(messages *yamltree.Messages) {
	for i, floor := range e.Floors {
		at := e.FloorAt(i)
		e.validateMetric(floor.Metric, at, messages)
		if !(floor.AtLeast > 0) || math.IsInf(floor.AtLeast, 0) {
			messages.Errorf(at.At("atLeast"), "a floor needs atLeast, a number above 0")
		}
		for key, count := range map[string]int{"minNodes": floor.MinNodes, "maxNodes": floor.MaxNodes, "minGPUsPerNode": floor.MinGPUsPerNode} {
			if at.Has(key) && count < 1 {
				messages.Errorf(at.At(key), "expected at least 1; leave it out if any number will do")
			}
		}
		if floor.MaxNodes > 0 && floor.MinNodes > floor.MaxNodes {
			messages.Errorf(at.At("minNodes"), "this is above maxNodes, so the floor fits no gang")
		}
		if floor.Form != "" && !slices.Contains(gpus.Forms(), floor.Form) {
			messages.Errorf(at.At("form"), "%s", yamltree.Unknown("form", floor.Form, gpus.Forms()))
		}
		e.validateComparable(floor, at, messages)
	}
}

func (e Entry) validateMetric(metric string, at *yamltree.Node, messages *yamltree.Messages) {
	if e.Settings == nil {
		return // which is an error of its own
	}
	format, known := formats.Describe(e.Settings.At("parser").Text)
	if !known {
		messages.Errorf(at, "a floor needs metrics; set the entry's parser to one of %s", strings.Join(formats.Names(), ", "))
		return
	}
	rule, err := expect.Compile(plan.Floor{Metric: metric}.Rule(), format)
	switch {
	case metric == "" || err == nil && !slices.Equal(rule.Metrics(), []string{metric}):
		messages.Errorf(at.At("metric"), "a floor needs metric, the name of one metric of the parser %s", format.Name)
	case err != nil:
		messages.Errorf(at.At("metric"), "%v", err)
	}
}

func (e Entry) validateComparable(floor Floor, at *yamltree.Node, messages *yamltree.Messages) {
	for key, lists := range map[string]map[string][]string{"with": floor.With, "env": floor.Env} {
		for name, values := range lists {
			if len(values) == 0 {
				messages.Errorf(at.At(key, name), "list the values of %.60s for which the floor holds", name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(floor.With)) {
		parameter, known := e.Parameters[name]
		if !known {
			messages.Errorf(at.At("with", name), "%s", yamltree.Unknown("parameter", name, e.ParameterNames()))
			continue
		}
		for i, value := range floor.With[name] {
			if err := parameter.accept(value); err != nil {
				messages.Errorf(at.At("with", name).Item(i), "%v", err)
			}
		}
	}
}
